CREATE TABLE agent_rows (
    id          text COLLATE "C" NOT NULL,
    status      text COLLATE "C" NOT NULL,
    name        text COLLATE "C",
    owner       text COLLATE "C" NOT NULL,
    added_at    bigint NOT NULL,
    expires_at  bigint,
    added_by    text COLLATE "C",
    added_uid   bigint,
    note        text COLLATE "C",
    revoked_at  bigint,
    revoked_by  text COLLATE "C",
    permissions text COLLATE "C" NOT NULL,
    folded      text COLLATE "C" PRIMARY KEY
);

CREATE VIEW agents AS
SELECT id,
       CASE WHEN status = 'active' AND expires_at <= (SELECT now FROM clock) THEN 'expired' ELSE status END AS status,
       name, owner, time_text(added_at) COLLATE "C" AS added_at, time_text(expires_at) COLLATE "C" AS expires_at,
       added_by, added_uid, note, time_text(revoked_at) COLLATE "C" AS revoked_at, revoked_by, permissions
FROM agent_rows;
