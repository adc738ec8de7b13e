/* Expands tokens to words, as far as that can be done without running anything or looking at the disk. */
#include "broker/policy/shell/walk/walker.h"

#include <stdlib.h>

enum {
    MAX_SEQUENCE_DIGITS = 6,
};

#define ODD_BRACES "it has braces that are not followed"

/* A piece of a token, with what it stands for. */
typedef struct Fragment {
    Word value;
    bool bare;     /* unquoted text, in which wildcards, braces and ~ mean something */
    bool expanded; /* an unquoted expansion, which the shell splits and globs */
} Fragment;

typedef struct Fragments {
    const Fragment *items;
    size_t count;
} Fragments;

const Word HERE = {.text = {".", 1}};

Word word_of_folder(Text folder) {
    if (folder.size && folder.data[0] == '/')
        return word_of(folder);
    return (Word){.kind = WORD_UNKNOWN, .text = TEXT("/")};
}

static Word variable_value(Walker *walker, const Piece *piece, Scope scope) {
    const Word *value = scope_variable(scope, piece->text);
    if (!value)
        buffer_add(&walker->variables, &piece->text, sizeof(Text));
    if (piece->kind == PIECE_EDITED)
        return word_unknown(NO_TEXT, false);
    if (text_is(piece->text, "HOME"))
        return word_of_folder(walker->home);
    if (text_is(piece->text, "PWD"))
        return word_of_folder(scope.folders.count == 1 ? scope.folders.items[0] : NO_TEXT);
    if (is_listed("RANDOM UID EUID PPID SECONDS !", piece->text))
        return word_of_number();
    return value ? *value : word_unknown(NO_TEXT, false);
}

static Word output_value(Walker *walker, const Piece *piece, Scope scope) {
    Scope jumps = walker->jumps;
    walk(walker, piece->commands, scope, NULL);
    walker->jumps = jumps;
    if (piece->kind == PIECE_PIPE)
        return (Word){.kind = WORD_PIPE, .text = TEXT("/dev/fd/")};
    if (!walker->output || (walker->output->kind == WORD_FOUND && piece->quoted))
        return word_unknown(NO_TEXT, false);
    Word output = *walker->output;
    while (output.text.size && output.text.data[output.text.size - 1] == '\n')
        output.text.size--;
    return output;
}

static Word piece_value(Walker *walker, const Piece *piece, Scope scope) {
    switch (piece->kind) {
    case PIECE_TEXT:
        return word_of(piece->text);
    case PIECE_NUMBER:
        return word_of_number();
    case PIECE_VARIABLE:
    case PIECE_EDITED:
        return variable_value(walker, piece, scope);
    default:
        return output_value(walker, piece, scope);
    }
}

static Fragments evaluate(Walker *walker, const Token *token, Scope scope) {
    CLEANUP(buffer_deinit) Buffer fragments = {0};
    for (const Piece *piece = token->pieces; piece && walker_spend(walker, NODE_COST); piece = piece->next) {
        Fragment fragment = {piece_value(walker, piece, scope), !piece->quoted && piece->kind == PIECE_TEXT,
                             !piece->quoted && piece->kind != PIECE_TEXT};
        buffer_add(&fragments, &fragment, sizeof fragment);
    }
    return (Fragments){walker_keep(walker, &fragments), fragments.size / sizeof(Fragment)};
}

typedef struct Joiner {
    Word word;
    Buffer text;
    Buffer glob;
    bool has_wildcard;
    bool has_bracket;
} Joiner;

static void add_text(Joiner *joiner, Text text, bool bare) {
    if (joiner->word.kind == WORD_UNKNOWN)
        return;
    buffer_add_text(&joiner->text, text);
    for (size_t i = 0; i < text.size; i++) {
        char c = text.data[i];
        if (!bare && (c == '*' || c == '?' || c == '[' || c == ']' || c == '\\' || joiner->has_bracket) &&
            c != '/')
            buffer_add_char(&joiner->glob, '\\');
        buffer_add_char(&joiner->glob, c);
        joiner->has_wildcard |= bare && (c == '*' || c == '?' || (c == ']' && joiner->has_bracket));
        joiner->has_bracket |= bare && c == '[';
    }
}

