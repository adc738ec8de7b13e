/* What must hold after any fault. Each query lists the rows that break its promise. */
#include "tests/faults/load.h"

#define ALLOWED "(SELECT * FROM audit WHERE type = 'tool.executed')"

static const struct {
    const char *promise;
    const char *query;
} OF_THE_STORE[] = {
    {"no call is decided twice", "SELECT call_id FROM audit WHERE type IN ('tool.executed', 'tool.blocked') "
                                 "GROUP BY call_id HAVING count(*) > 1"},
    {"counts are those of the allowed calls",
     "SELECT request_id, tool, count(*) FROM " ALLOWED
     " a GROUP BY request_id, tool EXCEPT SELECT request_id, tool, calls FROM call_counts"},
    {"no count is past its maximum",
     "SELECT request_id FROM " ALLOWED " a GROUP BY request_id, tool HAVING count(*) > 4"},
    {"no limit is exceeded", "SELECT * FROM limit_usage WHERE used > 100"},
    {"a limit holds what was allowed, as it was settled",
     "SELECT sum(CASE WHEN id IN (SELECT parent_id FROM audit WHERE type = 'tool.completed') THEN 10 ELSE "
     "amount END) FROM " ALLOWED " a WHERE tool = 'buy' EXCEPT SELECT sum(used) FROM limit_usage"},
    {"an approval is used if and only if one call spent it",
     "SELECT id FROM approvals p LEFT JOIN (SELECT approval_id, count(*) AS calls FROM " ALLOWED
     " a GROUP BY approval_id) s"
     " ON s.approval_id = p.id WHERE coalesce(calls, 0) <> CASE status WHEN 'used' THEN 1 ELSE 0 END"},
    {"a grant has lost one use for each call",
     "SELECT id FROM grants g LEFT JOIN (SELECT grant_id, count(*) AS calls FROM " ALLOWED
     " a GROUP BY grant_id) s"
     " ON s.grant_id = g.id WHERE coalesce(calls, 0) <> uses - uses_left OR uses_left < 0"},
    {"no grant is made twice", "SELECT note FROM grants GROUP BY note HAVING count(*) > 1"},
    {"nothing is paid without a person's yes",
     "SELECT id FROM " ALLOWED " a WHERE tool = 'pay' AND grant_id IS NULL AND"
     " coalesce(approval_id, '') NOT IN (SELECT id FROM approvals WHERE verdict = 'approved')"},
};

static void assert_none(const Load *load, const char *promise, const char *query) {
    const char *rows = daemon_sql(load->daemon, "%s", query);
    require(!*rows, "broken: %s\n%.500s", promise, rows);
}

static void assert_receipts(const Load *load, const Buffer *rows, const char *promise, const char *query) {
    if (rows->size)
        assert_none(
            load, promise,
            formatted("WITH receipts AS (VALUES %.*s) %s", (int)rows->size - 1, rows->data + 1, query));
}

void load_assert_kept(const Load *load) {
    const Receipts *receipts = &load->receipts;
    assert_receipts(load, &receipts->events, "every answer is in the audit trail",
                    "SELECT * FROM receipts EXCEPT SELECT id, CASE WHEN decision IS NULL THEN '' ELSE "
                    "call_id END, coalesce(decision, '') FROM audit");
    assert_receipts(load, &receipts->approved, "every verdict is kept",
                    "SELECT * FROM receipts EXCEPT SELECT id FROM approvals WHERE verdict = 'approved'");
    assert_receipts(load, &receipts->grants, "every grant is kept",
                    "SELECT * FROM receipts EXCEPT SELECT id FROM grants");
    assert_receipts(load, &receipts->spent, "no two workers were told to spend one approval",
                    "SELECT column1 FROM receipts GROUP BY column1 HAVING count(*) > 1");
    for (size_t i = 0; i < COUNT_OF(OF_THE_STORE); i++)
        assert_none(load, OF_THE_STORE[i].promise, OF_THE_STORE[i].query);
    assert_status(daemon_command(load->daemon, "verify"), 0);
}
