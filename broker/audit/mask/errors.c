/*
 * An error may hold a secret in JSON, in a URL, in a shell's quotes, or cut short. All of these change only
 * its punctuation or its length. So secret and error are both reduced to their letters and digits, with
 * escapes decoded, and every run of a few letters that they share is masked, together with the punctuation in
 * it.
 */
#include "broker/audit/mask/errors.h"

#include "broker/audit/mask/words.h"
#include "proto/base/buffer.h"
#include "proto/wire/limits.h"

#include <stdlib.h>

enum {
    RUN = 6,
    /* A secret that was cut even shorter counts where the error shows that it was cut. */
    SHORTEST_CUT = 3,
    /* More than a row can keep. */
    MAX_ERROR_BYTES = MAX_AUDIT_JSON_BYTES + 1024,
};

/* One byte of the decoded text, and where it was written. */
typedef struct Unit {
    uint8_t byte;
    uint32_t start, end;
} Unit;

static bool read_hex(Text text, size_t at, size_t digits, unsigned *number) {
    *number = 0;
    for (size_t i = 0; i < digits; i++) {
        char c = ascii_lower(char_at(text, at + i));
        if (!is_digit(c) && (c < 'a' || c > 'f'))
            return false;
        *number = *number * 16 + (unsigned)(is_digit(c) ? c - '0' : c - 'a' + 10);
    }
    return true;
}

static bool is_backslash(char c) {
    return c == '\\';
}

/* The end of the character at that position. `code` is a byte, unless `is_wide` gets set. */
static size_t decode(Text text, size_t at, unsigned *code, bool *is_wide) {
    char c = text.data[at];
    size_t next = at + 1;
    if (c == '\\') {
        next = skip_while(text, at, is_backslash);
        if ((*is_wide = char_at(text, next) == 'u' && read_hex(text, next + 1, 4, code)))
            return next + 5;
        if (char_at(text, next) == 'x' && read_hex(text, next + 1, 2, code))
            return next + 3;
        next += is_in(char_at(text, next), "nrt");
    } else if (c == '%') {
        while (text_has_at(text, next, TEXT("25")) && read_hex(text, next + 2, 2, code))
            next += 2;
        if (read_hex(text, next, 2, code))
            return next + 2;
    } else if (c == '&') {
        size_t end = skip_while(text, next + (char_at(text, next) == '#'), is_alphanumeric);
        Text name = text_between(text, next, end);
        if (char_at(text, end) == ';' &&
            (char_at(name, 0) == '#' || IS_ONE_OF(name, "amp", "apos", "gt", "lt", "quot")))
            next = end + 1;
    }
    *code = (uint8_t)c;
    return next;
}

static bool is_significant(unsigned byte) {
    return byte >= 0x80 || is_alphanumeric((char)byte);
}

/* The letters and digits, in lower case and UTF-8. There are never more than the text has bytes. */
static size_t reduce(Text text, Unit *units) {
    size_t count = 0;
    for (size_t at = 0, end; at < text.size; at = end) {
        unsigned code;
        bool is_wide = false;
        end = decode(text, at, &code, &is_wide);
        unsigned more = !is_wide || code < 0x80 ? 0 : code < 0x800 ? 1 : 2;
        unsigned lead = more ? (0xff80U >> more | code >> 6 * more) : (uint8_t)ascii_lower((char)code);
        if (is_significant(code))
            units[count++] = (Unit){(uint8_t)lead, (uint32_t)at, (uint32_t)end};
        while (more--)
            units[count++] = (Unit){(uint8_t)(0x80 | (code >> 6 * more & 0x3f)), (uint32_t)at, (uint32_t)end};
    }
    return count;
}

/* What is looked for: runs of units, each packed into a number. */
typedef struct Wanted {
    Buffer runs;
    bool is_edge[256]; /* punctuation that a secret starts or ends with */
} Wanted;

static uint64_t pack_run(const Unit *units, size_t count, bool is_cut) {
    uint64_t run = is_cut;
    for (size_t i = 0; i < count; i++)
        run = run << 8 | units[i].byte;
    return run;
}

static int compare_runs(const void *a, const void *b) {
    uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
    return (left > right) - (left < right);
}

static void want(Wanted *wanted, const Unit *units, size_t count, bool is_cut) {
    buffer_add(&wanted->runs, &(uint64_t){pack_run(units, count, is_cut)}, sizeof(uint64_t));
}

static bool is_wanted(const Wanted *wanted, const Unit *units, size_t count, bool is_cut) {
    return wanted->runs.size && bsearch(&(uint64_t){pack_run(units, count, is_cut)}, wanted->runs.data,
                                        wanted->runs.size / sizeof(uint64_t), sizeof(uint64_t), compare_runs);
}

