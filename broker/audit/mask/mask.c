/* Walks a value, and copies only the maps and lists that lead to a secret. */
#include "broker/audit/mask/scan.h"

#include "proto/wire/json.h"
#include "proto/wire/limits.h"

enum {
    /* Enough for the largest approval if its words are long, or 2 MiB of dense JSON in a string. */
    WORK_ON_MASKING = 12 << 20,
    /* Of a value that no approval could hold, only the start is ever stored. */
    WORK_ON_A_START = 1 << 20,
};

static const Value MASKED = {.type = MSGPACK_OBJECT_STR, .via.str = {sizeof MASK - 1, MASK}};

static const Value *walk(Masker *masker, const Value *value, NameKind kind);

bool text_has_mask(Text text) {
    return text_has(text, TEXT(MASK));
}

static void *copy_of(const void *memory, size_t size, Arena *arena) {
    return memcpy(arena_new(arena, size), memory, size);
}

static void note_all(Masker *masker, const Value *value) {
    if (value_is_number(value)) {
        CLEANUP(buffer_deinit) Buffer digits = {0};
        value_to_json(&digits, value);
        masker_note_secret(masker, buffer_text(&digits));
    } else if (value_is(value, MSGPACK_OBJECT_MAP) && value->via.map.size) {
        for (size_t i = 0; i < value->via.map.size; i++)
            note_all(masker, &value->via.map.ptr[i].val);
    } else if (value_count(value)) {
        for (size_t i = 0; i < value_count(value); i++)
            note_all(masker, value_at(value, i));
    } else {
        masker_note_secret(masker, value_text(value));
    }
}

static const Value *hide_whole(Masker *masker, const Value *value) {
    if (text_equal(value_text(value), TEXT(MASK)))
        return value;
    note_all(masker, value);
    return &MASKED;
}

static const Value *finish_string(TextScan *scan, size_t at, const Value *value) {
    scan_rest(scan, at);
    Text masked = scan_result(scan);
    Value result = value_of_text(masked);
    return masked.data == scan->text.data ? value : copy_of(&result, sizeof result, scan->masker->arena);
}

static const Value *walk_string(Masker *masker, const Value *value, NameKind kind) {
    TextScan scan = {masker, value_text(value), .is_secret = kind > NAME_DOUBTFUL};
    return finish_string(&scan, name_hides(kind) ? scan_whole_value(&scan, 0, kind) : 0, value);
}

/* A list may be an argument vector, so what one item says of its program holds for the next. */
typedef struct ListScan {
    const Value *list;
    NameKind kind;
    bool is_nested; /* in another list */
    bool is_wrapped;
    const SecretOption *program;
} ListScan;

static const Value *walk_list(Masker *masker, ListScan scan);

/* In ["delete", "secret"] and ["password", "email"], no item is a value. */
static bool is_pair(const ListScan *scan, Text name, size_t index) {
    size_t count = value_count(scan->list);
    return index % 2 && count % 2 == 0 && scan->kind == NAME_ORDINARY &&
           ((count == 2 && scan->is_nested) || is_upper(name.data[0]) || memchr(name.data, '-', name.size));
}

/* In ["sudo", "-p", "--password", "wipe"], the third item is only the argument of the second. */
static bool is_option_with_value(const ListScan *scan, size_t index) {
    Text before = value_text(value_at(scan->list, index - 2));
    return !scan->is_wrapped || !word_is_option(before) || before.data[1] == '-';
}

/* What an item's place says of it: after an option, or as the second of a pair. */
static NameKind kind_of_item(Masker *masker, const ListScan *scan, size_t index) {
    const Value *list = scan->list;
    Text name = value_text(value_at(list, index - 1));
    if (name.size < 2 || skip_while(name, 0, is_word_char) < name.size ||
        word_is_option(value_text(value_at(list, index))))
        return NAME_ORDINARY;
    NameKind kind = name_kind(masker->rules, name, &masker->work);
    if (!name_hides(kind) || text_starts_with(name, TEXT("--no-")))
        return NAME_ORDINARY;
    bool is_set = text_is(value_text(value_at(list, index - 2)), "set");
    if (name.data[0] == '-' ? !is_option_with_value(scan, index) : !is_set && !is_pair(scan, name, index))
        return NAME_DOUBTFUL;
    /* The model orders the items, so not even the policy's names hide one unread. */
    return kind == NAME_REDACTED ? NAME_SECRET : kind;
}