static void add_value(Joiner *joiner, const Word *value, bool expanded) {
    bool known = value->kind == WORD_EXACT || value->kind == WORD_NUMBERED;
    if (known && !(expanded && (!value->text.size || has_any_of(value->text, " \t\n*?[]\\")))) {
        add_text(joiner, value->text, false);
        if (joiner->word.kind == WORD_EXACT)
            joiner->word.kind = value->kind;
        return;
    }
    if (value->kind == WORD_UNKNOWN)
        add_text(joiner, value->text, false);
    joiner->word.kind = WORD_UNKNOWN;
    joiner->word.splits |= expanded;
}

/* Where a tilde that the shell expands is in the first fragment: at its start, or after NAME=. */
static size_t tilde_position(Text text) {
    size_t name = name_length(text), at = name && name < text.size && text.data[name] == '=' ? name + 1 : 0;
    return at < text.size && text.data[at] == '~' ? at : SIZE_MAX;
}

static void add_first_text(Walker *walker, Joiner *joiner, Text text, bool is_all) {
    size_t tilde = tilde_position(text);
    if (tilde != SIZE_MAX) {
        add_text(joiner, (Text){text.data, tilde}, true);
        text = text_from(text, tilde + 1);
        bool own_home = text.size ? text.data[0] == '/' : is_all;
        Word home = own_home ? word_of_folder(walker->home) : word_unknown(NO_TEXT, false);
        add_value(joiner, &home, false);
    }
    add_text(joiner, text, true);
}

/* The one fragment that stands for paths, if the others are empty, as in "$file". */
static const Fragment *lone_paths(Fragments fragments) {
    const Fragment *lone = NULL;
    for (size_t i = 0; i < fragments.count; i++) {
        const Fragment *fragment = &fragments.items[i];
        if (!lone && (word_is_several(&fragment->value) || fragment->value.kind == WORD_PIPE))
            lone = fragment;
        else if (fragment->value.kind != WORD_EXACT || fragment->value.text.size)
            return NULL;
    }
    return lone;
}

static Word join(Walker *walker, Fragments fragments, Text source, bool whole) {
    const Fragment *lone = whole ? NULL : lone_paths(fragments);
    Joiner joiner = {.word = lone ? lone->value : (Word){0}};
    joiner.word.source = source;
    if (lone) {
        joiner.word.splits |= lone->expanded;
        joiner.word.is_one = !lone->expanded;
        return joiner.word;
    }
    bool any_wildcard = false;
    for (size_t i = 0; i < fragments.count; i++) {
        const Fragment *fragment = &fragments.items[i];
        if (!walker_spend(walker, WORK_STEP + 4 * fragment->value.text.size))
            break;
        any_wildcard |= fragment->bare && has_any_of(fragment->value.text, "*?[");
        if (fragment->bare && !i)
            add_first_text(walker, &joiner, fragment->value.text, fragments.count == 1);
        else if (fragment->bare)
            add_text(&joiner, fragment->value.text, true);
        else
            add_value(&joiner, &fragment->value, fragment->expanded && !whole);
    }
    Word word = joiner.word;
    word.text = text_copy(walker->arena, buffer_text(&joiner.text));
    if (!whole && word.kind == WORD_EXACT && joiner.has_wildcard) {
        word.kind = WORD_GLOB;
        word.glob = text_copy(walker->arena, buffer_text(&joiner.glob));
    } else if (!whole && word.kind != WORD_EXACT && any_wildcard) {
        word.kind = WORD_UNKNOWN;
        word.splits = true;
        word.text.size = strcspn(word.text.data, "*?[0");
    }
    buffer_deinit(&joiner.text);
    buffer_deinit(&joiner.glob);
    return word;
}

static bool is_bare(Fragments fragments, size_t at, const char *text) {
    return at < fragments.count && fragments.items[at].bare && text_is(fragments.items[at].value.text, text);
}

typedef struct Braces {
    Fragments all;
    size_t open, close;
    Text source;
    Buffer *words;
} Braces;

static void expand_braces(Walker *walker, Fragments fragments, Text source, Buffer *words);

static void expand_choice(Walker *walker, const Braces *braces, Fragments choice) {
    CLEANUP(buffer_deinit) Buffer joined = {0};
    buffer_add(&joined, braces->all.items, braces->open * sizeof(Fragment));
    buffer_add(&joined, choice.items, choice.count * sizeof(Fragment));
    buffer_add(&joined, braces->all.items + braces->close + 1,
               (braces->all.count - braces->close - 1) * sizeof(Fragment));
    if (++walker->depth > MAX_SHELL_DEPTH)
        walker_refuse(walker, TOO_MUCH);
    if (walker_spend(walker, NODE_COST + joined.size) && joined.size)
        expand_braces(walker, (Fragments){(Fragment *)joined.data, joined.size / sizeof(Fragment)},
                      braces->source, braces->words);
    walker->depth--;
}

