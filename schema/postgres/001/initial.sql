-- Format 1. The tables are those of ../sqlite, which explains them, column for column.
-- COLLATE "C" compares by bytes and folds only ASCII case, as SQLite does, whatever the database's locale.
-- JSON is kept as text: jsonb would rewrite what the hashes cover.

-- Its one row is what a broker locks for each batch.
CREATE TABLE head (
    format bigint NOT NULL
);
INSERT INTO head VALUES (0);

CREATE TABLE totals (
    pruned_through  bigint NOT NULL,
    pruned_hash     bytea,
    touched_through bigint NOT NULL,
    pending_count   bigint NOT NULL,
    pending_bytes   bigint NOT NULL
);
INSERT INTO totals VALUES (0, NULL, 0, 0, 0);

CREATE TABLE policies (
    digest text COLLATE "C" PRIMARY KEY,
    source text NOT NULL
);

CREATE TABLE loads (
    key    bigint PRIMARY KEY,
    time   bigint NOT NULL,
    host   text COLLATE "C" NOT NULL,
    policy text COLLATE "C"
);

CREATE TABLE requests (
    key        bigint PRIMARY KEY,
    request_id text COLLATE "C" NOT NULL UNIQUE
);

CREATE TABLE events (
    id          bigint PRIMARY KEY,
    time        bigint NOT NULL,
    type        text COLLATE "C" NOT NULL,
    request     bigint,
    load        bigint NOT NULL,
    session_id  text COLLATE "C",
    user_id     text COLLATE "C",
    agent_id    text COLLATE "C",
    tool        text COLLATE "C",
    count       bigint,
    attempt     text COLLATE "C",
    decision    text COLLATE "C",
    action      text COLLATE "C",
    resource    text COLLATE "C",
    call_id     text COLLATE "C",
    code        text COLLATE "C",
    reason      text,
    rule        text COLLATE "C",
    approval_id text COLLATE "C",
    grant_id    text COLLATE "C",
    parent_id   bigint,
    actor       text COLLATE "C",
    amount      bigint,
    currency    text COLLATE "C",
    pid         bigint,
    uid         bigint,
    hash        bytea NOT NULL,
    fingerprint bigint,
    answer      bytea,
    details     text,
    args        text
);
CREATE INDEX events_by_request ON events (request, id) WHERE request IS NOT NULL;

CREATE TABLE counts (
    request bigint NOT NULL,
    folded  text COLLATE "C" NOT NULL,
    tool    text COLLATE "C" NOT NULL,
    calls   bigint NOT NULL,
    PRIMARY KEY (request, folded)
);

CREATE TABLE labels (
    scope          text COLLATE "C" NOT NULL,
    owner          text COLLATE "C" NOT NULL,
    label          text COLLATE "C" NOT NULL,
    active_through bigint NOT NULL,
    PRIMARY KEY (scope, owner, label)
);

CREATE TABLE limits (
    id        bigint PRIMARY KEY,
    name      text COLLATE "C" NOT NULL,
    shape     text NOT NULL,
    is_amount bigint NOT NULL,
    load      bigint
);
CREATE INDEX limits_by_name ON limits (name, id);
INSERT INTO limits VALUES (0, 'max_cost_per_session', '', 1, NULL);

CREATE TABLE charges (
    limit_id   bigint NOT NULL,
    counter    text COLLATE "C" NOT NULL,
    expires_at bigint NOT NULL,
    used       bigint NOT NULL,
    PRIMARY KEY (limit_id, counter, expires_at)
);
CREATE INDEX charges_by_expiry ON charges (expires_at) WHERE expires_at < 9223372036854775807;

CREATE TABLE reservations (
    event      bigint NOT NULL,
    limit_id   bigint NOT NULL,
    counter    text COLLATE "C" NOT NULL,
    expires_at bigint NOT NULL,
    amount     bigint NOT NULL,
    PRIMARY KEY (event, limit_id)
);

CREATE TABLE pauses (
    scope     text COLLATE "C" NOT NULL,
    pattern   text COLLATE "C" NOT NULL,
    since     bigint NOT NULL,
    paused_by text COLLATE "C",
    note      text,
    PRIMARY KEY (scope, pattern)
);

CREATE TABLE approval_rows (
    id           text COLLATE "C" NOT NULL UNIQUE,
    status       text COLLATE "C" NOT NULL,
    verdict      text COLLATE "C",
    request_id   text COLLATE "C" NOT NULL,
    session_id   text COLLATE "C",
    user_id      text COLLATE "C",
    agent_id     text COLLATE "C",
    tool         text COLLATE "C" NOT NULL,
    action       text COLLATE "C" NOT NULL,
    resource     text COLLATE "C" NOT NULL,
    amount       bigint,
    currency     text COLLATE "C",
    data_class   text COLLATE "C",
    irreversible bigint,
    tiers        text NOT NULL,
    reason       text NOT NULL,
    masked       bigint NOT NULL,
    opened_at    bigint NOT NULL,
    expires_at   bigint NOT NULL,
    decided_at   bigint,
    decided_by   text COLLATE "C",
    decided_uid  bigint,
    note         text,
    key          bigint PRIMARY KEY,
    binding      bytea NOT NULL,
    size         bigint NOT NULL
);
CREATE INDEX approvals_by_call ON approval_rows (binding, request_id, key);
CREATE INDEX approvals_by_request ON approval_rows (request_id, key);
CREATE INDEX approvals_by_status ON approval_rows (status, key);
CREATE INDEX approvals_by_expiry ON approval_rows (status, expires_at);
CREATE INDEX pending_by_request ON approval_rows (request_id, key) WHERE status = 'pending';
CREATE INDEX pending_by_session ON approval_rows (session_id, key) WHERE status = 'pending';