/* In a vector, all the rest of the item `--password=two words` is the value. */
static size_t scan_joined_option(TextScan *scan) {
    Text text = scan->text, name = {text.data, skip_while(text, 0, is_word_char)};
    if (!text_starts_with(name, TEXT("--")) || char_at(text, name.size) != '=')
        return 0;
    NameKind kind = name_kind(scan->masker->rules, name, &scan->masker->work);
    return kind > NAME_DOUBTFUL ? scan_whole_value(scan, name.size + 1, kind) : 0;
}

static const Value *walk_item(Masker *masker, ListScan *outer, size_t index) {
    const Value *item = value_at(outer->list, index);
    if (!masker->work.left)
        return hide_whole(masker, item);
    if (outer->kind != NAME_ORDINARY && outer->kind != NAME_DESCRIPTIVE)
        return walk(masker, item, outer->kind);
    NameKind kind = kind_of_item(masker, outer, index);
    if (value_is(item, MSGPACK_OBJECT_ARRAY))
        return walk_list(masker, (ListScan){item, kind, .is_nested = true});
    if (!value_is(item, MSGPACK_OBJECT_STR))
        return walk(masker, item, kind);
    TextScan scan = {masker, value_text(item), kind > NAME_DOUBTFUL, outer->program, outer->is_wrapped};
    size_t at = name_hides(kind) ? scan_whole_value(&scan, 0, kind)
                                 : scan_option_argument(&scan, value_text(value_at(outer->list, index - 1)));
    item = finish_string(&scan, at || !index ? at : scan_joined_option(&scan), item);
    outer->program = scan.program;
    outer->is_wrapped |= scan.is_wrapped;
    return item;
}

static const Value *walk_list(Masker *masker, ListScan scan) {
    const Value *list = scan.list;
    const msgpack_object_array *items = &list->via.array;
    Value *copy = NULL;
    /* A command may be given as a list under any name. */
    for (size_t i = 0; i < items->size && name_hides(scan.kind); i++)
        if (i ? word_is_option(value_text(&items->ptr[i])) : word_is_command(value_text(items->ptr)))
            scan.kind = NAME_DESCRIPTIVE;
    for (size_t i = 0; i < items->size; i++) {
        const Value *item = walk_item(masker, &scan, i);
        if (item == &items->ptr[i])
            continue;
        if (!copy) {
            copy = copy_of(list, sizeof *list, masker->arena);
            copy->via.array.ptr = copy_of(items->ptr, items->size * sizeof *items->ptr, masker->arena);
        }
        copy->via.array.ptr[i] = *item;
    }
    return copy ? copy : list;
}

/* What the `name` of {name: "Authorization", value: "..."} says. */
static NameKind kind_in_pair(Masker *masker, const msgpack_object_map *members) {
    NameKind kind = NAME_ORDINARY;
    masker_spend(masker, 4 * (size_t)members->size);
    for (size_t i = 0; i < members->size && !name_hides(kind) && masker->work.left; i++)
        if (name_holds_a_name(value_text(&members->ptr[i].key)))
            kind = name_kind(masker->rules, value_text(&members->ptr[i].val), &masker->work);
    /* The model chooses that name, so not even the policy's hide a value unread. */
    return !name_hides(kind) ? NAME_ORDINARY : kind == NAME_REDACTED ? NAME_SECRET : kind;
}

static NameKind kind_of_member(Masker *masker, const msgpack_object_map *members, size_t index,
                               NameKind outer) {
    Text key = value_text(&members->ptr[index].key);
    NameKind kind = name_kind(masker->rules, key, &masker->work);
    /* A number there is more likely an amount. */
    if (kind == NAME_ORDINARY && name_holds_a_value(key) && !value_is_number(&members->ptr[index].val))
        kind = kind_in_pair(masker, members);
    if (outer == NAME_COOKIE && kind == NAME_DESCRIPTIVE &&
        IS_ONE_OF(key, "session_id", "sessionid", "session-id"))
        return NAME_SECRET;
    if (outer > NAME_DOUBTFUL && (kind == NAME_ORDINARY || kind == NAME_DOUBTFUL))
        return NAME_SECRET;
    /* The `number` of a `card`. Alone, `key` mostly names a record or a file. */
    if (outer == NAME_DOUBTFUL && kind == NAME_ORDINARY)
        return text_is(key, "number") ? NAME_SECRET : NAME_ORDINARY;
    return kind == NAME_DOUBTFUL && text_equal_folded(key, TEXT("key")) ? NAME_ORDINARY : kind;
}

