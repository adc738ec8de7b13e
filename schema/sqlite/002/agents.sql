-- Agents that were added at run time. A revoked one stays, so that its id stays refused.
CREATE TABLE agent_rows (
    id          TEXT NOT NULL,
    status      TEXT NOT NULL,
    name        TEXT,
    owner       TEXT NOT NULL,
    added_at    INTEGER NOT NULL,
    expires_at  INTEGER,
    added_by    TEXT,
    added_uid   INTEGER,
    note        TEXT,
    revoked_at  INTEGER,
    revoked_by  TEXT,
    permissions TEXT NOT NULL,
    folded      TEXT PRIMARY KEY -- the id in lower case
) STRICT;

CREATE VIEW agents AS
SELECT id, iif(status = 'active' AND expires_at <= (SELECT now FROM clock), 'expired', status) AS status, name, owner,
       strftime('%Y-%m-%dT%H:%M:%fZ', added_at / 1000.0, 'unixepoch') AS added_at,
       strftime('%Y-%m-%dT%H:%M:%fZ', expires_at / 1000.0, 'unixepoch') AS expires_at,
       added_by, added_uid, note,
       strftime('%Y-%m-%dT%H:%M:%fZ', revoked_at / 1000.0, 'unixepoch') AS revoked_at,
       revoked_by, permissions
FROM agent_rows;
