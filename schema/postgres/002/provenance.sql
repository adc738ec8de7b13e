-- A value that a worker observed, or the arguments of a call whose result it will observe.
CREATE TABLE observations (
    key         bigint PRIMARY KEY,
    request_id  text COLLATE "C" NOT NULL,
    session_id  text COLLATE "C",
    source      text COLLATE "C" NOT NULL,
    alias       text COLLATE "C",
    kind        bigint NOT NULL,
    result_of   bigint,
    is_partial  bigint NOT NULL,
    fingerprint bigint NOT NULL,
    size        bigint NOT NULL,
    digests     bytea
);
ALTER TABLE observations ALTER COLUMN digests SET STORAGE EXTERNAL; -- they do not compress
CREATE INDEX observations_by_request ON observations (request_id);
CREATE INDEX observations_by_session ON observations (session_id) WHERE session_id IS NOT NULL;

-- A session keeps its observations until its last known event is pruned.
CREATE TABLE observed_sessions (
    session_id     text COLLATE "C" PRIMARY KEY,
    active_through bigint NOT NULL
);

-- Those that pruning has marked to go. They can be large, so they go a few at a time.
CREATE TABLE idle_observations (
    key bigint PRIMARY KEY
);