/* Masked keys could be alike, and a reader would then show one member for several. */
static void number_masked_keys(msgpack_object_map *members, Arena *arena) {
    for (size_t i = 0; i < members->size; i++) {
        Text key = value_text(&members->ptr[i].key);
        if (!text_has_mask(key))
            continue;
        CLEANUP(buffer_deinit) Buffer numbered = {0};
        buffer_add_text(&numbered, key);
        buffer_format(&numbered, " (%zu)", i + 1);
        members->ptr[i].key = value_of_text(text_copy(arena, buffer_text(&numbered)));
    }
}

/* {command: "mysql", args: [...]} is one argument vector. */
static const Value *walk_member(Masker *masker, const Value *map, size_t index, NameKind kind) {
    const msgpack_object_kv *member = &map->via.map.ptr[index];
    if (kind != NAME_DESCRIPTIVE || !value_is(&member->val, MSGPACK_OBJECT_ARRAY) ||
        !text_is(value_text(&member->key), "args"))
        return walk(masker, &member->val, kind);
    Text command = value_text(value_get(map, "command"));
    TextScan scan = {masker};
    size_t name = command.size;
    while (name && command.data[name - 1] != '/')
        name--;
    if (name < command.size)
        scan_note_program(&scan, text_between(command, name, command.size));
    return walk_list(masker,
                     (ListScan){&member->val, kind, .is_wrapped = scan.is_wrapped, .program = scan.program});
}

static const Value *walk_map(Masker *masker, const Value *map, NameKind kind) {
    const msgpack_object_map *members = &map->via.map;
    Value *copy = NULL;
    bool has_masked_key = false;
    for (size_t i = 0; i < members->size; i++) {
        const msgpack_object_kv *member = &members->ptr[i];
        bool may_hold_secret = value_text(&member->key).size >= strlen("ghp_12345678") && masker->work.left;
        const Value *key = may_hold_secret ? walk_string(masker, &member->key, NAME_ORDINARY) : &member->key;
        const Value *value = walk_member(
            masker, map, i, masker->work.left ? kind_of_member(masker, members, i, kind) : NAME_REDACTED);
        if (key == &member->key && value == &member->val)
            continue;
        if (!copy) {
            copy = copy_of(map, sizeof *map, masker->arena);
            copy->via.map.ptr = copy_of(members->ptr, members->size * sizeof *member, masker->arena);
        }
        copy->via.map.ptr[i] = (msgpack_object_kv){*key, *value};
        has_masked_key |= key != &member->key;
    }
    if (has_masked_key)
        number_masked_keys(&copy->via.map, masker->arena);
    return copy ? copy : map;
}

static const Value *walk(Masker *masker, const Value *value, NameKind kind) {
    if (kind == NAME_REDACTED)
        return hide_whole(masker, value);
    switch (value->type) {
    case MSGPACK_OBJECT_MAP:
        return walk_map(masker, value, kind);
    case MSGPACK_OBJECT_ARRAY:
        return walk_list(masker, (ListScan){value, kind});
    case MSGPACK_OBJECT_STR:
        return kind == NAME_REVEALED ? value : walk_string(masker, value, kind);
    case MSGPACK_OBJECT_POSITIVE_INTEGER:
        return kind > NAME_DOUBTFUL ? hide_whole(masker, value) : value;
    default:
        return value;
    }
}

static size_t text_size(const Value *value) {
    size_t size = value_text(value).size;
    for (size_t i = 0; value->type == MSGPACK_OBJECT_ARRAY && i < value->via.array.size; i++)
        size += text_size(&value->via.array.ptr[i]);
    for (size_t i = 0; value->type == MSGPACK_OBJECT_MAP && i < value->via.map.size; i++)
        size += text_size(&value->via.map.ptr[i].key) + text_size(&value->via.map.ptr[i].val);
    return size;
}

const Value *mask_value(const MaskRules *rules, const Value *value, Secrets *secrets, Arena *arena) {
    if (!value)
        return NULL;
    Masker masker = {
        rules, arena, {text_size(value) > MAX_APPROVAL_JSON_BYTES ? WORK_ON_A_START : WORK_ON_MASKING}};
    const Value *masked = walk(&masker, value, NAME_ORDINARY);
    if (secrets && masked != value) {
        buffer_add_text(&masker.secrets, secrets->joined);
        secrets->joined = text_copy(arena, buffer_text(&masker.secrets));
        secrets->too_many |= masker.too_many;
        secrets->gave_up |= !masker.work.left;
    }
    buffer_deinit(&masker.secrets);
    return masked;
}

Text mask_text(const MaskRules *rules, Text text, Secrets *secrets, Arena *arena) {
    Value value = value_of_text(text);
    return value_text(mask_value(rules, &value, secrets, arena));
}
