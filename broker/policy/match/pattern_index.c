/*
 * A name can match a pattern only if it holds the pattern's longest run of plain text. Those runs are kept in
 * a trie, which is walked from each place in the name.
 */
#include "broker/policy/match/pattern_index.h"

enum {
    MAX_RUN = 64,
    WORD_BITS = 64,
    /* Past this the index is no help, and everything is selected. */
    MAX_MARKS = 1 << 18,
};

struct PatternIndexEntry {
    PatternIndexEntry *next;
    size_t number;
};

struct PatternIndexNode {
    PatternIndexNode *child;
    PatternIndexNode *sibling;
    PatternIndexEntry *entries;
    char byte;
};

typedef struct Marks {
    uint64_t *bits;
    size_t made;
} Marks;

static Text longest_run(Text pattern) {
    Text best = {pattern.data, 0};
    for (size_t start = 0, end = 0; end <= pattern.size; end++) {
        if (end < pattern.size && pattern.data[end] != '*')
            continue;
        if (end - start > best.size)
            best = (Text){pattern.data + start, end - start};
        start = end + 1;
    }
    return (Text){best.data, best.size < MAX_RUN ? best.size : MAX_RUN};
}

static PatternIndexNode *find_among(PatternIndexNode *node, char byte) {
    while (node && node->byte != byte)
        node = node->sibling;
    return node;
}

static PatternIndexNode *make_path(PatternIndex *index, Text run, Arena *arena) {
    PatternIndexNode **level = &index->by_first_byte[(uint8_t)ascii_lower(run.data[0])], *node = NULL;
    for (size_t i = 0; i < run.size; i++, level = &node->child) {
        char byte = ascii_lower(run.data[i]);
        if (!(node = find_among(*level, byte))) {
            node = arena_new(arena, sizeof *node);
            *node = (PatternIndexNode){.sibling = *level, .byte = byte};
            *level = node;
        }
    }
    return node;
}

void pattern_index_add(PatternIndex *index, size_t entry, Text pattern, Arena *arena) {
    Text run = longest_run(pattern);
    PatternIndexEntry **list = run.size ? &make_path(index, run, arena)->entries : &index->always;
    if (*list && (*list)->number == entry)
        return;
    PatternIndexEntry *added = arena_new(arena, sizeof *added);
    *added = (PatternIndexEntry){*list, entry};
    *list = added;
    if (entry >= index->entry_count)
        index->entry_count = entry + 1;
}

static void mark(Marks *marks, size_t entry) {
    marks->bits[entry / WORD_BITS] |= UINT64_C(1) << entry % WORD_BITS;
    marks->made++;
}

static void mark_list(Marks *marks, const PatternIndexEntry *entry) {
    for (; entry; entry = entry->next)
        mark(marks, entry->number);
}

static void mark_runs_at(const PatternIndex *index, const char *at, const char *end, Marks *marks) {
    const PatternIndexNode *node = index->by_first_byte[(uint8_t)ascii_lower(*at)];
    for (; node; node = ++at < end ? find_among(node->child, ascii_lower(*at)) : NULL)
        mark_list(marks, node->entries);
}

static Selection list_marked(const PatternIndex *index, const Marks *marks, Arena *arena) {
    size_t most = marks->made < index->entry_count ? marks->made : index->entry_count, count = 0;
    uint32_t *entries = arena_new(arena, most * sizeof *entries);
    for (size_t base = 0; base < index->entry_count && count < most; base += WORD_BITS)
        for (uint64_t bits = marks->bits[base / WORD_BITS]; bits; bits &= bits - 1)
            entries[count++] = (uint32_t)(base + (size_t)__builtin_ctzll(bits));
    return (Selection){entries, count};
}

Selection pattern_index_select(const PatternIndex *index, Text name, Arena *arena) {
    if (!index->entry_count)
        return (Selection){0};
    Marks marks = {arena_new(arena, (index->entry_count / WORD_BITS + 1) * sizeof *marks.bits), 0};
    mark_list(&marks, index->always);
    for (size_t i = 0; i < name.size && marks.made <= MAX_MARKS; i++)
        mark_runs_at(index, name.data + i, name.data + name.size, &marks);
    for (size_t i = 0; marks.made > MAX_MARKS && i < index->entry_count; i++)
        mark(&marks, i);
    return list_marked(index, &marks, arena);
}

Selection pattern_index_select_either(const PatternIndex *index, Text name, Text other, Arena *arena) {
    Selection first = pattern_index_select(index, name, arena);
    if (!other.data)
        return first;
    Selection second = pattern_index_select(index, other, arena);
    uint32_t *merged = arena_new(arena, (first.count + second.count) * sizeof *merged);
    size_t count = 0;
    for (size_t i = 0, j = 0; i < first.count || j < second.count; count++) {
        uint32_t left = i < first.count ? first.entries[i] : UINT32_MAX;
        uint32_t right = j < second.count ? second.entries[j] : UINT32_MAX;
        merged[count] = left < right ? left : right;
        i += left <= right;
        j += right <= left;
    }
    return (Selection){merged, count};
}
