-- Version 2 of the row hash, and erasure. broker/audit/chain.h explains these columns.
ALTER TABLE events ADD COLUMN hash_version INTEGER NOT NULL DEFAULT 1;
ALTER TABLE events ADD COLUMN salt BLOB;
ALTER TABLE events ADD COLUMN payload_digest BLOB;
ALTER TABLE events ADD COLUMN erasure TEXT;

DROP VIEW audit;
DROP VIEW event_rows;

CREATE VIEW event_rows AS
SELECT e.id, e.time, type, request_id, session_id, user_id, agent_id, tool, action, resource, call_id, decision,
       code, reason, rule, approval_id, grant_id, parent_id, actor, amount, currency, args, details, host, pid, uid,
       policy, count, attempt, hash, fingerprint, answer, request, hash_version, salt, payload_digest, erasure
FROM events e LEFT JOIN requests r ON r.key = e.request LEFT JOIN loads l ON l.key = e.load;

CREATE VIEW audit AS
SELECT id, strftime('%Y-%m-%dT%H:%M:%fZ', time / 1000.0, 'unixepoch') AS time, type, request_id, session_id, user_id,
       agent_id, tool, action, resource, call_id, decision, code, reason, rule, approval_id, grant_id, parent_id, actor,
       iif(amount % 1000000, amount / 1e6, amount / 1000000) AS amount, currency, args, details, host, pid, uid,
       policy, count, attempt, lower(hex(hash)) AS hash, erasure
FROM event_rows;

CREATE VIEW audit_chain AS
SELECT id, hash_version, nullif(lower(hex(salt)), '') AS salt, nullif(lower(hex(payload_digest)), '') AS payload_digest
FROM events;

-- A count is in the request's events, or else in `counts`. Each is read once, however many tools there are.
-- With a UNION in place of `source`, SQLite would read every request to answer for one.
DROP VIEW call_counts;
CREATE VIEW call_counts AS
SELECT request_id, coalesce(min(e.tool), min(c.tool)) COLLATE NOCASE AS tool, coalesce(max(count), max(calls)) AS calls
FROM requests CROSS JOIN (SELECT 'events' AS source UNION ALL SELECT 'counts')
LEFT JOIN events e ON e.request = iif(source = 'events', key, NULL) AND count IS NOT NULL
LEFT JOIN counts c ON c.request = iif(source = 'counts', key, NULL)
WHERE coalesce(count, calls) IS NOT NULL
GROUP BY request_id, coalesce(lower(e.tool), folded);
