ALTER TABLE events ADD COLUMN hash_version bigint NOT NULL DEFAULT 1,
                   ADD COLUMN salt bytea,
                   ADD COLUMN payload_digest bytea,
                   ADD COLUMN erasure text COLLATE "C";

CREATE OR REPLACE VIEW event_rows AS
SELECT e.id, e.time, type, request_id, session_id, user_id, agent_id, tool, action, resource, call_id, decision,
       code, reason, rule, approval_id, grant_id, parent_id, actor, amount, currency, args, details, host, pid, uid,
       policy, count, attempt, hash, fingerprint, answer, request, hash_version, salt, payload_digest, erasure
FROM events e LEFT JOIN requests r ON r.key = e.request LEFT JOIN loads l ON l.key = e.load;

CREATE OR REPLACE VIEW audit AS
SELECT id, time_text(time) COLLATE "C" AS time, type, request_id, session_id, user_id, agent_id, tool, action,
       resource, call_id, decision, code, reason, rule, approval_id, grant_id, parent_id, actor,
       in_units(amount) AS amount, currency, args, details, host, pid, uid, policy, count, attempt,
       encode(hash, 'hex') AS hash, erasure
FROM event_rows;

CREATE VIEW audit_chain AS
SELECT id, hash_version, encode(salt, 'hex') AS salt, encode(payload_digest, 'hex') AS payload_digest FROM events;

CREATE OR REPLACE VIEW call_counts AS
SELECT request_id, coalesce(min(logged_tool), min(kept_tool)) COLLATE "C" AS tool,
       coalesce(max(logged), max(kept)) AS calls
FROM (SELECT request_id, lower(tool) AS folded, tool AS logged_tool, count AS logged, NULL AS kept_tool, NULL AS kept
      FROM requests JOIN events ON request = key WHERE count IS NOT NULL
      UNION ALL
      SELECT request_id, folded, NULL, NULL, tool, calls FROM requests JOIN counts ON request = key) AS both_kinds
GROUP BY request_id, folded;