static bool read_bound(Text text, long *number) {
    if (!text.size || text.size > MAX_SEQUENCE_DIGITS || !has_only(text, DIGITS) ||
        (text.size > 1 && text.data[0] == '0'))
        return false;
    *number = 0;
    for (size_t i = 0; i < text.size; i++)
        *number = *number * 10 + (text.data[i] - '0');
    return true;
}

/* {1..5} */
static void expand_sequence(Walker *walker, const Braces *braces, Text range, const char *dots) {
    long first, last;
    size_t size = (size_t)(dots - range.data);
    if (braces->close != braces->open + 2 || !read_bound((Text){range.data, size}, &first) ||
        !read_bound(text_from(range, size + 2), &last) || first > last) {
        walker_refuse(walker, ODD_BRACES);
        return;
    }
    for (long number = first; number <= last && !walker->unclear; number++)
        expand_choice(walker, braces,
                      (Fragments){&(Fragment){word_of(text_format(walker->arena, "%ld", number)), true}, 1});
}

/* False if the braces are plain text, as in {} or HEAD@{1}. */
static bool expand_pair(Walker *walker, const Braces *braces) {
    size_t start = braces->open + 1;
    for (size_t i = start; i <= braces->close; i++) {
        if (is_bare(braces->all, i, ",") || (i == braces->close && start > braces->open + 1)) {
            expand_choice(walker, braces, (Fragments){braces->all.items + start, i - start});
            start = i + 1;
        }
    }
    for (size_t i = start; i < braces->close; i++) {
        Text text = braces->all.items[i].value.text;
        const char *dots = braces->all.items[i].bare ? memmem(text.data, text.size, "..", 2) : NULL;
        if (dots) {
            expand_sequence(walker, braces, text, dots);
            return true;
        }
    }
    return start > braces->close;
}

static void expand_braces(Walker *walker, Fragments fragments, Text source, Buffer *words) {
    Braces braces = {fragments, SIZE_MAX, 0, source, words};
    bool odd = false, has_comma = false;
    for (size_t i = 0; i < fragments.count; i++) {
        /* Bash expands braces first, so they can make the name of a variable, or a whole substitution. */
        odd |= fragments.items[i].expanded || is_bare(fragments, i, "$");
        has_comma |= is_bare(fragments, i, ",");
    }
    for (size_t i = 0; i < fragments.count && !walker->unclear; i++) {
        if (is_bare(fragments, i, "{")) {
            odd |= braces.open != SIZE_MAX;
            braces.open = i;
        } else if (is_bare(fragments, i, "}") && braces.open != SIZE_MAX) {
            braces.close = i;
            bool expands = expand_pair(walker, &braces);
            /* Bash looks past a pair without a comma for a later one: {a}b,c} is two words. */
            if (expands ? odd : has_comma)
                walker_refuse(walker, ODD_BRACES);
            if (expands)
                return;
            braces.open = SIZE_MAX;
        }
    }
    Word word = join(walker, fragments, source, false);
    if (walker_spend(walker, NODE_COST))
        buffer_add(words, &word, sizeof word);
}

void expand_token(Walker *walker, const Token *token, Scope scope, Buffer *words) {
    expand_braces(walker, evaluate(walker, token, scope), token->source, words);
}

Word expand_whole(Walker *walker, const Token *token, Scope scope) {
    return join(walker, evaluate(walker, token, scope), token->source, true);
}

Word word_after(Walker *walker, const Word *word, size_t start) {
    Word rest = *word;
    rest.text = text_from(word->text, start);
    /* A glob that starts with an option's name matches no file, so the program gets it as it is. */
    if (word->kind == WORD_GLOB)
        rest.kind = WORD_EXACT;
    if (!text_starts_with(rest.text, TEXT("~/")))
        return rest;
    /* Many programs expand this themselves. */
    if (!walker->home.data)
        return word_unknown(word->source, word->splits);
    rest.text =
        text_format(walker->arena, "%.*s%.*s", TEXT_ARGS(walker->home), TEXT_ARGS(text_from(rest.text, 1)));
    return rest;
}