static void want_secret(Wanted *wanted, Text secret, Unit *units) {
    size_t count = reduce(secret, units);
    if (count && count < RUN)
        want(wanted, units, count, false);
    for (size_t i = 0; i + RUN <= count; i++)
        want(wanted, units + i, RUN, false);
    for (size_t size = SHORTEST_CUT; size < RUN && size < count; size++)
        want(wanted, units, size, true);
    for (size_t i = 0; i < secret.size; i++)
        if (!count || i < units[0].start || i >= units[count - 1].end)
            wanted->is_edge[(uint8_t)secret.data[i]] = true;
}

static bool is_cut_at(Text error, size_t at) {
    return at == error.size || text_has_at(error, at, TEXT("..")) || text_has_at(error, at, TEXT("…")) ||
           error.data[at] == '*';
}

/* A short secret counts only as a whole word: `e[redacted]it` would tell what it was. */
static size_t match_size(const Wanted *wanted, Text error, const Unit *units, size_t at, size_t count) {
    if (at + RUN <= count && is_wanted(wanted, units + at, RUN, false))
        return RUN;
    if (at && units[at - 1].end == units[at].start)
        return 0;
    for (size_t size = count - at < RUN ? count - at : RUN - 1; size; size--) {
        size_t end = units[at + size - 1].end;
        bool ends_word = at + size == count || units[at + size].start > end;
        if ((ends_word && is_wanted(wanted, units + at, size, false)) ||
            (is_cut_at(error, end) && is_wanted(wanted, units + at, size, true)))
            return size;
    }
    return 0;
}

/* Adds the punctuation that belongs to a secret's ends, and any run of it that is a secret by itself. */
static void mark_edges(const Wanted *wanted, Text error, bool *hidden) {
    for (size_t at = 0; at < error.size;) {
        size_t start = at, characters = 0;
        for (size_t end; at < error.size && !hidden[at]; at = end, characters++) {
            unsigned code;
            end = decode(error, at, &code, &(bool){false});
            if (code > UINT8_MAX ||
                !(wanted->is_edge[code] || (code == '\\' && wanted->is_edge[(uint8_t)char_at(error, end)])))
                break;
        }
        if (characters >= SHORTEST_CUT || (start && hidden[start - 1]) || (at < error.size && hidden[at]))
            memset(hidden + start, true, at - start);
        if (at == start)
            at = hidden[at] ? at + 1 : decode(error, at, &(unsigned){0}, &(bool){false});
    }
}

/* A flag for each byte of the error, to free(). */
static bool *find_secrets(Text error, Text secrets) {
    size_t longer = error.size > secrets.size ? error.size : secrets.size;
    CLEANUP(memory_release) Unit *units = memory_new((longer + 1) * sizeof *units);
    Wanted wanted = {0};
    for (const char *secret = secrets.data; secret < secrets.data + secrets.size;
         secret += strlen(secret) + 1)
        want_secret(&wanted, text_of(secret), units);
    if (wanted.runs.size)
        qsort(wanted.runs.data, wanted.runs.size / sizeof(uint64_t), sizeof(uint64_t), compare_runs);
    bool *hidden = memory_new(error.size + 1);
    size_t count = reduce(error, units);
    for (size_t at = 0; at < count; at++) {
        size_t size = match_size(&wanted, error, units, at, count);
        if (size)
            memset(hidden + units[at].start, true, units[at + size - 1].end - units[at].start);
    }
    mark_edges(&wanted, error, hidden);
    buffer_deinit(&wanted.runs);
    return hidden;
}

bool text_repeats_a_secret(Text text, Text secrets) {
    CLEANUP(memory_release) bool *hidden = find_secrets(text, secrets);
    return memchr(hidden, true, text.size);
}

static bool continues_character(char c) {
    return ((uint8_t)c & 0xc0) == 0x80;
}

static Text without_secrets(Text error, Text secrets, Arena *arena) {
    CLEANUP(memory_release) bool *hidden = find_secrets(error, secrets);
    CLEANUP(buffer_deinit) Buffer out = {0};
    bool was_hidden = false;
    for (size_t at = 0, end; at < error.size; at = end) {
        end = skip_while(error, at + 1, continues_character);
        bool is_hidden = memchr(hidden + at, true, end - at);
        if (!is_hidden || !was_hidden)
            buffer_add_text(&out, is_hidden ? TEXT(MASK) : text_between(error, at, end));
        was_hidden = is_hidden;
    }
    return text_copy(arena, buffer_text(&out));
}

Text mask_error(const MaskRules *rules, Text error, Text secrets, Arena *arena) {
    Text start = text_cut(error, MAX_ERROR_BYTES);
    Text masked =
        mask_text(rules, secrets.data ? without_secrets(start, secrets, arena) : start, NULL, arena);
    if (start.size == error.size)
        return masked;
    CLEANUP(buffer_deinit) Buffer cut = {0};
    buffer_add_text(&cut, masked);
    buffer_add_text(&cut, TEXT("…"));
    return text_copy(arena, buffer_text(&cut));
}