CREATE TABLE approval_args (
    key  bigint PRIMARY KEY,
    args text NOT NULL
);

CREATE TABLE grant_rows (
    id           text COLLATE "C" NOT NULL UNIQUE,
    status       text COLLATE "C" NOT NULL,
    request_id   text COLLATE "C",
    session_id   text COLLATE "C",
    tools        text NOT NULL,
    agents       text NOT NULL,
    tiers        text NOT NULL,
    uses         bigint,
    uses_left    bigint,
    max_amount   bigint,
    amount_left  bigint,
    currency     text COLLATE "C",
    granted_at   bigint NOT NULL,
    expires_at   bigint NOT NULL,
    granted_by   text COLLATE "C",
    granted_uid  bigint,
    note         text,
    key          bigint PRIMARY KEY,
    attempt      text COLLATE "C" UNIQUE,
    sweep_after  bigint,
    sweep_uses   bigint,
    sweep_amount bigint
);
CREATE INDEX grants_by_request ON grant_rows (request_id) WHERE status = 'active';
CREATE INDEX grants_by_session ON grant_rows (session_id) WHERE status = 'active';
CREATE INDEX grants_by_expiry ON grant_rows (expires_at) WHERE status = 'active';
CREATE INDEX grants_sweeping ON grant_rows (sweep_after) WHERE sweep_after IS NOT NULL;

CREATE FUNCTION clock_millis() RETURNS bigint LANGUAGE sql VOLATILE
RETURN floor(extract(epoch FROM clock_timestamp()) * 1000);

CREATE FUNCTION time_text(millis bigint) RETURNS text LANGUAGE sql STABLE
RETURN to_char(timestamp 'epoch' + millis * interval '1 ms', 'YYYY-MM-DD"T"HH24:MI:SS.MS"Z"');

CREATE FUNCTION in_units(millionths numeric) RETURNS numeric LANGUAGE sql IMMUTABLE
RETURN trim_scale(millionths * 0.000001);

CREATE VIEW event_rows AS
SELECT e.id, e.time, type, request_id, session_id, user_id, agent_id, tool, action, resource, call_id, decision,
       code, reason, rule, approval_id, grant_id, parent_id, actor, amount, currency, args, details, host, pid, uid,
       policy, count, attempt, hash, fingerprint, answer, request
FROM events e LEFT JOIN requests r ON r.key = e.request LEFT JOIN loads l ON l.key = e.load;

CREATE VIEW clock AS
SELECT greatest(clock_millis(), (SELECT time FROM events ORDER BY id DESC LIMIT 1)) AS now;

CREATE VIEW audit AS
SELECT id, time_text(time) COLLATE "C" AS time, type, request_id, session_id, user_id, agent_id, tool, action,
       resource, call_id, decision, code, reason, rule, approval_id, grant_id, parent_id, actor,
       in_units(amount) AS amount, currency, args, details, host, pid, uid, policy, count, attempt,
       encode(hash, 'hex') AS hash
FROM event_rows;

CREATE VIEW call_counts AS
SELECT request_id, min(tool) AS tool, max(count) AS calls
FROM requests JOIN events ON request = key WHERE count IS NOT NULL GROUP BY request_id, lower(tool)
UNION ALL
SELECT request_id, tool, calls FROM requests JOIN counts ON request = key
WHERE NOT EXISTS (SELECT 1 FROM events WHERE request = key AND count IS NOT NULL AND lower(tool) = folded);

CREATE VIEW limit_usage AS
SELECT name, counter AS key, CASE WHEN is_amount = 1 THEN in_units(sum(used)) ELSE sum(used) END AS used
FROM limits JOIN charges ON limit_id = id
WHERE (load IS NULL OR load = (SELECT max(key) FROM loads)) AND expires_at > (SELECT now FROM clock)
GROUP BY id, counter;

CREATE VIEW approvals AS
SELECT id,
       CASE WHEN status IN ('pending', 'approved') AND expires_at <= (SELECT now FROM clock) THEN 'expired'
            ELSE status END AS status,
       verdict, request_id, session_id, user_id, agent_id, tool, action, resource,
       (SELECT args FROM approval_args WHERE key = a.key) AS args,
       in_units(amount) AS amount, currency, data_class, irreversible, tiers, reason, masked,
       time_text(opened_at) COLLATE "C" AS opened_at,
       time_text(expires_at) COLLATE "C" AS expires_at,
       time_text(decided_at) COLLATE "C" AS decided_at,
       decided_by, decided_uid, note
FROM approval_rows a;

CREATE VIEW grants AS
SELECT id,
       CASE WHEN status = 'active' AND expires_at <= (SELECT now FROM clock) THEN 'expired' ELSE status END AS status,
       request_id, session_id, tools, agents, tiers, uses, uses_left,
       in_units(max_amount) AS max_amount, in_units(amount_left) AS amount_left, currency,
       time_text(granted_at) COLLATE "C" AS granted_at,
       time_text(expires_at) COLLATE "C" AS expires_at,
       granted_by, granted_uid, note
FROM grant_rows;

CREATE VIEW policy_texts AS
SELECT digest AS policy, source AS text FROM policies;
