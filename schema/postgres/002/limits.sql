ALTER TABLE limits ADD COLUMN conditions text COLLATE "C",
                   ADD COLUMN maximum bigint,
                   ADD COLUMN since bigint NOT NULL DEFAULT 0,
                   ADD COLUMN counted_through bigint,
                   ADD COLUMN charged_from bigint,
                   ADD COLUMN kept_until bigint NOT NULL DEFAULT 0,
                   ADD COLUMN inherits bigint,
                   ADD COLUMN inherited_through text COLLATE "C",
                   ADD COLUMN has_hidden bigint NOT NULL DEFAULT 0,
                   ADD COLUMN inherits_next bigint,
                   ADD COLUMN next_from bigint;
CREATE INDEX limits_by_charged_from ON limits (charged_from) WHERE charged_from IS NOT NULL;
CREATE INDEX limits_by_counted_through ON limits (counted_through) WHERE counted_through IS NOT NULL;

UPDATE limits SET charged_from = 0 WHERE load IS NULL OR load = (SELECT max(key) FROM loads);
UPDATE limits SET counted_through = (SELECT coalesce(max(id), 0) FROM events)
WHERE charged_from IS NULL AND shape LIKE '% window 0 %' AND id IN (SELECT max(id) FROM limits GROUP BY name);

ALTER TABLE charges ADD COLUMN currency text COLLATE "C";

CREATE TABLE raises (
    name       text COLLATE "C" NOT NULL,
    is_amount  bigint NOT NULL,
    counter    text COLLATE "C" NOT NULL,
    expires_at bigint NOT NULL,
    added      bigint NOT NULL,
    PRIMARY KEY (name, is_amount, counter, expires_at)
);

-- Replaced in place, so that roles keep their right to read it.
CREATE OR REPLACE VIEW limit_usage AS
SELECT name, counter AS key, CASE WHEN is_amount = 1 THEN in_units(sum(used)) ELSE sum(used) END AS used,
       (SELECT CASE WHEN l.is_amount = 1 THEN in_units(l.maximum + coalesce(sum(added), 0))
                    ELSE l.maximum + coalesce(sum(added), 0) END
        FROM raises r WHERE (r.name, r.is_amount, r.counter) = (l.name, l.is_amount, c.counter)
                            AND r.expires_at > (SELECT now FROM clock)) AS max,
       nullif(max(currency), '') AS currency
FROM limits l JOIN charges c ON limit_id = id
WHERE (load IS NULL OR load = (SELECT max(key) FROM loads)) AND expires_at > (SELECT now FROM clock)
GROUP BY id, counter;
