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

-- The requests that a broker must drop from its cache, or NULL for all of them. Its cache is right for the events
-- up to `seen`, and for its own last batch, which ended at the head that it knows.
CREATE FUNCTION changed_requests(seen bigint, own_from bigint, known_id bigint, known_hash bytea)
RETURNS SETOF text LANGUAGE plpgsql STABLE AS $$
BEGIN
    -- Past 2,048 events it is quicker to start afresh. Another hash means that the database has lost events.
    IF (SELECT max(id) FROM events) - seen > 2048
       OR known_id > 0 AND NOT EXISTS (SELECT FROM events WHERE id = known_id AND hash = known_hash) THEN
        RETURN NEXT NULL;
        RETURN;
    END IF;
    RETURN QUERY
    SELECT CASE WHEN NOT changes_everything(type) THEN (SELECT request_id FROM requests WHERE key = request) END
    FROM events
    WHERE id > seen AND id NOT BETWEEN own_from AND known_id AND (request IS NOT NULL OR changes_everything(type));
END $$;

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

CREATE TYPE batch_read AS (request_id text COLLATE "C", session_id text COLLATE "C");
-- A new charge has a window, and expires by the time of the commit. A correction names the slice that it corrects.
-- `ceiling` is the most that the counter may hold beforehand, if the batch's allows are to stand.
CREATE TYPE batch_charge AS (limit_id bigint, counter text COLLATE "C", expires_at bigint, used bigint,
                             window_ms bigint, ceiling bigint);
CREATE TYPE batch_reservation AS (event bigint, limit_id bigint, counter text, window_ms bigint, amount bigint);

