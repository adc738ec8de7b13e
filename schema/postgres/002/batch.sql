-- How several brokers write to one store, with no lock held while the network is crossed.
--
-- A broker reads what it needs, decides a batch, and sends the result to apply_batch(). That takes the head's
-- lock, checks that no other broker has since changed what the batch read, and numbers and seals its events.
-- If something has changed, the batch is stale: it is rolled back, and the broker decides it again.
--
-- Every change comes with an event, so the events since the batch began tell all that has changed.

-- Most events change only their own request and session. A pause, a reload or pruning may change anything.
CREATE FUNCTION changes_everything(type text) RETURNS boolean LANGUAGE sql IMMUTABLE
RETURN split_part(type, '.', 1) NOT IN ('tool', 'model', 'cost', 'approval', 'grant', 'value',
                                        'request', 'guard', 'repair', 'budget', 'app')
       AND type <> 'broker.forbidden';

-- The last event of that kind.
ALTER TABLE head ADD COLUMN last_global bigint NOT NULL DEFAULT 0;

-- A distant broker could lose every race for a busy request. So one that is stale twice takes a turn at the things
-- that it lost: while it holds their keys, other batches that touch them are stale. Nothing else waits for it.
-- The keys are advisory locks, and few, since the server has room for only so many. Key 0 stands for the events
-- that change everything, and key -1 for maintenance. The class spells "cwdr".
CREATE FUNCTION turn_class() RETURNS int LANGUAGE sql IMMUTABLE RETURN 1668768882;
CREATE FUNCTION counter_turn(limit_id bigint, counter text) RETURNS int LANGUAGE sql IMMUTABLE
RETURN 1 + ((hashtext(counter) + limit_id) & 63);
CREATE FUNCTION owner_turn(request_or_session text) RETURNS int LANGUAGE sql IMMUTABLE
RETURN 100 + (hashtext(request_or_session) & 511);

-- Waits until nobody has a turn at these keys. With `hold`, the turn is then the caller's until it commits.
CREATE FUNCTION await_turn(keys int[], hold boolean) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    key int;
BEGIN
    FOR key IN SELECT DISTINCT unnest(keys) ORDER BY 1 LOOP
        IF hold THEN
            PERFORM pg_advisory_xact_lock(turn_class(), key);
        ELSE
            PERFORM pg_advisory_lock_shared(turn_class(), key);
            PERFORM pg_advisory_unlock_shared(turn_class(), key);
        END IF;
    END LOOP;
END $$;

