-- Format 1. The views at the end are the stable interface; everything else is private.
-- Times are milliseconds since 1970, and amounts are millionths.
-- A `key` is the id of the event that first named the thing, so new rows always go at the end of a table.

CREATE TABLE totals (
    pruned_through  INTEGER NOT NULL, -- the last event removed, and its hash: the chain now starts there
    pruned_hash     BLOB,
    touched_through INTEGER NOT NULL, -- the last event that labels.active_through reflects
    pending_count   INTEGER NOT NULL,
    pending_bytes   INTEGER NOT NULL
) STRICT;
INSERT INTO totals VALUES (0, NULL, 0, 0, 0);

CREATE TABLE policies (
    digest TEXT PRIMARY KEY,
    source TEXT NOT NULL
) STRICT;

-- One row each time a broker starts or reloads. Events point here and do not repeat these.
CREATE TABLE loads (
    key    INTEGER PRIMARY KEY,
    time   INTEGER NOT NULL,
    host   TEXT NOT NULL,
    policy TEXT
) STRICT;

-- A request id may be random. Indexing events by this key keeps each commit to a few pages.
CREATE TABLE requests (
    key        INTEGER PRIMARY KEY,
    request_id TEXT NOT NULL UNIQUE
) STRICT;

CREATE TABLE events (
    id          INTEGER PRIMARY KEY,
    time        INTEGER NOT NULL,
    type        TEXT NOT NULL,
    request     INTEGER,
    load        INTEGER NOT NULL,
    session_id  TEXT,
    user_id     TEXT,
    agent_id    TEXT,
    tool        TEXT,
    count       INTEGER, -- an allow's place among those of its tool and request
    attempt     TEXT,
    decision    TEXT,
    action      TEXT,
    resource    TEXT,
    call_id     TEXT,
    code        TEXT,
    reason      TEXT,
    rule        TEXT,
    approval_id TEXT,
    grant_id    TEXT,
    parent_id   INTEGER,
    actor       TEXT,
    amount      INTEGER,
    currency    TEXT,
    pid         INTEGER,
    uid         INTEGER,
    hash        BLOB NOT NULL,
    fingerprint INTEGER, -- of the call, to tell a resend from a reused attempt
    answer      BLOB,    -- what a resend gets, unless that is a plain allow
    details     TEXT,
    args        TEXT
) STRICT;
CREATE INDEX events_by_request ON events (request) WHERE request IS NOT NULL;

-- The counts that a request's first few events do not show: those of long requests, and of pruned events.
CREATE TABLE counts (
    request INTEGER NOT NULL,
    folded  TEXT NOT NULL,
    tool    TEXT NOT NULL,
    calls   INTEGER NOT NULL,
    PRIMARY KEY (request, folded)
) STRICT, WITHOUT ROWID;

CREATE TABLE labels (
    scope          TEXT NOT NULL, -- request or session
    owner          TEXT NOT NULL,
    label          TEXT NOT NULL,
    active_through INTEGER NOT NULL, -- a session's last known event
    PRIMARY KEY (scope, owner, label)
) STRICT, WITHOUT ROWID;

-- A limit gets a new row, and so new counters, when its shape changes.
CREATE TABLE limits (
    id        INTEGER PRIMARY KEY,
    name      TEXT NOT NULL,
    shape     TEXT NOT NULL,
    is_amount INTEGER NOT NULL,
    load      INTEGER -- the last that had it; NULL for what every policy has
) STRICT;
CREATE INDEX limits_by_name ON limits (name, id);
INSERT INTO limits VALUES (0, 'max_cost_per_session', '', 1, NULL);

-- A counter is the sum of its charges that have not expired.
CREATE TABLE charges (
    limit_id   INTEGER NOT NULL,
    counter    TEXT NOT NULL,
    expires_at INTEGER NOT NULL,
    used       INTEGER NOT NULL,
    PRIMARY KEY (limit_id, counter, expires_at)
) STRICT, WITHOUT ROWID;
CREATE INDEX charges_by_expiry ON charges (expires_at) WHERE expires_at < 9223372036854775807;

