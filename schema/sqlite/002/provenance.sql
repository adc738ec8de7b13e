-- A value that a worker observed, or the arguments of a call whose result it will observe.
CREATE TABLE observations (
    key         INTEGER PRIMARY KEY,
    request_id  TEXT NOT NULL,
    session_id  TEXT,
    source      TEXT NOT NULL,
    alias       TEXT,
    kind        INTEGER NOT NULL, -- 0 a value, 1 arguments, 2 a result whose arguments were not kept
    result_of   INTEGER,
    is_partial  INTEGER NOT NULL,
    fingerprint INTEGER NOT NULL, -- so that a repeated observation is kept once
    size        INTEGER NOT NULL, -- how many digests
    digests     BLOB              -- 8 bytes for each word
) STRICT;
CREATE INDEX observations_by_request ON observations (request_id);
CREATE INDEX observations_by_session ON observations (session_id) WHERE session_id IS NOT NULL;

-- A session keeps its observations until its last known event is pruned.
CREATE TABLE observed_sessions (
    session_id     TEXT PRIMARY KEY,
    active_through INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

-- Those that pruning has marked to go. They can be large, so they go a few at a time.
CREATE TABLE idle_observations (
    key INTEGER PRIMARY KEY
) STRICT;
