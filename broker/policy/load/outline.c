#include "broker/policy/load/load.h"

#include <endian.h>
#include <sodium.h>
#include <stdlib.h>

/* Limits keep their hashes in the store, so these must be the same on every machine. */
static uint64_t hash_text(uint64_t seed, Text text) {
    uint64_t key[crypto_shorthash_KEYBYTES / sizeof seed] = {htole64(seed)}, hash;
    crypto_shorthash((uint8_t *)&hash, (const uint8_t *)text_or(text, TEXT("")).data, text.size,
                     (const uint8_t *)key);
    return le64toh(hash);
}

uint64_t node_hash(const Node *node) {
    if (!node)
        return 0;
    if (node->kind == NODE_LIST && node->count == 1)
        return node_hash(node->items);
    if (node->kind != NODE_LIST && node->kind != NODE_MAP)
        return hash_text(node->kind, node->text);
    uint64_t hash = node->kind;
    for (size_t i = 0; i < node->count; i++)
        hash = node->kind == NODE_MAP ? hash + hash_text(node_hash(&node->items[i]), node->items[i].key)
                                      : hash_text(hash + node_hash(&node->items[i]), NO_TEXT);
    return hash;
}

static int compare_parts(const void *a, const void *b) {
    const Part *first = a, *second = b;
    int order = text_compare(first->key, second->key);
    return order ? order : text_compare(text_or(first->name, TEXT("")), text_or(second->name, TEXT("")));
}

static void add_part(Buffer *parts, Text key, Text name, const Node *node, Arena *arena) {
    Part part = {key, text_copy(arena, name), node->line, node_hash(node)};
    buffer_add(parts, &part, sizeof part);
}

Outline load_outline(Document *document) {
    Arena *arena = document->results;
    CLEANUP(buffer_deinit) Buffer parts = {0};
    for (size_t i = 0; i < document->root.count; i++) {
        const Node *section = &document->root.items[i];
        Text key = text_copy(arena, section->key);
        bool has_clauses = text_is(key, "rules") || text_is(key, "limits");
        bool has_entries = has_clauses || text_is(key, "agents") || text_is(key, "tools");
        for (size_t j = 0; has_entries && j < section->count; j++) {
            const Node *entry = &section->items[j];
            add_part(&parts, key, has_clauses ? node_get(entry, "name")->text : entry->key, entry, arena);
        }
        /* An `agents` with no entries refuses every call. */
        if (!has_entries || (!section->count && text_is(key, "agents")))
            add_part(&parts, key, NO_TEXT, section, arena);
    }
    Part *sorted = memcpy(arena_new(arena, parts.size), buffer_text(&parts).data, parts.size);
    qsort(sorted, parts.size / sizeof *sorted, sizeof *sorted, compare_parts);
    return (Outline){sorted, parts.size / sizeof *sorted};
}

static Difference difference(const char *change, Part part, Arena *arena) {
    part.key = text_copy(arena, part.key);
    part.name = text_copy(arena, part.name);
    return (Difference){change, part};
}

Differences outline_compare(Outline old, Outline new, Arena *arena) {
    Difference *items = arena_new(arena, (old.count + new.count) * sizeof *items);
    size_t count = 0;
    for (size_t i = 0, j = 0; i < old.count || j < new.count;) {
        int order = i == old.count ? 1 : j == new.count ? -1 : compare_parts(&old.parts[i], &new.parts[j]);
        if (order < 0)
            items[count++] = difference("removed", old.parts[i], arena);
        else if (order > 0 || old.parts[i].hash != new.parts[j].hash)
            items[count++] = difference(order ? "added" : "changed", new.parts[j], arena);
        i += order <= 0;
        j += order >= 0;
    }
    return (Differences){items, count};
}
