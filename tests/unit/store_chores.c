/* A step of each chore costs the same, however much the store holds. Work is counted in SQLite's
 * instructions. */
#include "broker/store/attempts.h"
#include "broker/store/charges.h"
#include "broker/store/chores.h"
#include "broker/store/prune.h"
#include "broker/store/sqlite/connection.h"
#include "tests/support/suite.h"

SUITE(store_maintenance);

/* Fewer than a table has rows, so a step that reads them all cannot pass. */
enum {
    MOST_INSTRUCTIONS = 10000
};

#define FOR_EACH_I "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 20000) "

/* Every event has a request, a labelled session and a charge of its own, which expires at its id. */
static const char CONTENT[] = FOR_EACH_I
    "INSERT INTO events (id, time, type, request, load, session_id, tool, count, hash)"
    " SELECT i, i, 'tool.executed', i, 1, 's' || i, 't', 1, x'00' FROM n;"
    "INSERT INTO requests SELECT id, 'r' || id FROM events;"
    "INSERT INTO labels SELECT 'session', session_id, 'web', id FROM events;"
    "INSERT INTO charges (limit_id, counter, expires_at, used) SELECT 1, session_id, id, 1 FROM events;";

static long instructions;

static int count_instruction(void *context) {
    (void)context;
    instructions++;
    return 0;
}

static Store *full_store(void) {
    Fault fault;
    Store *store = store_open_scratch(&fault);
    cr_assert_not_null(store, "%s", fault.message);
    sqlite3 *db = ((Sqlite *)store)->db;
    cr_assert_eq(sqlite3_exec(db, CONTENT, NULL, NULL, NULL), SQLITE_OK);
    sqlite3_progress_handler(db, 1, count_instruction, NULL);
    return store;
}

static void assert_was_short(const Store *store) {
    cr_assert_null(store_fault(store), "%s", store->fault.message);
    cr_assert_lt(instructions, MOST_INSTRUCTIONS, "it took %ld instructions", instructions);
}

Test(store_maintenance, dropping_expired_charges_reads_no_live_ones) {
    CLEANUP(store_release) Store *store = full_store();
    cr_assert(store_drop_charges(store, 5, 512));
    cr_assert_not(store_drop_charges(store, 5, 512));
    assert_was_short(store);
}

Test(store_maintenance, finding_what_is_due_reads_no_table_whole) {
    CLEANUP(store_release) Store *store = full_store();
    cr_assert_leq(store_chores(store, 8).charge, 5);
    assert_was_short(store);
}

Test(store_maintenance, noting_activity_reads_only_the_labels_of_active_sessions) {
    CLEANUP(store_release) Store *store = full_store();
    store_note_activity(store, 0, 5);
    assert_was_short(store);
}

Test(store_maintenance, pruning_reads_only_what_goes) {
    CLEANUP(store_release) Store *store = full_store();
    store_note_activity(store, 20000, 20000);
    cr_assert_eq(store_prunable_through(store, 6, 10), 5);
    CLEANUP(rows_deinit) Rows rows = store_attempts_to_prune(store, 5);
    cr_assert_not(rows_next_attempt_to_prune(&rows, &(AttemptRow){0}));
    store_prune(store, &(Event){.id = 5}, 0);
    cr_assert_eq(store_prunable_through(store, 6, 10), NO_NUMBER);
    assert_was_short(store);
}
