-- How the store's time stood to a machine's two clocks, once for each boot. With it, time goes on while no broker runs.
CREATE TABLE clocks (
    boot          TEXT PRIMARY KEY,
    time          INTEGER NOT NULL, -- the store's, when this was noted
    uptime_offset INTEGER NOT NULL, -- the store's time, less the machine's uptime
    ahead_by      INTEGER NOT NULL  -- the store's time, less the wall clock's
) STRICT, WITHOUT ROWID;

-- A wall clock that was over 30 days behind and has passed the last event is taken to have been put right.
DROP VIEW clock;
CREATE VIEW clock AS
SELECT max(wall + iif(wall >= last AND ahead_by > 2592000000, 0, ahead_by), last) AS now
FROM (SELECT CAST((julianday('now') - 2440587.5) * 86400000 AS INTEGER) AS wall,
             coalesce((SELECT time FROM events ORDER BY id DESC LIMIT 1), 0) AS last,
             coalesce((SELECT ahead_by FROM clocks ORDER BY time DESC LIMIT 1), 0) AS ahead_by);
