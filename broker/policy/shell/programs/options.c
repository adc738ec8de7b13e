#include "broker/policy/shell/programs/options.h"

typedef struct Reader {
    Walker *walker;
    const char *const *lists;
    size_t lookup_cost;
    WordList rest;
    Buffer options, operands, spills;
} Reader;

static OptionKind kind_of(const Reader *reader, Text name) {
    OptionKind kind = 0;
    if (!walker_spend(reader->walker, reader->lookup_cost))
        return UNLISTED;
    while (kind < OPTION_KINDS && !is_listed(reader->lists[kind], name))
        kind++;
    return kind;
}

/*
 * Programs take the start of a long option for the whole. That is only followed where it adds a restriction,
 * since the start may be a whole option that is not listed.
 */
static OptionKind kind_of_shortened(const Reader *reader, Text start) {
    static const OptionKind KINDS[] = {STARTS_PROGRAM, HIDES_FILES,   WRITES_FILE,  TARGET_FOLDER,
                                       ENTERS_FOLDER,  READS_SCRIPT,  GIVES_SCRIPT, READS_FILE,
                                       RECURSES,       FOLLOWS_LINKS, CHANGES_MODE, ATTACHES};
    for (size_t i = 0; i < COUNT_OF(KINDS); i++) {
        Text list = text_of(reader->lists[KINDS[i]]);
        if (list.size && memmem(list.data, list.size, start.data, start.size))
            return KINDS[i];
    }
    return UNLISTED;
}

static void add_option(Reader *reader, OptionKind kind, Text name, const Word *word, size_t value_at) {
    Option option = {kind, name};
    if (value_at) {
        option.value = word_after(reader->walker, word, value_at);
    } else if (kind < FLAG && reader->rest.count) {
        option.value = reader->rest.items[0];
        reader->rest = words_from(reader->rest, 1);
    }
    if (word_is_several(&option.value))
        buffer_add(&reader->spills, &option.value, sizeof(Word));
    buffer_add(&reader->options, &option, sizeof option);
}

/* Each of these two is false if the part of the word that is known does not settle which options it has. */
static bool read_long(Reader *reader, const Word *word) {
    const char *equals = memchr(word->text.data, '=', word->text.size);
    Text name = {word->text.data, equals ? (size_t)(equals - word->text.data) : word->text.size};
    if (!equals && word->kind == WORD_UNKNOWN)
        return false;
    OptionKind kind = kind_of(reader, name);
    add_option(reader, kind == UNLISTED ? kind_of_shortened(reader, name) : kind, name, word,
               equals ? name.size + 1 : 0);
    return true;
}

static bool read_short(Reader *reader, const Word *word) {
    for (size_t i = 1; i < word->text.size && !reader->walker->unclear; i++) {
        Text name = text_copy(reader->walker->arena, (Text){(char[]){'-', word->text.data[i]}, 2});
        OptionKind kind = kind_of(reader, name);
        bool is_last = i + 1 == word->text.size;
        bool before_path = kind == UNLISTED && !is_last && is_one_of(word->text.data[i + 1], "./~") &&
                           has_any_of(text_from(word->text, i + 1), "/");
        bool takes_rest = kind < FLAG || kind == ATTACHES || before_path;
        /* If the unknown rest is empty, the next word is the value. */
        if (takes_rest && is_last && word->kind == WORD_UNKNOWN)
            return false;
        add_option(reader, kind, name, word, takes_rest && !is_last ? i + 1 : 0);
        if (takes_rest)
            return true;
    }
    return word->kind != WORD_UNKNOWN;
}

static bool read_option(Reader *reader, const Word *word) {
    /* Go's tools and compilers have long options with one hyphen. */
    const char *equals = memchr(word->text.data, '=', word->text.size);
    Text name = {word->text.data, equals ? (size_t)(equals - word->text.data) : word->text.size};
    bool is_long = word->text.data[1] == '-' || (name.size > 2 && kind_of(reader, name) != UNLISTED);
    return is_long ? read_long(reader, word) : read_short(reader, word);
}

/* As in --p*, which becomes any option that a file is named after. --name=*.c does not. */
static bool is_wild_option(const Word *word) {
    return word->kind == WORD_GLOB && !is_one_of(word->text.data[strcspn(word->text.data, "=*?[")], "=");
}

static WordList keep_words(Walker *walker, Buffer *words) {
    WordList kept = {walker_keep(walker, words), words->size / sizeof(Word)};
    buffer_deinit(words);
    return kept;
}

Arguments arguments_read(const Run *run, const OptionLists lists, bool in_order) {
    Reader reader = {run->walker, lists, NODE_COST, run->arguments};
    Arguments arguments = {0};
    for (OptionKind kind = 0; kind < OPTION_KINDS; kind++)
        reader.lookup_cost += 2 * text_of(lists[kind]).size;
    for (bool ended = false; reader.rest.count && walker_spend(run->walker, NODE_COST);) {
        const Word *word = reader.rest.items;
        reader.rest = words_from(reader.rest, 1);
        if (!ended && word_is(word, "--")) {
            ended = arguments.has_dashes = true;
        } else if (!ended && word->text.size > 1 && word->text.data[0] == '-') {
            arguments.hides_option |= !read_option(&reader, word) || is_wild_option(word);
        } else {
            arguments.hides_option |= !ended && word_may_be_option(word);
            buffer_add(&reader.operands, word, sizeof *word);
            ended |= in_order;
        }
    }
    arguments.options = walker_keep(run->walker, &reader.options);
    arguments.option_count = reader.options.size / sizeof(Option);
    buffer_deinit(&reader.options);
    arguments.operands = keep_words(run->walker, &reader.operands);
    arguments.spills = keep_words(run->walker, &reader.spills);
    for (size_t i = 0; i < arguments.spills.count; i++)
        arguments.hides_option |= word_may_be_option(&arguments.spills.items[i]);
    return arguments;
}

const Option *arguments_find(const Arguments *arguments, OptionKind kind) {
    for (size_t i = 0; i < arguments->option_count; i++)
        if (arguments->options[i].kind == kind)
            return &arguments->options[i];
    return NULL;
}

bool arguments_have(const Arguments *arguments, const char *names) {
    for (size_t i = 0; i < arguments->option_count; i++)
        if (is_listed(names, arguments->options[i].name))
            return true;
    return false;
}