CREATE FUNCTION fail_as_stale(keys int[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    RAISE serialization_failure USING MESSAGE = 'callwarden: a stale batch, which its broker will decide again',
                                      DETAIL = array_to_string(keys, ',');
END $$;

-- A new charge has a window, and expires by the time of the commit. A correction names the slice that it corrects.
-- `ceiling` is the most that the counter may hold beforehand, if the batch's allows are to stand. A new charge
-- must also be in the currency that the counter holds.
CREATE TYPE batch_charge AS (limit_id bigint, counter text COLLATE "C", expires_at bigint, used bigint,
                             window_ms bigint, ceiling bigint, currency text COLLATE "C");
CREATE TYPE batch_reservation AS (event bigint, limit_id bigint, counter text, window_ms bigint, amount bigint);

-- The same as charge_expiry() in the broker.
CREATE FUNCTION charge_expiry(window_ms bigint, at bigint) RETURNS bigint LANGUAGE sql IMMUTABLE
RETURN CASE WHEN window_ms = 0 THEN 9223372036854775807
            ELSE (at / greatest(window_ms / 60, 1) + 1) * greatest(window_ms / 60, 1) + window_ms END;

CREATE FUNCTION apply_charge(charge batch_charge, at bigint) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO charges (limit_id, counter, expires_at, used, currency)
    SELECT charge.limit_id, charge.counter, coalesce(charge_expiry(charge.window_ms, at), charge.expires_at), charge.used,
           charge.currency
    WHERE charge.window_ms IS NULL
          OR (SELECT (charge.ceiling < coalesce(sum(used), 0) OR bool_and(currency <> charge.currency)) IS NOT TRUE
              FROM charges WHERE limit_id = charge.limit_id AND counter = charge.counter AND expires_at > at)
    ON CONFLICT (limit_id, counter, expires_at) DO UPDATE
    SET used = CASE WHEN charges.used = 9223372036854775807 THEN charges.used
                    ELSE least(charges.used::numeric + excluded.used, 9223372036854775807) END,
        currency = coalesce(charges.currency, excluded.currency);
    RETURN FOUND;
END $$;

-- Until its commit, a batch numbers its events from far above every real id.
CREATE FUNCTION first_provisional_id() RETURNS bigint LANGUAGE sql IMMUTABLE RETURN 4611686018427387904;
CREATE FUNCTION final_id(id bigint, shift bigint) RETURNS bigint LANGUAGE sql IMMUTABLE
RETURN CASE WHEN id >= first_provisional_id() THEN id + shift ELSE id END;

-- Every column that a batch writes an event's id into by itself. It sees no other batch's provisional ids.
CREATE FUNCTION renumber_rows(shift bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    UPDATE approval_rows SET key = key + shift WHERE key >= first_provisional_id();
    UPDATE approval_args SET key = key + shift WHERE key >= first_provisional_id();
    UPDATE observations SET key = key + shift WHERE key >= first_provisional_id();
    UPDATE limits SET charged_from = charged_from + shift WHERE charged_from >= first_provisional_id();
    UPDATE limits SET counted_through = counted_through + shift WHERE counted_through >= first_provisional_id();
    UPDATE grant_rows SET key = key + shift WHERE key >= first_provisional_id();
END $$;

-- A recount has ended, having read the log through this event. Other hosts may since have logged a `finish` that found
-- no reservation yet, and so settled nothing.
CREATE TYPE batch_recount AS (limit_id bigint, through bigint);

CREATE FUNCTION settle_missed(recount batch_recount, at bigint) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    finish record;
    reserved reservations;
BEGIN
    FOR finish IN SELECT parent_id, amount FROM events
                  WHERE id > recount.through AND parent_id IS NOT NULL AND amount IS NOT NULL ORDER BY id LOOP
        DELETE FROM reservations WHERE event = finish.parent_id AND limit_id = recount.limit_id RETURNING * INTO reserved;
        IF FOUND AND reserved.expires_at > at THEN
            PERFORM apply_charge((reserved.limit_id, reserved.counter, reserved.expires_at, finish.amount - reserved.amount,
                                  NULL, NULL, NULL), at);
        END IF;
    END LOOP;
END $$;

-- The other rows that wait for the commit, because they need its ids or its time, or because every host writes them.
CREATE FUNCTION apply_rows(batch jsonb, shift bigint, at bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF batch ? 'requests' THEN
        INSERT INTO requests (key, request_id)
        SELECT key + shift, request_id FROM jsonb_populate_recordset(NULL::requests, batch -> 'requests');
    END IF;
    IF batch ? 'counts' THEN
        INSERT INTO counts (request, folded, tool, calls)
        SELECT final_id(request, shift), folded, min(tool), max(calls)
        FROM jsonb_populate_recordset(NULL::counts, batch -> 'counts') GROUP BY request, folded
        ON CONFLICT (request, folded) DO UPDATE SET calls = excluded.calls;
    END IF;
    IF batch ? 'reservations' THEN
        INSERT INTO reservations (event, limit_id, counter, expires_at, amount)
        SELECT event + shift, limit_id, counter, charge_expiry(window_ms, at), amount
        FROM jsonb_populate_recordset(NULL::batch_reservation, batch -> 'reservations');
    END IF;
    IF batch ? 'recounts' THEN
        PERFORM settle_missed(recount, at) FROM jsonb_populate_recordset(NULL::batch_recount, batch -> 'recounts') AS recount;
    END IF;
    IF batch ? 'totals' THEN
        UPDATE totals SET (pending_count, pending_bytes) =
            (SELECT totals.pending_count + sum(change.pending_count), totals.pending_bytes + sum(change.pending_bytes)
             FROM jsonb_populate_recordset(NULL::totals, batch -> 'totals') AS change);
    END IF;
END $$;

-- `base` is the last event when the batch began, and `held` the keys at which it has the turn. In place of its hash,
-- each event comes with the digest of its content. Returns the new head, and what to add to a provisional id.
-- Every host waits while the lock is held, and a loop costs far less than a query, so there are few queries.
CREATE FUNCTION apply_batch(batch jsonb, known_format bigint, base bigint, held int[], has_written boolean,
                            OUT head_id bigint, OUT head_time bigint, OUT head_hash bytea, OUT shift bigint)
LANGUAGE plpgsql AS $$
DECLARE
    reads jsonb := coalesce(batch -> 'reads', '[]');
    new_charges jsonb := coalesce(batch -> 'charges', '[]');
    new_events events[] := ARRAY(SELECT e FROM jsonb_populate_recordset(NULL::events, batch -> 'events') AS e);
    read_requests text[] := '{}';
    read_sessions text[] := '{}';
    read_keys int[] := '{}';
    written_keys int[] := '{}';
    turn int;
    event events;
    charge batch_charge;
    state record;
    is_news boolean := false;
BEGIN
    FOR i IN 0 .. jsonb_array_length(reads) - 1 LOOP
        read_requests[i] := reads -> i ->> 'request_id';
        read_sessions[i] := reads -> i ->> 'session_id';
        read_keys[i] := owner_turn(coalesce(read_requests[i], read_sessions[i]));
    END LOOP;
    FOR i IN 0 .. jsonb_array_length(new_charges) - 1 LOOP
        written_keys := written_keys || counter_turn((new_charges -> i -> 'limit_id')::bigint, new_charges -> i ->> 'counter');
    END LOOP;
    FOREACH event IN ARRAY new_events LOOP
        written_keys := written_keys || CASE WHEN changes_everything(event.type) THEN 0 ELSE owner_turn(event.session_id) END;
        is_news := is_news OR event.type LIKE 'approval.%' OR event.type LIKE 'grant.%';
    END LOOP;
    -- The flush follows the commit, so that the lock is not held while the disk works: see `flushes`.
    SET LOCAL synchronous_commit = off;

    LOCK TABLE head IN EXCLUSIVE MODE;
    FOREACH turn IN ARRAY read_keys || written_keys LOOP
        CONTINUE WHEN turn IS NULL OR turn = ANY (held);
        IF NOT pg_try_advisory_xact_lock_shared(turn_class(), turn) THEN
            PERFORM fail_as_stale(ARRAY[turn]);
        END IF;
    END LOOP;
    SELECT format, last_global, last.id, last.time, last.hash,
           EXISTS (SELECT FROM events WHERE id > base AND (session_id = ANY (read_sessions)
                   OR (SELECT request_id FROM requests WHERE key = request) = ANY (read_requests))) AS has_changed
    INTO state FROM head LEFT JOIN (SELECT id, time, hash FROM events ORDER BY id DESC LIMIT 1) AS last ON true;
    IF state.format <> known_format THEN
        RAISE 'the store''s format has changed since this broker started; upgrade it';
    ELSIF state.last_global BETWEEN base + 1 AND state.id THEN
        PERFORM fail_as_stale('{0}');
    ELSIF state.has_changed THEN
        PERFORM fail_as_stale(read_keys);
    END IF;

    head_id := state.id;
    head_hash := state.hash;
    head_time := greatest(clock_millis(), state.time, (new_events[1]).time);
    -- The store is new, or this batch has pruned all of it.
    IF head_id IS NULL THEN
        SELECT pruned_through, coalesce(pruned_hash, decode(repeat('00', 32), 'hex')) INTO head_id, head_hash FROM totals;
    END IF;
    FOR i IN 0 .. jsonb_array_length(new_charges) - 1 LOOP
        charge := jsonb_populate_record(NULL::batch_charge, new_charges -> i);
        IF NOT apply_charge(charge, head_time) THEN
            PERFORM fail_as_stale(ARRAY[counter_turn(charge.limit_id, charge.counter)]);
        END IF;
    END LOOP;
    shift := coalesce(head_id + 1 - (new_events[1]).id, 0);
    FOR i IN 1 .. cardinality(new_events) LOOP
        event := new_events[i];
        head_id := head_id + 1;
        head_hash := sha256(head_hash || int8send(head_id) || int8send(head_time) || event.hash);
        event.id := head_id;
        event.time := head_time;
        event.hash := head_hash;
        event.request := final_id(event.request, shift);
        new_events[i] := event;
    END LOOP;
    INSERT INTO events SELECT * FROM unnest(new_events);
    IF batch - '{reads,events,charges}'::text[] <> '{}' THEN
        PERFORM apply_rows(batch, shift, head_time);
    END IF;
    IF has_written THEN
        PERFORM renumber_rows(shift);
    END IF;
    IF 0 = ANY (written_keys) THEN
        UPDATE head SET last_global = head_id;
    END IF;
    IF is_news OR 0 = ANY (written_keys) THEN
        NOTIFY callwarden;
    END IF;
END $$;

-- Setting this, in a transaction of its own, puts every commit so far on the disk and on a synchronous standby. It is
-- a write that takes no lock and leaves no row behind.
CREATE SEQUENCE flushes;
