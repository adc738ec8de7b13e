-- Votes, the uses that a grant keeps for the calls that it released, and the index of old attempts.
DROP VIEW approvals;
DROP VIEW grants;

ALTER TABLE approval_rows ADD COLUMN requirement TEXT NOT NULL DEFAULT 'approval';
ALTER TABLE approval_rows ADD COLUMN approved_by TEXT NOT NULL DEFAULT '[]';
ALTER TABLE approval_rows ADD COLUMN revoked_by TEXT;
ALTER TABLE approval_rows ADD COLUMN grant_id TEXT;
ALTER TABLE approval_rows ADD COLUMN call_id TEXT;
ALTER TABLE approval_rows ADD COLUMN used_at INTEGER;
ALTER TABLE approval_rows ADD COLUMN prepared INTEGER NOT NULL DEFAULT 0;

UPDATE approval_rows SET used_at = CASE WHEN ended.type = 'approval.used' THEN ended.time END,
                         revoked_by = ended.actor
FROM (SELECT approval_id, type, time, actor FROM events
      WHERE type IN ('approval.used', 'approval.revoked')
        AND request IN (SELECT requests.key FROM approval_rows JOIN requests USING (request_id))) AS ended
WHERE ended.approval_id = approval_rows.id;

CREATE INDEX used_by_time ON approval_rows (binding, used_at) WHERE used_at IS NOT NULL;
CREATE INDEX used_by_call_id ON approval_rows (binding, request_id, call_id) WHERE used_at IS NOT NULL;
CREATE INDEX unspent_by_request ON approval_rows (request_id, status) WHERE status = 'approved';
CREATE INDEX unspent_by_session ON approval_rows (session_id, status) WHERE status = 'approved';

CREATE TABLE vote_rows (
    approval_id TEXT NOT NULL,
    position    INTEGER NOT NULL,
    person      TEXT NOT NULL,
    verdict     TEXT NOT NULL,
    voted_at    INTEGER NOT NULL,
    uid         INTEGER,
    note        TEXT,
    PRIMARY KEY (approval_id, position)
) STRICT, WITHOUT ROWID;

-- What is free is what is left, less what has been promised.
ALTER TABLE grant_rows RENAME COLUMN sweep_uses TO uses_free;
ALTER TABLE grant_rows RENAME COLUMN sweep_amount TO amount_free;
UPDATE grant_rows SET uses_free = uses_left, amount_free = amount_left;
ALTER TABLE grant_rows ADD COLUMN revoked_by TEXT;
ALTER TABLE grant_rows ADD COLUMN person TEXT;
CREATE INDEX active_grants ON grant_rows (key) WHERE status = 'active';

-- Requests whose history has gone, and whose approvals up to a key follow a few at a time.
CREATE TABLE idle_requests (
    request_id TEXT PRIMARY KEY,
    through    INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

-- broker/ledger/attempts.h explains these.
CREATE TABLE attempt_blocks (
    request_id TEXT NOT NULL,
    last_event INTEGER NOT NULL,
    forget_at  INTEGER,
    entries    BLOB NOT NULL,
    PRIMARY KEY (request_id, last_event)
) STRICT;
CREATE INDEX attempt_blocks_by_age ON attempt_blocks (forget_at) WHERE forget_at IS NOT NULL;

CREATE VIEW approvals AS
SELECT id, iif(status IN ('pending', 'approved') AND expires_at <= (SELECT now FROM clock), 'expired', status) AS status,
       verdict, request_id, session_id, user_id, agent_id, tool, action, resource,
       (SELECT args FROM approval_args WHERE key = a.key) AS args,
       iif(amount % 1000000, amount / 1e6, amount / 1000000) AS amount, currency, data_class, irreversible, tiers,
       reason, masked,
       strftime('%Y-%m-%dT%H:%M:%fZ', opened_at / 1000.0, 'unixepoch') AS opened_at,
       strftime('%Y-%m-%dT%H:%M:%fZ', expires_at / 1000.0, 'unixepoch') AS expires_at,
       strftime('%Y-%m-%dT%H:%M:%fZ', decided_at / 1000.0, 'unixepoch') AS decided_at,
       decided_by, decided_uid, note, requirement, approved_by, revoked_by, grant_id, call_id,
       strftime('%Y-%m-%dT%H:%M:%fZ', used_at / 1000.0, 'unixepoch') AS used_at
FROM approval_rows a;

CREATE VIEW votes AS
SELECT approval_id, person, verdict, strftime('%Y-%m-%dT%H:%M:%fZ', voted_at / 1000.0, 'unixepoch') AS voted_at, uid, note
FROM vote_rows;

CREATE VIEW grants AS
SELECT id, iif(status = 'active' AND expires_at <= (SELECT now FROM clock), 'expired', status) AS status,
       request_id, session_id, tools, agents, tiers, uses, uses_left,
       iif(max_amount % 1000000, max_amount / 1e6, max_amount / 1000000) AS max_amount,
       iif(amount_left % 1000000, amount_left / 1e6, amount_left / 1000000) AS amount_left, currency,
       strftime('%Y-%m-%dT%H:%M:%fZ', granted_at / 1000.0, 'unixepoch') AS granted_at,
       strftime('%Y-%m-%dT%H:%M:%fZ', expires_at / 1000.0, 'unixepoch') AS expires_at,
       granted_by, granted_uid, note, uses_free,
       iif(amount_free % 1000000, amount_free / 1e6, amount_free / 1000000) AS amount_free, revoked_by
FROM grant_rows;
