/* The counters of limits: seeing, raising and clearing them. */
#include "client/cli/ask.h"
#include "client/cli/commands.h"
#include "client/cli/rows.h"
#include "proto/wire/json.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    DEFAULT_TOP = 10,
    MAX_TOP = 1000,
};

/* A counter, with what the table shows of its limit, as one packed map. */
typedef struct Row {
    size_t limit; /* its place in the policy */
    double fullness;
    Value value;
} Row;

typedef struct Found {
    Arena *arena;
    Buffer rows;
    Buffer names; /* of the limits, as Text */
    int64_t counter_count;
    bool is_recounting;
} Found;

static void show_key(Buffer *out, const Value *row, const char *key) {
    const Value *fields = value_get(row, key);
    if (!fields || !fields->via.map.size)
        buffer_add_text(out, fields ? TEXT("(all calls)") : TEXT("(none yet)"));
    for (size_t i = 0; fields && i < fields->via.map.size; i++) {
        const msgpack_object_kv *field = &fields->via.map.ptr[i];
        buffer_format(out, "%s%.*s=%.*s", i ? "," : "", TEXT_ARGS(value_text(&field->key)),
                      TEXT_ARGS(value_text(&field->val)));
    }
}

static const Field FIELDS[] = {
    {"LIMIT", "name", show_plain},
    {"COUNTER", "key", show_key},
    {"USED", "used", show_amount},
    {"MAX", "max", show_amount},
    {"WINDOW", "window_ms", show_window},
    {"RAISED UNTIL (UTC)", "raised_until", show_time},
    {0},
};

/* `counter` is NULL for a limit that has none. */
static Value row_of(const Value *limit, const Value *counter, Arena *arena) {
    CLEANUP(buffer_deinit) Buffer packed = {0};
    Value key, row, zero = value_of_integer(0);
    Fault fault;
    Group map = group_begin_map(&packed);
    group_value(&map, "name", value_get(limit, "name"));
    if (counter && value_from_json(value_text(value_get(counter, "key")), arena, &key, &fault))
        group_value(&map, "key", &key);
    group_value(&map, "used", counter ? value_get(counter, "used") : &zero);
    group_value(&map, "max", value_get(counter ? counter : limit, "max"));
    group_value(&map, "currency", value_get(counter ? counter : limit, "currency"));
    group_value(&map, "window_ms", value_get(limit, "window_ms"));
    group_value(&map, "raised_until", value_get(counter, "raised_until"));
    group_end(&map);
    value_decode(text_copy(arena, buffer_text(&packed)), arena, &row);
    return row;
}

/* A RowVisitor. A limit comes again on each page that has some of its counters. */
static bool add_limit(void *context, const Value *limit) {
    Found *found = context;
    Text name = value_text(value_get(limit, "name"));
    size_t known = found->names.size / sizeof name, place = 0;
    while (place < known && !text_equal(((const Text *)found->names.data)[place], name))
        place++;
    if (place == known) {
        name = text_copy(found->arena, name);
        buffer_add(&found->names, &name, sizeof name);
        buffer_add(&found->rows, &(Row){place, -1, row_of(limit, NULL, found->arena)}, sizeof(Row));
    }
    const Value *counters = value_get(limit, "counters");
    for (size_t i = 0; i < value_count(counters); i++) {
        const Value *counter = value_at(counters, i);
        double used = value_number(value_get(counter, "used")),
               maximum = value_number(value_get(counter, "max"));
        Row row = {place, maximum ? used / maximum : 1 + used, row_of(limit, counter, found->arena)};
        buffer_add(&found->rows, &row, sizeof row);
    }
    found->counter_count += value_integer(value_get(limit, "counter_count"));
    found->is_recounting |= value_is_true(value_get(limit, "recounting"));
    return true;
}

static int compare_rows(const void *a, const void *b) {
    const Row *first = a, *second = b;
    if (first->limit != second->limit)
        return first->limit < second->limit ? -1 : 1;
    return (first->fullness < second->fullness) - (first->fullness > second->fullness);
}

static void print_found(const Invocation *invocation, Found *found, int64_t top) {
    Row *rows = (Row *)found->rows.data;
    size_t count = found->rows.size / sizeof *rows;
    bool is_search = option_given(invocation, "key") || option_given(invocation, "search");
    int64_t shown_count = 0;
    Listing listing;
    listing_init(&listing, invocation->json ? LISTING_JSON_ARRAY : LISTING_TABLE, FIELDS);
    if (count)
        qsort(rows, count, sizeof *rows, compare_rows);
    for (size_t i = 0, rank = 0; i < count; i++) {
        rank = i && rows[i].limit == rows[i - 1].limit ? rank + 1 : 0;
        bool is_counter = rows[i].fullness >= 0;
        if (is_counter ? (int64_t)rank >= top : rank || is_search)
            continue;
        listing_add(&listing, &rows[i].value);
        shown_count += is_counter;
    }
    listing_finish(&listing, true);
    if (!listing.count && !invocation->json)
        print_error("%s", is_search ? "no counter matches" : "the policy has no limits");
    if (shown_count < found->counter_count)
        print_error("these are the fullest %" PRId64 " of %" PRId64 " counters; --all lists them all",
                    shown_count, found->counter_count);
    if (found->is_recounting)
        print_error("a limit is still being recounted, so its figures are too low");
}

/*
 * Adds --key FIELD=VALUE,... as a map. A value may have commas, so what has no = goes on with the one before.
 */
