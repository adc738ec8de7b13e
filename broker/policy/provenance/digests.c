#include "broker/policy/provenance/digests.h"

#include "broker/policy/provenance/tokens.h"
#include "proto/wire/json.h"

#include <assert.h>
#include <sodium.h>
#include <stdlib.h>

enum {
    SHORT_WORD = 256,
    /* Opening JSON takes this many times as long as reading the same bytes. */
    JSON_COST = 3,
    /* Starting to parse, or writing a fraction out, takes as long as reading this many. */
    START_COST = 100,
    /* These are sorted too. */
    MAX_ARGUMENT_PARTS = 50000,
};

static_assert(DIGEST_KEY_SIZE == crypto_shorthash_KEYBYTES, "digests are SipHash");

/* Capitals of two bytes in UTF-8 whose small letter has two as well: Latin, Greek and Cyrillic. */
static const struct {
    uint16_t first, last, step, to_small;
} CAPITALS[] = {
    {0x0c0, 0x0d6, 1, 32}, {0x0d8, 0x0de, 1, 32}, {0x100, 0x12e, 2, 1}, {0x132, 0x136, 2, 1},
    {0x139, 0x147, 2, 1},  {0x14a, 0x176, 2, 1},  {0x179, 0x17d, 2, 1}, {0x391, 0x3ab, 1, 32},
    {0x400, 0x40f, 1, 80}, {0x410, 0x42f, 1, 32},
};

static unsigned small_letter(unsigned code) {
    for (size_t i = 0; i < COUNT_OF(CAPITALS) && code >= CAPITALS[i].first; i++)
        if (code <= CAPITALS[i].last && (code - CAPITALS[i].first) % CAPITALS[i].step == 0)
            return code + CAPITALS[i].to_small;
    return code;
}

static void fold(char *out, Text word) {
    for (size_t i = 0; i < word.size; i++) {
        uint8_t lead = (uint8_t)word.data[i];
        out[i] = ascii_lower(word.data[i]);
        if (lead < 0xc0 || lead >= 0xe0 || i + 1 == word.size)
            continue;
        unsigned code = small_letter((lead & 0x1fU) << 6 | ((uint8_t)word.data[i + 1] & 0x3fU));
        out[i] = (char)(0xc0 | code >> 6);
        out[++i] = (char)(0x80 | (code & 0x3f));
    }
}

Digest digest_of_field(const DigestKey *key, Text name) {
    Digest digest;
    crypto_shorthash((uint8_t *)&digest, (const uint8_t *)name.data, name.size, key->bytes);
    return (le64toh(digest) | FIRST_DIGEST) & ~AFTER_SPACE;
}

/* It ignores case. */
static Digest digest_of_word(const DigestKey *key, Text word) {
    char room[SHORT_WORD];
    CLEANUP(memory_release) char *more = word.size > SHORT_WORD ? memory_new(word.size) : NULL;
    char *folded = more ? more : room;
    fold(folded, word);
    return digest_of_field(key, (Text){folded, word.size});
}

static void add(Buffer *row, Digest digest) {
    digest = htole64(digest);
    buffer_add(row, &digest, sizeof digest);
}

static void add_token(Buffer *row, const DigestKey *key, const Token *token) {
    add(row, digest_of_word(key, token->text) | (token->after_space ? AFTER_SPACE : 0));
}

/* False if the row would pass that many digests. */
static bool add_parts(Buffer *row, const DigestKey *key, Text token, size_t most) {
    Text part;
    for (Tokenizer tokenizer = {token}; tokenizer_next_part(&tokenizer, &part);) {
        if (digests_count(buffer_text(row)) >= most)
            return false;
        add(row, digest_of_word(key, part));
    }
    return true;
}

void digests_of_phrase(Buffer *tokens, Buffer *parts, const DigestKey *key, Text phrase) {
    Token token;
    for (Tokenizer tokenizer = {phrase}; tokenizer_next(&tokenizer, &token);) {
        add_token(tokens, key, &token);
        add_parts(parts, key, token.text, SIZE_MAX);
    }
}

typedef struct Reader {
    Buffer *row;
    const DigestKey *key;
    bool wants_parts; /* and not tokens and fields */
    size_t bytes_left;
    bool is_cut;
} Reader;

static bool has_room(Reader *reader) {
    reader->is_cut |= digests_count(buffer_text(reader->row)) >=
                      (reader->wants_parts ? MAX_ARGUMENT_PARTS : MAX_OBSERVED_DIGESTS);
    return !reader->is_cut;
}

static bool spend(Reader *reader, size_t bytes) {
    reader->is_cut |= bytes > reader->bytes_left;
    reader->bytes_left -= reader->is_cut ? 0 : bytes;
    return !reader->is_cut;
}

