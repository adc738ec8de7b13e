-- Votes, the uses that a grant keeps for the calls that it released, and the index of old attempts.
DROP VIEW approvals;
DROP VIEW grants;

ALTER TABLE approval_rows ADD COLUMN requirement text COLLATE "C" NOT NULL DEFAULT 'approval';
ALTER TABLE approval_rows ADD COLUMN approved_by text COLLATE "C" NOT NULL DEFAULT '[]';
ALTER TABLE approval_rows ADD COLUMN revoked_by text COLLATE "C";
ALTER TABLE approval_rows ADD COLUMN grant_id text COLLATE "C";
ALTER TABLE approval_rows ADD COLUMN call_id text COLLATE "C";
ALTER TABLE approval_rows ADD COLUMN used_at bigint;
ALTER TABLE approval_rows ADD COLUMN prepared bigint NOT NULL DEFAULT 0;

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
    approval_id text COLLATE "C" NOT NULL,
    position    bigint NOT NULL,
    person      text COLLATE "C" NOT NULL,
    verdict     text COLLATE "C" NOT NULL,
    voted_at    bigint NOT NULL,
    uid         bigint,
    note        text COLLATE "C",
    PRIMARY KEY (approval_id, position)
);

-- What is free is what is left, less what has been promised.
ALTER TABLE grant_rows RENAME COLUMN sweep_uses TO uses_free;
ALTER TABLE grant_rows RENAME COLUMN sweep_amount TO amount_free;
UPDATE grant_rows SET uses_free = uses_left, amount_free = amount_left;
ALTER TABLE grant_rows ADD COLUMN revoked_by text COLLATE "C";
ALTER TABLE grant_rows ADD COLUMN person text COLLATE "C";
CREATE INDEX active_grants ON grant_rows (key) WHERE status = 'active';

-- Requests whose history has gone, and whose approvals up to a key follow a few at a time.
CREATE TABLE idle_requests (
    request_id text COLLATE "C" PRIMARY KEY,
    through    bigint NOT NULL
);

-- broker/ledger/attempts.h explains these.
CREATE TABLE attempt_blocks (
    request_id text COLLATE "C" NOT NULL,
    last_event bigint NOT NULL,
    forget_at  bigint,
    entries    bytea NOT NULL,
    PRIMARY KEY (request_id, last_event)
);
CREATE INDEX attempt_blocks_by_age ON attempt_blocks (forget_at) WHERE forget_at IS NOT NULL;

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
       decided_by, decided_uid, note, requirement, approved_by, revoked_by, grant_id, call_id,
       time_text(used_at) COLLATE "C" AS used_at
FROM approval_rows a;

CREATE VIEW votes AS
SELECT approval_id, person, verdict, time_text(voted_at) COLLATE "C" AS voted_at, uid, note
FROM vote_rows;

CREATE VIEW grants AS
SELECT id,
       CASE WHEN status = 'active' AND expires_at <= (SELECT now FROM clock) THEN 'expired' ELSE status END AS status,
       request_id, session_id, tools, agents, tiers, uses, uses_left,
       in_units(max_amount) AS max_amount, in_units(amount_left) AS amount_left, currency,
       time_text(granted_at) COLLATE "C" AS granted_at,
       time_text(expires_at) COLLATE "C" AS expires_at,
       granted_by, granted_uid, note, uses_free,
       in_units(amount_free) AS amount_free, revoked_by
FROM grant_rows;