-- The part of a charge that `finish` may still correct.
CREATE TABLE reservations (
    event      INTEGER NOT NULL,
    limit_id   INTEGER NOT NULL,
    counter    TEXT NOT NULL,
    expires_at INTEGER NOT NULL,
    amount     INTEGER NOT NULL,
    PRIMARY KEY (event, limit_id)
) STRICT, WITHOUT ROWID;

CREATE TABLE pauses (
    scope     TEXT NOT NULL,
    pattern   TEXT NOT NULL,
    since     INTEGER NOT NULL,
    paused_by TEXT,
    note      TEXT,
    PRIMARY KEY (scope, pattern)
) STRICT, WITHOUT ROWID;

CREATE TABLE approval_rows (
    id           TEXT NOT NULL UNIQUE,
    status       TEXT NOT NULL,
    verdict      TEXT,
    request_id   TEXT NOT NULL,
    session_id   TEXT,
    user_id      TEXT,
    agent_id     TEXT,
    tool         TEXT NOT NULL,
    action       TEXT NOT NULL,
    resource     TEXT NOT NULL,
    amount       INTEGER,
    currency     TEXT,
    data_class   TEXT,
    irreversible INTEGER,
    tiers        TEXT NOT NULL,
    reason       TEXT NOT NULL,
    masked       INTEGER NOT NULL,
    opened_at    INTEGER NOT NULL,
    expires_at   INTEGER NOT NULL,
    decided_at   INTEGER,
    decided_by   TEXT,
    decided_uid  INTEGER,
    note         TEXT,
    key          INTEGER PRIMARY KEY,
    binding      BLOB NOT NULL,
    size         INTEGER NOT NULL
) STRICT;
CREATE INDEX approvals_by_call ON approval_rows (binding, request_id);
CREATE INDEX approvals_by_request ON approval_rows (request_id);
CREATE INDEX approvals_by_status ON approval_rows (status);
CREATE INDEX approvals_by_expiry ON approval_rows (status, expires_at);
CREATE INDEX pending_by_request ON approval_rows (request_id, status) WHERE status = 'pending';
CREATE INDEX pending_by_session ON approval_rows (session_id, status) WHERE status = 'pending';

-- Apart, so that a change of status does not write megabytes again.
CREATE TABLE approval_args (
    key  INTEGER PRIMARY KEY,
    args TEXT NOT NULL
) STRICT;

CREATE TABLE grant_rows (
    id           TEXT NOT NULL UNIQUE,
    status       TEXT NOT NULL,
    request_id   TEXT,
    session_id   TEXT,
    tools        TEXT NOT NULL,
    agents       TEXT NOT NULL,
    tiers        TEXT NOT NULL,
    uses         INTEGER,
    uses_left    INTEGER,
    max_amount   INTEGER,
    amount_left  INTEGER,
    currency     TEXT,
    granted_at   INTEGER NOT NULL,
    expires_at   INTEGER NOT NULL,
    granted_by   TEXT,
    granted_uid  INTEGER,
    note         TEXT,
    key          INTEGER PRIMARY KEY,
    attempt      TEXT UNIQUE,
    sweep_after  INTEGER, -- while it supersedes pending approvals: how far it has got, and what it can still pay
    sweep_uses   INTEGER,
    sweep_amount INTEGER
) STRICT;
CREATE INDEX grants_by_request ON grant_rows (request_id) WHERE status = 'active';
CREATE INDEX grants_by_session ON grant_rows (session_id) WHERE status = 'active';
CREATE INDEX grants_by_expiry ON grant_rows (expires_at) WHERE status = 'active';
CREATE INDEX grants_sweeping ON grant_rows (sweep_after) WHERE sweep_after IS NOT NULL;

CREATE VIEW event_rows AS
SELECT e.id, e.time, type, request_id, session_id, user_id, agent_id, tool, action, resource, call_id, decision,
       code, reason, rule, approval_id, grant_id, parent_id, actor, amount, currency, args, details, host, pid, uid,
       policy, count, attempt, hash, fingerprint, answer, request
