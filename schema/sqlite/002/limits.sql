-- broker/ledger/limit_rows.c explains the life of a limit.
ALTER TABLE limits ADD COLUMN conditions TEXT;          -- a hash of all that says which calls it counts
ALTER TABLE limits ADD COLUMN maximum INTEGER;
ALTER TABLE limits ADD COLUMN since INTEGER NOT NULL DEFAULT 0; -- it counts the calls after this event
ALTER TABLE limits ADD COLUMN counted_through INTEGER;  -- unless NULL, its counters lack the calls after this event
ALTER TABLE limits ADD COLUMN charged_from INTEGER;     -- brokers charge it the calls after this event; NULL once retired
ALTER TABLE limits ADD COLUMN kept_until INTEGER NOT NULL DEFAULT 0; -- when a host that lacks it may retire it
ALTER TABLE limits ADD COLUMN inherits INTEGER;         -- the limit that has the charges of its pruned calls
ALTER TABLE limits ADD COLUMN inherited_through TEXT;   -- the last counter copied from that one
ALTER TABLE limits ADD COLUMN has_hidden INTEGER NOT NULL DEFAULT 0; -- some calls' counters are not known
ALTER TABLE limits ADD COLUMN inherits_next INTEGER;    -- a second such limit, which has the later calls
ALTER TABLE limits ADD COLUMN next_from INTEGER;        -- the time from which that one has them
CREATE INDEX limits_by_charged_from ON limits (charged_from) WHERE charged_from IS NOT NULL;
CREATE INDEX limits_by_counted_through ON limits (counted_through) WHERE counted_through IS NOT NULL;

UPDATE limits SET charged_from = 0 WHERE load IS NULL OR load = (SELECT max(key) FROM loads);
UPDATE limits SET counted_through = (SELECT coalesce(max(id), 0) FROM events)
WHERE charged_from IS NULL AND shape LIKE '% window 0 %' AND id IN (SELECT max(id) FROM limits GROUP BY name);

-- In upper case, and empty for an amount that has none. NULL agrees with any.
ALTER TABLE charges ADD COLUMN currency TEXT;

-- What operators have added to a counter's maximum. It goes by the limit's name, and so outlasts a recount.
CREATE TABLE raises (
    name       TEXT NOT NULL,
    is_amount  INTEGER NOT NULL,
    counter    TEXT NOT NULL,
    expires_at INTEGER NOT NULL,
    added      INTEGER NOT NULL,
    PRIMARY KEY (name, is_amount, counter, expires_at)
) STRICT, WITHOUT ROWID;

-- sum() fails on overflow, so whole units and millionths are added apart.
DROP VIEW limit_usage;
CREATE VIEW limit_usage AS
SELECT name, key,
       CASE WHEN NOT is_amount THEN units * 1000000 + rest
            WHEN rest % 1000000 THEN (units * 1e6 + rest) / 1e6
            ELSE units + rest / 1000000 END AS used,
       CASE WHEN NOT is_amount THEN raised WHEN raised % 1000000 THEN raised / 1e6 ELSE raised / 1000000 END AS max,
       currency
FROM (SELECT name, counter AS key, is_amount, sum(used / 1000000) AS units, sum(used % 1000000) AS rest,
             maximum + (SELECT coalesce(sum(added), 0) FROM raises r
                        WHERE (r.name, r.is_amount, r.counter) = (l.name, l.is_amount, c.counter)
                              AND r.expires_at > (SELECT now FROM clock)) AS raised,
             nullif(max(currency), '') AS currency
      FROM limits l JOIN charges c ON limit_id = id
      WHERE (load IS NULL OR load = (SELECT max(key) FROM loads)) AND expires_at > (SELECT now FROM clock)
      GROUP BY id, counter);
