#include "broker/ledger/parts.h"

#include "broker/audit/details.h"
#include "broker/policy/shell/examined.h"
#include "proto/wire/json.h"

/* These bounds keep the parts small enough to share a row's details with the rest. */
enum {
    MAX_PARTS = 20,
    MAX_TEXT_BYTES = 200,
    MAX_MASKED_BYTES = 64 << 10,
};

typedef struct Lister {
    const Ruling *ruling;
    const MaskRules *rules;
    Arena *arena;
    Buffer masked_args; /* as JSON, if anything in them is masked */
    Value *items;
    uint32_t count;
} Lister;

/*
 * A secret may be known only by what stands around it, so a text is shown only if the masked call has it too.
 */
static Text safe_text(const Lister *lister, Text text) {
    if (text.size && arguments_are_masked(&lister->ruling->args)) {
        CLEANUP(buffer_deinit) Buffer json = {0};
        if (text.size > MAX_MASKED_BYTES)
            return TEXT(MASK);
        text = mask_text(lister->rules, text, NULL, lister->arena);
        text_to_json(&json, text);
        Text args = buffer_text(&lister->masked_args);
        if (!memmem(args.data, args.size, json.data + 1, json.size - 2))
            return TEXT(MASK);
    }
    if (text.size <= MAX_TEXT_BYTES)
        return text;
    return text_format(lister->arena, "%.*s…", TEXT_ARGS(text_cut(text, MAX_TEXT_BYTES)));
}

static const Decider *decider_of(const Ruling *ruling, const Finding *finding) {
    return &ruling->plan.candidates.items[finding->candidate].decider;
}

static void add(Lister *lister, const Details *members) {
    size_t size = members->count * sizeof *members->members;
    lister->items[lister->count++] =
        (Value){.type = MSGPACK_OBJECT_MAP,
                .via.map = {members->count, memcpy(arena_new(lister->arena, size), members->members, size)}};
}

static const char *doubt_of(const Examined *examined, const CommandPart *part) {
    for (size_t i = 0; !part->doubt && i < examined->reach.count; i++)
        if (&examined->effects.parts[examined->reach.items[i].part] == part &&
            !examined->reach.items[i].written.data)
            return "it cannot be told beforehand which files it uses";
    return part->doubt;
}

static void add_part(Lister *lister, const Examined *examined, const CommandPart *part) {
    const Ruling *ruling = lister->ruling;
    const Verdict *verdict = &ruling->verdict;
    Text *rules = arena_new(lister->arena, verdict->finding_count * sizeof *rules), file = NO_TEXT;
    size_t count = 0;
    for (const Finding *finding = verdict->findings; finding < verdict->findings + verdict->finding_count;
         finding++) {
        if (finding->fires && decider_of(ruling, finding)->part == part) {
            rules[count++] = finding->clause->name;
            file = text_or(file, decider_of(ruling, finding)->file);
        }
    }
    Details members = {0};
    details_add_text(&members, "command", safe_text(lister, part->source));
    details_add_texts(&members, "rules", (TextList){rules, count}, lister->arena);
    /* A glob or a brace can cut a path in the middle of a character. */
    details_add_text(&members, "file", file.data && text_is_utf8(file) ? safe_text(lister, file) : NO_TEXT);
    details_add_text(&members, "unclear", text_of(doubt_of(examined, part)));
    add(lister, &members);
}

static bool has_decided(const Ruling *ruling, const CommandPart *part) {
    for (size_t i = 0; i < ruling->verdict.finding_count; i++)
        if (ruling->verdict.findings[i].fires &&
            decider_of(ruling, &ruling->verdict.findings[i])->part == part)
            return true;
    return false;
}

const Value *ruling_parts(const Ruling *ruling, const MaskRules *rules, Arena *arena) {
    if (!ruling->plan.candidates.examined)
        return NULL;
    Lister lister = {ruling, rules, arena, .items = arena_new(arena, (MAX_PARTS + 1) * sizeof(Value))};
    if (arguments_are_masked(&ruling->args) && ruling->args.redacted.value)
        value_to_json_within(&lister.masked_args, ruling->args.redacted.value, 2 * MAX_MASKED_BYTES);
    int64_t left_out = 0;
    for (const Examined *examined = ruling->plan.candidates.examined; examined; examined = examined->next) {
        for (size_t i = 0; i < examined->effects.part_count; i++) {
            const CommandPart *part = &examined->effects.parts[i];
            /* The last places are kept for the parts that decided. */
            if (lister.count < MAX_PARTS - 5 || (lister.count < MAX_PARTS && has_decided(ruling, part)))
                add_part(&lister, examined, part);
            else
                left_out++;
        }
    }
    buffer_deinit(&lister.masked_args);
    Details rest = {0};
    details_add_number(&rest, "left_out", left_out);
    if (left_out)
        add(&lister, &rest);
    Value list = {.type = MSGPACK_OBJECT_ARRAY, .via.array = {lister.count, lister.items}};
    return memcpy(arena_new(arena, sizeof list), &list, sizeof list);
}
