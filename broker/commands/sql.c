#include "broker/store/sql.h"
#include "broker/commands/commands.h"
#include "broker/commands/location.h"
#include "broker/store/inspect.h"
#include "proto/cli/table.h"

#include <math.h>
#include <sodium.h>

enum {
    DEFAULT_TIMEOUT_MS = 60000
};

static void add_in_hex(Table *table, Text bytes) {
    size_t size = bytes.size * 2 + 1;
    CLEANUP(memory_release) char *hex = memory_new(size);
    table_add_text(table, text_of(sodium_bin2hex(hex, size, (const uint8_t *)bytes.data, bytes.size)));
}

/* SQL has values that JSON lacks. They are shown as text. */
static void add_cell(Table *table, const Value *cell) {
    if (cell->type == MSGPACK_OBJECT_BIN ||
        (cell->type == MSGPACK_OBJECT_STR && !text_is_utf8(cell_text(cell))))
        add_in_hex(table, cell_text(cell));
    else if (cell->type == MSGPACK_OBJECT_FLOAT64 && !isfinite(cell->via.f64))
        table_add_text(table, text_of(isnan(cell->via.f64) ? "NaN"
                                      : cell->via.f64 > 0  ? "Infinity"
                                                           : "-Infinity"));
    else
        table_add(table, cell, COLOUR_NONE);
}

/* The table is made only once the query has been accepted, so that a refusal prints no empty one. */
typedef struct Output {
    TableFormat format;
    Table *table;
} Output;

static void on_columns(void *context, TextList names) {
    Output *output = context;
    output->table = table_new(stdout, output->format);
    for (size_t i = 0; i < names.count; i++)
        table_column(output->table, names.items[i].data, 0);
}

static bool on_row(void *context, Cells row) {
    for (size_t i = 0; i < row.count; i++)
        add_cell(((Output *)context)->table, &row.items[i]);
    return !ferror(stdout);
}

static int run(const Invocation *invocation) {
    bool csv = option_given(invocation, "csv");
    if (csv && invocation->json)
        return usage_error(invocation, "give --csv or --json, not both");
    Fault fault;
    CLEANUP(store_release) Store *store = location_open(invocation, STORE_READ, &fault);
    if (!store)
        return report_store_fault(&fault);

    Output output = {csv ? TABLE_CSV : invocation->json ? TABLE_JSON : TABLE_TEXT};
    store_begin_reading(store);
    store_inspect(store, &(Inspection){.query = invocation->operands[0],
                                       .timeout = option_number(invocation, "timeout", DEFAULT_TIMEOUT_MS),
                                       .context = &output,
                                       .on_columns = on_columns,
                                       .on_row = on_row});
    if (output.table)
        table_finish(output.table);
    return store_fault(store) ? report_store_fault(store_fault(store)) : EXIT_DONE;
}

const Command SQL_COMMAND = {
    .name = "sql",
    .operands = "QUERY",
    .summary = "Query the audit trail, counts, approvals and grants",
    .details = "Runs one SELECT, read-only, with or without a running broker. The views are audit,\n"
               "call_counts, limit_usage, approvals, votes, grants, agents, audit_chain and policy_texts.\n\n"
               "  callwarden sql \"SELECT tool, count(*) FROM audit WHERE decision = 'deny' GROUP BY tool\"",
    .min_operands = 1,
    .max_operands = 1,
    .options = OPTIONS({"csv", OPTION_FLAG, NULL, "Print CSV that is safe to open in a spreadsheet"},
                       {"timeout", OPTION_DURATION, "DURATION", "Stop a query after so much work (1m)"}),
    .shared_options = LOCATION_OPTIONS,
    .run = run,
};
