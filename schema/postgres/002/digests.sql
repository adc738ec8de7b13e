-- The key of the digests in observations and counters. Every broker on this store uses it.
CREATE TABLE digest_key (
    secret bytea NOT NULL
);
INSERT INTO digest_key (secret) VALUES (uuid_send(gen_random_uuid()));

-- A counter by all arguments ends with "args":"DIGEST"}. Format 1 used no key for that digest, and a view shows it.
UPDATE charges
SET counter = substr(counter, 1, length(counter) - 66)
    || substr(encode(sha256((SELECT secret FROM digest_key) || substr(counter, length(counter) - 65, 64)::bytea), 'hex'), 1, 24) || '"}'
WHERE substr(counter, length(counter) - 73, 8) = '"args":"' AND length(counter) > 74;
UPDATE reservations
SET counter = substr(counter, 1, length(counter) - 66)
    || substr(encode(sha256((SELECT secret FROM digest_key) || substr(counter, length(counter) - 65, 64)::bytea), 'hex'), 1, 24) || '"}'
WHERE substr(counter, length(counter) - 73, 8) = '"args":"' AND length(counter) > 74;
