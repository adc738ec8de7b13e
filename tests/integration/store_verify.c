#include "tests/support/dice.h"
#include "tests/support/history.h"

SUITE(store_verify);

/* Event 1 is the policy, and events 2 to 11 are calls in the requests r0 to r4. */
static Daemon *short_trail(void) {
    Daemon *daemon = DAEMON(.policy = "deny: [rm]");
    for (int i = 0; i < 10; i++)
        assert_allowed(daemon, "'tool':'search','request_id':'r%d','args':[%d],'risk':{'amount':1}", i / 2,
                       i);
    daemon_stop(daemon);
    return daemon;
}

static const char *hash_of(const Daemon *daemon, long id) {
    return daemon_sql(daemon, "SELECT hash FROM audit WHERE id = %ld", id);
}

static void assert_found(const Daemon *daemon, const char *problem) {
    assert_contains(assert_status(daemon_command(daemon, "verify"), 1).out, problem);
}

static void assert_tampering_found(const char *statements, const char *problem) {
    Daemon *daemon = short_trail();
    daemon_tamper(daemon, statements);
    assert_found(daemon, problem);
}

Test(store_verify, a_sound_trail_passes_with_and_without_its_broker) {
    Daemon *daemon = DAEMON(.policy = HISTORY_POLICY);
    history_make(daemon);
    const Value *head = member(ask(daemon->admin, "status", "{}"), "audit_head");
    assert_like(json_parsed(assert_status(daemon_command(daemon, "verify", "--json"), 0).out),
                "{'ok':true,'problem':null,'events':%ld,'pruned':0,'head':%s}", integer_at(head, "id"),
                json_text(head));
    daemon_kill(daemon);
    assert_contains(assert_status(daemon_command(daemon, "verify"), 0).out, string_at(head, "hash"));
}

Test(store_verify, an_empty_trail_passes) {
    Daemon *daemon = DAEMON();
    assert_string(assert_status(daemon_command(daemon, "verify"), 0).out,
                  "The audit trail is intact: 0 events.\n");
    daemon_stop(daemon);
}

Test(store_verify, a_change_to_any_column_is_found) {
    static const char *const CHANGES[] = {
        "time = time + 1", "type = 'x'",          "request = 2",        "load = 7",
        "session_id = ''", "user_id = ''",        "agent_id = ''",      "tool = 'Search'",
        "count = 9",       "attempt = ''",        "decision = 'deny'",  "action = NULL",
        "resource = 'x'",  "call_id = ''",        "code = ''",          "reason = ''",
        "rule = ''",       "approval_id = ''",    "grant_id = ''",      "parent_id = 0",
        "actor = ''",      "amount = amount + 1", "currency = ''",      "pid = 0",
        "uid = uid + 1",   "details = '{}'",      "args = args || ' '", "hash = substr(hash, 2)",
    };
    Daemon *daemon = short_trail();
    daemon_tamper(daemon, "CREATE TABLE kept AS SELECT * FROM events WHERE id = 5");
    for (size_t i = 0; i < COUNT_OF(CHANGES); i++) {
        daemon_tamper(daemon, formatted("UPDATE events SET %s WHERE id = 5", CHANGES[i]));
        assert_found(daemon, "event 5 does not match");
        daemon_tamper(daemon, "DELETE FROM events WHERE id = 5; INSERT INTO events SELECT * FROM kept");
    }
    assert_status(daemon_command(daemon, "verify"), 0);
}

Test(store_verify, a_change_to_what_events_refer_to_is_found) {
    assert_tampering_found("UPDATE requests SET request_id = 'x' WHERE request_id = 'r1'", "event 4 ");
    assert_tampering_found("UPDATE loads SET host = 'elsewhere'", "event 1 ");
    assert_tampering_found("UPDATE policies SET source = 'deny: []'", "text of policy");
    assert_tampering_found("DELETE FROM policies", "text of policy");
}

Test(store_verify, deleted_moved_and_added_rows_are_found) {
    assert_tampering_found("DELETE FROM events WHERE id = 5", "event 5 is missing");
    assert_tampering_found("DELETE FROM events WHERE id < 4", "events 1 to 3 are missing");
    assert_tampering_found("DELETE FROM events WHERE id = 10; UPDATE events SET id = 10 WHERE id = 11",
                           "event 10 ");
    assert_tampering_found(
        "INSERT INTO events (id, time, type, load, hash) SELECT 0, 0, type, 1, hash FROM events"
        " WHERE id = 1",
        "event 0 lies before");
}

Test(store_verify, deleting_the_start_cannot_pass_for_pruning) {
    assert_tampering_found(
        "UPDATE totals SET pruned_through = 4, pruned_hash = (SELECT hash FROM events WHERE id = 4);"
        "DELETE FROM events WHERE id <= 4",
        "starts at event 5");
}

Test(store_verify, a_careless_cut_at_the_end_is_found) {
    assert_tampering_found("DELETE FROM events WHERE id > 7", "cut off after event 7");
    assert_tampering_found("DELETE FROM events", "cut off after event 0");
}