static void read_text(Reader *reader, Text text) {
    /* It is cut at a space, since the start of a word must not pass for a word. */
    bool fits = text.size <= reader->bytes_left;
    const char *space = fits ? NULL : memrchr(text.data, ' ', reader->bytes_left);
    Tokenizer tokenizer = {fits ? text : (Text){text.data, space ? (size_t)(space - text.data) : 0}};
    reader->bytes_left -= tokenizer.text.size;
    for (Token token; tokenizer_next(&tokenizer, &token) && has_room(reader);) {
        if (!reader->wants_parts)
            add_token(reader->row, reader->key, &token);
        else if (!add_parts(reader->row, reader->key, token.whole, MAX_ARGUMENT_PARTS))
            reader->is_cut = true;
    }
    if (!reader->wants_parts)
        add(reader->row, END_OF_TEXT);
    reader->is_cut |= !fits;
}

static void read_value(Reader *reader, const Value *value, size_t depth);

/* Many tools give their result as JSON in a string. Opened, it has fields, and no escapes. */
static bool read_as_json(Reader *reader, Text text, size_t depth) {
    Token first;
    size_t cost = START_COST + JSON_COST * text.size;
    if (cost > reader->bytes_left / 2 || !tokenizer_next(&(Tokenizer){text_cut(text, SHORT_WORD)}, &first) ||
        !(text_is(first.text, "{") || text_is(first.text, "[")))
        return false;
    spend(reader, cost);
    CLEANUP(arena_deinit) Arena arena;
    arena_init(&arena);
    Value value;
    Fault fault;
    if (!value_from_json(text, &arena, &value, &fault))
        return false;
    read_value(reader, &value, depth + 1);
    return true;
}

static bool is_one_link(Text text) {
    Token token;
    return text.size <= SHORT_WORD && tokenizer_next(&(Tokenizer){text}, &token) &&
           token.kind == TOKEN_LINK && token.whole.size == text.size;
}

/* A field's name is not something that the source said, unless the map is keyed by address. */
static void read_member(Reader *reader, const msgpack_object_kv *member, size_t depth) {
    Text name = value_text(&member->key);
    if (reader->wants_parts || is_one_link(name))
        read_text(reader, name);
    else
        spend(reader, name.size);
    if (reader->wants_parts || reader->is_cut) {
        read_value(reader, &member->val, depth + 1);
        return;
    }
    add(reader->row, ENTER_FIELD);
    add(reader->row, digest_of_field(reader->key, name));
    read_value(reader, &member->val, depth + 1);
    add(reader->row, LEAVE_FIELD);
}

static void read_value(Reader *reader, const Value *value, size_t depth) {
    reader->is_cut |= depth >= MAX_OBSERVED_DEPTH;
    if (!value || reader->is_cut)
        return;
    if (value->type == MSGPACK_OBJECT_STR && !read_as_json(reader, value_text(value), depth)) {
        read_text(reader, value_text(value));
    } else if (value_is_number(value) &&
               spend(reader, value->type == MSGPACK_OBJECT_FLOAT64 ? START_COST : 0)) {
        CLEANUP(buffer_deinit) Buffer digits = {0};
        value_to_json(&digits, value);
        read_text(reader, buffer_text(&digits));
    }
    for (size_t i = 0; i < value_count(value) && has_room(reader); i++)
        read_value(reader, value_at(value, i), depth + 1);
    for (size_t i = 0; value->type == MSGPACK_OBJECT_MAP && i < value->via.map.size && has_room(reader); i++)
        read_member(reader, &value->via.map.ptr[i], depth);
}

bool digests_of_value(Buffer *row, const DigestKey *key, const Value *value) {
    Reader reader = {row, key, .bytes_left = MAX_OBSERVED_BYTES};
    read_value(&reader, value, 0);
    return !reader.is_cut;
}

static int compare_digests(const void *a, const void *b) {
    Digest first = digests_at((Text){a, sizeof first}, 0), second = digests_at((Text){b, sizeof second}, 0);
    return (first > second) - (first < second);
}

bool digests_of_arguments(Buffer *row, const DigestKey *key, const Value *args) {
    Reader reader = {row, key, .wants_parts = true, .bytes_left = MAX_OBSERVED_BYTES};
    read_value(&reader, args, 0);
    size_t count = digests_count(buffer_text(row)), kept = 0;
    Digest *items = (Digest *)row->data;
    if (count)
        qsort(items, count, sizeof *items, compare_digests);
    for (size_t i = 0; i < count; i++)
        if (!kept || items[i] != items[kept - 1])
            items[kept++] = items[i];
    row->size = kept * sizeof *items;
    return !reader.is_cut;
}

bool digests_have(Text row, Digest digest) {
    digest = htole64(digest);
    return row.size && bsearch(&digest, row.data, digests_count(row), sizeof digest, compare_digests);
}