CREATE FUNCTION check_reads(base bigint, reads batch_read[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    keys      bigint[] := ARRAY(SELECT key FROM unnest(reads) JOIN requests USING (request_id));
    sessions  text[] := ARRAY(SELECT session_id FROM unnest(reads) WHERE session_id IS NOT NULL);
    is_global boolean;
BEGIN
    -- The OFFSET keeps the planner to the few events since `base`.
    SELECT bool_or(changes_everything(type)) INTO is_global
    FROM (SELECT type, request, session_id FROM events WHERE id > base OFFSET 0) AS since
    WHERE changes_everything(type) OR request = ANY (keys) OR session_id = ANY (sessions);
    IF is_global THEN
        PERFORM fail_as_stale('{0}');
    ELSIF NOT is_global THEN
        PERFORM fail_as_stale(ARRAY(SELECT DISTINCT owner_turn(coalesce(request_id, session_id)) FROM unnest(reads)));
    END IF;
END $$;

-- The same as charge_expiry() in the broker.
CREATE FUNCTION charge_expiry(window_ms bigint, at bigint) RETURNS bigint LANGUAGE sql IMMUTABLE
RETURN CASE WHEN window_ms = 0 THEN 9223372036854775807
            ELSE (at / greatest(window_ms / 60, 1) + 1) * greatest(window_ms / 60, 1) + window_ms END;

CREATE FUNCTION apply_charge(charge batch_charge, at bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF charge.ceiling < (SELECT coalesce(sum(used), 0) FROM charges
                         WHERE limit_id = charge.limit_id AND counter = charge.counter AND expires_at > at) THEN
        PERFORM fail_as_stale(ARRAY[counter_turn(charge.limit_id, charge.counter)]);
    END IF;
    INSERT INTO charges (limit_id, counter, expires_at, used)
    VALUES (charge.limit_id, charge.counter, coalesce(charge_expiry(charge.window_ms, at), charge.expires_at),
            charge.used)
    ON CONFLICT (limit_id, counter, expires_at) DO UPDATE
    SET used = least(charges.used::numeric + excluded.used, 9223372036854775807)
    WHERE charges.used < 9223372036854775807;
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
    UPDATE grant_rows SET key = key + shift WHERE key >= first_provisional_id();
END $$;

-- The rows that wait for the commit, because they need its ids or its time, or because every host writes them.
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
    IF batch ? 'charges' THEN
        PERFORM apply_charge(charge, at) FROM jsonb_populate_recordset(NULL::batch_charge, batch -> 'charges') AS charge;
    END IF;
    IF batch ? 'reservations' THEN
        INSERT INTO reservations (event, limit_id, counter, expires_at, amount)
        SELECT event + shift, limit_id, counter, charge_expiry(window_ms, at), amount
        FROM jsonb_populate_recordset(NULL::batch_reservation, batch -> 'reservations');
    END IF;
    IF batch ? 'totals' THEN
        UPDATE totals SET (pending_count, pending_bytes) =
            (SELECT totals.pending_count + sum(change.pending_count), totals.pending_bytes + sum(change.pending_bytes)
             FROM jsonb_populate_recordset(NULL::totals, batch -> 'totals') AS change);
    END IF;
END $$;

-- `base` is the last event when the batch began, and `held` the keys at which it has the turn. In place of its hash,
-- each event comes with the digest of its content. Returns the new head, and what to add to a provisional id.
CREATE FUNCTION apply_batch(batch jsonb, known_format bigint, base bigint, held int[], has_written boolean,
                            OUT head_id bigint, OUT head_time bigint, OUT head_hash bytea, OUT shift bigint)
LANGUAGE plpgsql AS $$
DECLARE
    new_events events[] := ARRAY(SELECT e FROM jsonb_populate_recordset(NULL::events, batch -> 'events') AS e);
    reads batch_read[] := ARRAY(SELECT r FROM jsonb_populate_recordset(NULL::batch_read, batch -> 'reads') AS r);
    touched int[] := ARRAY(
        SELECT owner_turn(coalesce(request_id, session_id)) FROM unnest(reads)
        UNION ALL SELECT CASE WHEN changes_everything(type) THEN 0 ELSE owner_turn(session_id) END FROM unnest(new_events)
        UNION ALL SELECT counter_turn(limit_id, counter) FROM jsonb_populate_recordset(NULL::batch_charge, batch -> 'charges'));
    taken int[];
    event events;
    is_news boolean := false;
BEGIN
    -- The flush follows the commit, so that the lock is not held while the disk works: see flush_log().
    SET LOCAL synchronous_commit = off;
    LOCK TABLE head IN EXCLUSIVE MODE;
    IF (SELECT format FROM head) <> known_format THEN
        RAISE 'the store''s format has changed since this broker started; upgrade it';
    END IF;
    taken := ARRAY(SELECT key FROM unnest(touched) AS key
                   WHERE CASE WHEN key <> ALL (held) THEN NOT pg_try_advisory_xact_lock_shared(turn_class(), key) END);
    IF taken <> '{}' THEN
        PERFORM fail_as_stale(taken);
    END IF;
    SELECT id, time, hash INTO head_id, head_time, head_hash FROM events ORDER BY id DESC LIMIT 1;
    IF head_id > base THEN
        PERFORM check_reads(base, reads);
    END IF;

    -- The store is new, or this batch has pruned all of it.
    IF head_id IS NULL THEN
        SELECT pruned_through, coalesce(pruned_hash, decode(repeat('00', 32), 'hex')) INTO head_id, head_hash FROM totals;
    END IF;
    shift := coalesce(head_id + 1 - (new_events[1]).id, 0);
    IF new_events <> '{}' THEN
        head_time := greatest(clock_millis(), head_time, (new_events[1]).time);
    END IF;
    FOR i IN 1 .. cardinality(new_events) LOOP
        event := new_events[i];
        head_id := head_id + 1;
        head_hash := sha256(head_hash || int8send(head_id) || int8send(head_time) || event.hash);
        event.id := head_id;
        event.time := head_time;
        event.hash := head_hash;
        event.request := final_id(event.request, shift);
        new_events[i] := event;
        is_news := is_news OR event.type LIKE 'approval.%' OR event.type LIKE 'grant.%' OR changes_everything(event.type);
    END LOOP;
    PERFORM apply_rows(batch, shift, coalesce(head_time, clock_millis()));
    INSERT INTO events SELECT * FROM unnest(new_events);
    IF has_written THEN
        PERFORM renumber_rows(shift);
    END IF;
    IF is_news THEN
        NOTIFY callwarden;
    END IF;
END $$;

CREATE SEQUENCE flushes;

-- Run as a transaction of its own, this puts every commit so far on the disk, and on a synchronous standby. It
-- returns the last event. There is nothing to do if that is `flushed`. Setting a sequence is a write that takes
-- no lock and leaves no row behind.
CREATE FUNCTION flush_log(flushed bigint) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    last bigint := (SELECT coalesce(max(id), 0) FROM events);
BEGIN
    IF last IS DISTINCT FROM flushed THEN
        PERFORM setval('flushes', 1);
    END IF;
    RETURN last;
END $$;