Test(store_verify, a_clean_cut_is_found_by_a_noted_hash_even_after_the_trail_has_grown_again) {
    Daemon *daemon = short_trail();
    const char *early = hash_of(daemon, 3), *head = hash_of(daemon, 11);
    assert_like(json_parsed(daemon_command(daemon, "verify", "--head", head, "--json").out),
                "{'ok':true,'noted_id':11}");
    daemon_tamper(daemon, "DELETE FROM events WHERE id = 11");
    assert_allowed(daemon_start(daemon), "'tool':'search'");
    assert_status(daemon_command(daemon, "verify"), 0);
    assert_contains(assert_status(daemon_command(daemon, "verify", "--head", early), 0).out, "event 3.");
    const Value *report =
        json_parsed(assert_status(daemon_command(daemon, "verify", "--head", head, "--json"), 1).out);
    assert_contains(string_at(assert_like(report, "{'ok':false}"), "problem"), "no event has the noted hash");
    daemon_stop(daemon);
}

Test(store_verify, a_noted_hash_may_be_pasted_in_any_case_but_must_be_whole) {
    Daemon *daemon = short_trail();
    const char *loud = daemon_sql(daemon, "SELECT upper(hash) FROM audit WHERE id = 2");
    assert_status(daemon_command(daemon, "verify", "--head", formatted(" %s\r\n", loud)), 0);
    assert_contains(assert_status(daemon_command(daemon, "verify", "--head", loud + 2), 2).err,
                    "64 hex digits");
    assert_status(daemon_command(daemon, "verify", "--head", formatted("%s00", loud)), 2);
    assert_status(daemon_command(daemon, "verify", "--head", repeated("z", 64)), 2);
}

Test(store_verify, it_passes_after_pruning_and_still_finds_what_was_not_pruned) {
    Daemon *daemon = DAEMON(.flags = STRINGS("--retain", "30d"), .simulated = true);
    count_answers(daemon, 1200, "'tool':'search','request_id':'r%d'", "{}");
    const char *pruned = hash_of(daemon, 1200);
    daemon_pass_time(daemon, "20d");
    count_answers(daemon, 5, "'tool':'search'", "{}");
    daemon_pass_time(daemon, "20d");
    eventually(daemon_sql_integer(daemon, "SELECT min(id) FROM audit") == 1201);
    daemon_stop(daemon);

    assert_contains(assert_status(daemon_command(daemon, "verify"), 0).out, "up to 1200 were pruned");
    assert_status(daemon_command(daemon, "verify", "--head", hash_of(daemon, 1201)), 0);
    assert_contains(assert_status(daemon_command(daemon, "verify", "--head", pruned), 1).out, "pruned");
    daemon_tamper(daemon, "UPDATE totals SET pruned_through = 1201, pruned_hash = (SELECT hash FROM events"
                          " WHERE id = 1201); DELETE FROM events WHERE id = 1201");
    assert_found(daemon, "starts at event 1202");
}

Test(store_verify, odd_text_is_kept_exactly) {
    Daemon *daemon =
        DAEMON(.policy = "limits: [{name: wide, per: [request, session, user, agent], max_calls: 1}]");
    const Value *denied = assert_denied(daemon, "TOOL_NAME_INVALID", "'tool':'x y','resource':'\\uffff00'");
    assert_like(event_row(daemon, denied), "{'resource':'\\uffff00'}");

    /* Ids that JSON writes six times as long, and that do not compress. */
    Dice dice = dice_seeded(1);
    const char *call = "'tool':'search'", *keys[] = {"request_id", "session_id", "user_id", "agent_id"};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        const char *id = "";
        for (int size = 0; size < 256; size++)
            id = formatted("%s\\u%04x", id, 14 + (int)dice_below(&dice, 18));
        call = formatted("%s,'%s':'%s'", call, keys[i], id);
    }
    assert_allowed(daemon, "%s", call);
    daemon_restart(daemon);
    assert_denied(daemon, "LIMIT_EXCEEDED", "%s", call);
    assert_status(daemon_command(daemon, "verify"), 0);
    daemon_stop(daemon);
}

Test(store_verify, a_policy_saved_as_utf16_is_kept_exactly) {
    Daemon *daemon = daemon_new((DaemonOptions){0});
    file_write_bytes(daemon->policy_file, TEXT("\xff\xfe{\0}\0"));
    daemon_stop(daemon_start(daemon));
    assert_status(daemon_command(daemon, "verify"), 0);
}

Test(store_verify, a_missing_store_or_another_file_is_no_verdict) {
    const char *dir = scratch_directory();
    assert_contains(assert_status(RUN((CALLWARDEN), "verify", "--dir", dir), 4).err, "no store");
    cr_assert_not(file_exists(formatted("%s/state.db", dir)));
    const char *notes = file_write(formatted("%s/notes", dir), repeated("not a database\n", 100));
    assert_contains(assert_status(RUN((CALLWARDEN), "verify", notes), 4).err, notes);
}

Test(store_verify, a_policy_has_the_digest_of_its_file_in_any_encoding) {
    const Text files[] = {TEXT("\ufeffdeny: x"), TEXT("\xff\xfe{\0}\0"), TEXT("\xfe\xff\0{\0}")};
    Daemon *daemon = DAEMON(.policy = "deny: x");
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        file_write_bytes(daemon->policy_file, files[i]);
        const char *sum = assert_status(RUN("sha256sum", daemon->policy_file), 0).out;
        assert_like(ask(daemon->admin, "reload", "{}"), "{'policy':'%.64s'}", sum);
    }
    assert_status(daemon_command(daemon, "verify"), 0);
    daemon_stop(daemon);
}