FROM events e LEFT JOIN requests r ON r.key = e.request LEFT JOIN loads l ON l.key = e.load;

-- The broker's time never goes back, so it is at least that of the last event.
CREATE VIEW clock AS
SELECT max(CAST((julianday('now') - 2440587.5) * 86400000 AS INTEGER),
           coalesce((SELECT time FROM events ORDER BY id DESC LIMIT 1), 0)) AS now;

CREATE VIEW audit AS
SELECT id, strftime('%Y-%m-%dT%H:%M:%fZ', time / 1000.0, 'unixepoch') AS time, type, request_id, session_id, user_id,
       agent_id, tool, action, resource, call_id, decision, code, reason, rule, approval_id, grant_id, parent_id, actor,
       iif(amount % 1000000, amount / 1e6, amount / 1000000) AS amount, currency, args, details, host, pid, uid,
       policy, count, attempt, lower(hex(hash)) AS hash
FROM event_rows;

CREATE VIEW call_counts AS
SELECT request_id, min(tool) COLLATE NOCASE AS tool, max(count) AS calls
FROM requests JOIN events ON request = key WHERE count IS NOT NULL GROUP BY request_id, lower(tool)
UNION ALL
SELECT request_id, tool COLLATE NOCASE, calls FROM requests JOIN counts ON request = key
WHERE NOT EXISTS (SELECT 1 FROM events WHERE request = key AND count IS NOT NULL AND lower(tool) = folded);

-- sum() fails on overflow, so whole units and millionths are added apart.
CREATE VIEW limit_usage AS
SELECT name, key,
       CASE WHEN NOT is_amount THEN units * 1000000 + rest
            WHEN rest % 1000000 THEN (units * 1e6 + rest) / 1e6
            ELSE units + rest / 1000000 END AS used
FROM (SELECT name, counter AS key, is_amount, sum(used / 1000000) AS units, sum(used % 1000000) AS rest
      FROM limits JOIN charges ON limit_id = id
      WHERE (load IS NULL OR load = (SELECT max(key) FROM loads)) AND expires_at > (SELECT now FROM clock)
      GROUP BY id, counter);

CREATE VIEW approvals AS
SELECT id, iif(status IN ('pending', 'approved') AND expires_at <= (SELECT now FROM clock), 'expired', status) AS status,
       verdict, request_id, session_id, user_id, agent_id, tool, action, resource,
       (SELECT args FROM approval_args WHERE key = a.key) AS args,
       iif(amount % 1000000, amount / 1e6, amount / 1000000) AS amount, currency, data_class, irreversible, tiers,
       reason, masked,
       strftime('%Y-%m-%dT%H:%M:%fZ', opened_at / 1000.0, 'unixepoch') AS opened_at,
       strftime('%Y-%m-%dT%H:%M:%fZ', expires_at / 1000.0, 'unixepoch') AS expires_at,
       strftime('%Y-%m-%dT%H:%M:%fZ', decided_at / 1000.0, 'unixepoch') AS decided_at,
       decided_by, decided_uid, note
FROM approval_rows a;

CREATE VIEW grants AS
SELECT id, iif(status = 'active' AND expires_at <= (SELECT now FROM clock), 'expired', status) AS status,
       request_id, session_id, tools, agents, tiers, uses, uses_left,
       iif(max_amount % 1000000, max_amount / 1e6, max_amount / 1000000) AS max_amount,
       iif(amount_left % 1000000, amount_left / 1e6, amount_left / 1000000) AS amount_left, currency,
       strftime('%Y-%m-%dT%H:%M:%fZ', granted_at / 1000.0, 'unixepoch') AS granted_at,
       strftime('%Y-%m-%dT%H:%M:%fZ', expires_at / 1000.0, 'unixepoch') AS expires_at,
       granted_by, granted_uid, note
FROM grant_rows;

CREATE VIEW policy_texts AS
SELECT digest AS policy, source AS text FROM policies;
