-- How the store's time stood to a machine's two clocks, once for each boot. With it, time goes on while no broker runs.
CREATE TABLE clocks (
    boot          text COLLATE "C" PRIMARY KEY,
    time          bigint NOT NULL, -- the store's, when this was noted
    uptime_offset bigint NOT NULL, -- the store's time, less the machine's uptime
    ahead_by      bigint NOT NULL  -- the store's time, less the database's wall clock
);

-- A wall clock that was over 30 days behind and has passed the last event is taken to have been put right.
CREATE OR REPLACE VIEW clock AS
SELECT greatest(wall + CASE WHEN wall >= last AND ahead_by > 2592000000 THEN 0 ELSE ahead_by END, last) AS now
FROM (SELECT clock_millis() AS wall,
             coalesce((SELECT time FROM events ORDER BY id DESC LIMIT 1), 0) AS last,
             coalesce((SELECT ahead_by FROM clocks ORDER BY time DESC LIMIT 1), 0) AS ahead_by) AS readings;
