-- The key of the digests in observations and counters. Every broker on this store uses it.
CREATE TABLE digest_key (
    secret BLOB NOT NULL
) STRICT;
INSERT INTO digest_key (secret) VALUES (randomblob(16));

-- A counter by all arguments ends with "args":"DIGEST"}. Format 1 used no key for that digest, and a view shows it.
UPDATE charges
SET counter = substr(counter, 1, length(counter) - 66)
    || substr(sha256_hex((SELECT secret FROM digest_key), substr(counter, length(counter) - 65, 64)), 1, 24) || '"}'
WHERE substr(counter, length(counter) - 73, 8) = '"args":"' AND length(counter) > 74;
UPDATE reservations
SET counter = substr(counter, 1, length(counter) - 66)
    || substr(sha256_hex((SELECT secret FROM digest_key), substr(counter, length(counter) - 65, 64)), 1, 24) || '"}'
WHERE substr(counter, length(counter) - 73, 8) = '"args":"' AND length(counter) > 74;