static bool param_key(Admin *admin) {
    const Invocation *invocation = admin->invocation;
    TextList items = option_list(invocation, "key");
    if (!items.count)
        return true;
    Group key = group_begin_map(group_key(&admin->params, "key"));
    for (size_t i = 0; i < items.count; i++) {
        const char *field = items.items[i].data, *equals = strchr(field, '=');
        if (!equals)
            return false;
        Text value = text_of(equals + 1);
        while (i + 1 < items.count && !strchr(items.items[i + 1].data, '='))
            value = text_format(invocation->arena, "%s,%s", value.data, items.items[++i].data);
        pack_text(group_key(&key, text_copy(invocation->arena, (Text){field, (size_t)(equals - field)}).data),
                  value.size ? value : NO_TEXT);
    }
    group_end(&key);
    return true;
}

static bool begin(Admin *admin, const Invocation *invocation) {
    admin_init(admin, invocation);
    group_string(&admin->params, "name", invocation->operand_count ? invocation->operands[0] : NULL);
    if (!param_key(admin))
        admin->status =
            usage_error(invocation, "--key must be FIELD=VALUE, such as user=acme or args.order=7");
    return !admin->status;
}

static int list(const Invocation *invocation) {
    CLEANUP(admin_deinit) Admin admin;
    if (!begin(&admin, invocation))
        return admin.status;
    bool all = option_given(invocation, "all");
    int64_t top = option_number(invocation, "top", DEFAULT_TOP);
    if (top < 1 || top > MAX_TOP || (all && option_given(invocation, "top")))
        return usage_error(invocation, "give either --all, or --top from 1 to %d", MAX_TOP);
    param_text(&admin, "search", "search");
    group_integer(&admin.params, "top", top);
    group_bool(&admin.params, "all", all);
    Found found = {invocation->arena};
    admin_visit(&admin, "limits", "after", NULL, add_limit, &found);
    if (!admin.status)
        print_found(invocation, &found, all ? INT64_MAX : top);
    buffer_deinit(&found.rows);
    buffer_deinit(&found.names);
    return admin.status;
}

static int change(Admin *admin, const char *method, const char *done) {
    const Invocation *invocation = admin->invocation;
    Arena *arena = invocation->arena;
    param_text(admin, "by", "by");
    param_text(admin, "note", "note");
    const Value *counter = admin_ask(admin, method);
    if (counter && invocation->json)
        print_json(counter);
    if (!counter || invocation->json)
        return admin->status;
    Value row = row_of(counter, counter, arena);
    CLEANUP(buffer_deinit) Buffer line = {0};
    buffer_format(&line, "%s: %s ", done, shown(arena, &row, "name"));
    show_key(&line, &row, "key");
    buffer_format(&line, " has used %s of ", shown(arena, &row, "used"));
    show_amount(&line, &row, "max");
    if (value_get(&row, "raised_until")) {
        buffer_add_text(&line, TEXT(", raised until "));
        show_time(&line, &row, "raised_until");
        buffer_add_text(&line, TEXT(" UTC"));
    }
    print_line("%s", buffer_string(&line));
    return EXIT_DONE;
}

static int adjust(const Invocation *invocation) {
    CLEANUP(admin_deinit) Admin admin;
    if (!begin(&admin, invocation))
        return admin.status;
    if (!option_given(invocation, "add"))
        return usage_error(invocation, "--add is required");
    param_text(&admin, "add", "add");
    param_number(&admin, "ttl_ms", "for");
    return change(&admin, "adjust_limit", "adjusted");
}

static int reset(const Invocation *invocation) {
    CLEANUP(admin_deinit) Admin admin;
    return begin(&admin, invocation) ? change(&admin, "reset_limit", "reset") : admin.status;
}

#define KEY_OPTION                                                                                           \
    {                                                                                                        \
        "key", OPTION_LIST, "FIELD=VALUE",                                                                   \
            "Which counter: user=acme, or args.order=7. No value stands for none"                            \
    }

static const Option LIST_OPTIONS[] = {
    KEY_OPTION,
    {"search", OPTION_TEXT, "TEXT", "Only counters that have this in their key or their limit's name"},
    {"top", OPTION_NUMBER, "COUNT", "How many counters of each limit, fullest first (10)"},
    {"all", OPTION_FLAG, NULL, "Every counter"},
    {0},
};

static const Command LIST_COMMAND = {
    .name = "list",
    .operands = "[LIMIT]",
    .summary = "List the counters, as 'callwarden limits' alone does",
    .max_operands = 1,
    .options = LIST_OPTIONS,
    .shared_options = ADMIN_OPTIONS,
    .run = list,
};

static const Command ADJUST_COMMAND = {
    .name = "adjust",
    .operands = "LIMIT",
    .summary = "Raise the maximum of one counter for a while",
    .min_operands = 1,
    .max_operands = 1,
    .options =
        OPTIONS(KEY_OPTION, {"add", OPTION_TEXT, "NUMBER", "How many more calls, or how much more"},
                {"for", OPTION_DURATION, "DURATION", "How long; by default the limit's window, or for ever"},
                BY_OPTION, NOTE_OPTION),
    .shared_options = ADMIN_OPTIONS,
    .run = adjust,
};

static const Command RESET_COMMAND = {
    .name = "reset",
    .operands = "LIMIT",
    .summary = "Clear one counter, and end its adjustments",
    .min_operands = 1,
    .max_operands = 1,
    .options = OPTIONS(KEY_OPTION, BY_OPTION, NOTE_OPTION),
    .shared_options = ADMIN_OPTIONS,
    .run = reset,
};

const Command LIMITS_COMMAND = {
    .name = "limits",
    .operands = "[LIMIT | COMMAND]",
    .summary = "List, raise or clear the counters of limits",
    .max_operands = 1,
    .options = LIST_OPTIONS,
    .shared_options = ADMIN_OPTIONS,
    .run = list,
    .subcommands = (const Command *const[]){&LIST_COMMAND, &ADJUST_COMMAND, &RESET_COMMAND, NULL},
};
