/* Goes through the statements of a tree in the order in which they run. */
#include "broker/policy/shell/walk/walker.h"

enum {
    /* A `for` over more words than this is looked at once, with its variable unknown. */
    MAX_UNROLLED = 32,
};

static Scope either(Walker *walker, Outcome outcome) {
    return scope_merge(walker, outcome.success, outcome.failure);
}

/* Returns what the command reads as its input, if that is known. */
static const Word *expand_redirects(Walker *walker, const Redirect *redirect, Scope scope, const Word *input,
                                    Buffer targets[ACCESS_BOTH + 1]) {
    static const FileAccess ACCESS[] = {
        [REDIRECT_READ] = ACCESS_READ, [REDIRECT_WRITE] = ACCESS_WRITE, [REDIRECT_BOTH] = ACCESS_BOTH};
    for (; redirect && !walker->unclear; redirect = redirect->next) {
        if (redirect->kind == REDIRECT_TEXT) {
            Word *text = arena_new(walker->arena, sizeof *text);
            *text = expand_whole(walker, redirect->target, scope);
            input = redirect->descriptor == 0 ? text : input;
        } else if (redirect->kind != REDIRECT_COPY) {
            expand_token(walker, redirect->target, scope, &targets[ACCESS[redirect->kind]]);
        }
        if (redirect->descriptor == 0 && redirect->kind != REDIRECT_TEXT)
            input = NULL;
    }
    return input;
}

static void use_targets(Walker *walker, size_t part, Scope scope, Buffer targets[ACCESS_BOTH + 1]) {
    Run run = {walker, part, .scope = scope};
    for (FileAccess access = ACCESS_READ; access <= ACCESS_BOTH; access++) {
        for (size_t i = 0; i < targets[access].size / sizeof(Word) && !walker->unclear; i++)
            run_uses(&run, (Word *)targets[access].data + i, (FileUse){.access = access});
        buffer_deinit(&targets[access]);
    }
}

/* Whether the command surely prints just what it would without them. */
static bool keeps_output(const Redirect *redirect) {
    while (redirect && (redirect->kind == REDIRECT_TEXT ||
                        (redirect->descriptor == 2 && text_is(redirect->target->source, "/dev/null"))))
        redirect = redirect->next;
    return !redirect;
}

static bool is_assignment(const Token *token) {
    Text rest = text_from(token->source, name_length(token->source));
    return rest.size < token->source.size &&
           (text_starts_with(rest, TEXT("=")) || text_starts_with(rest, TEXT("+=")));
}

static WordList expand_tokens(Walker *walker, const Token *first, Scope scope) {
    CLEANUP(buffer_deinit) Buffer words = {0};
    for (const Token *token = first; token && !walker->unclear; token = token->next) {
        if (text_is(first->source, "[[") ||
            (text_is(first->source, "export") && is_assignment(token) && !has_any_of(token->source, "{"))) {
            Word word = expand_whole(walker, token, scope);
            buffer_add(&words, &word, sizeof word);
        } else {
            expand_token(walker, token, scope, &words);
        }
    }
    return (WordList){walker_keep(walker, &words), words.size / sizeof(Word)};
}

static Scope assign(Walker *walker, const Token *token, const Token *program, Scope scope) {
    Text name = {token->source.data, name_length(token->source)};
    Word whole = expand_whole(walker, token, scope);
    if (walker->unclear || (program && text_is(program->source, "read") && text_is(name, "IFS")))
        return scope;
    Word value = whole;
    value.text = text_from(whole.text, name.size + 1);
    /* In an assignment, a tilde after a colon is expanded too. */
    bool certain = token->source.data[name.size] == '=' && !has_any_of(value.text, "~");
    return scope_assign(walker, scope, name, certain ? &value : NULL);
}

/* Quotes are fine in a program's name. Anything that is computed is not, apart from the home folder. */
static void check_program(Walker *walker, const Token *token) {
    for (const Piece *piece = token->pieces; piece; piece = piece->next) {
        if (piece->kind != PIECE_TEXT &&
            !(piece->kind == PIECE_VARIABLE && is_listed("HOME PWD", piece->text)))
            walker_refuse(walker, UNKNOWN_PROGRAM);
        else if (!piece->quoted && has_any_of(piece->text, "[{") && !is_listed("[ [[", token->source))
            walker_refuse(walker, "it has syntax that is not followed");
    }
}

static Outcome walk_simple(Walker *walker, const Statement *statement, Scope scope, const Word *input) {
    const Token *program = statement->tokens;
    while (program && is_assignment(program))
        program = program->next;
    if (program)
        check_program(walker, program);
    WordList words = expand_tokens(walker, program, scope);
    Scope assigned = scope;
    for (const Token *token = statement->tokens; token != program; token = token->next)
        assigned = assign(walker, token, program, assigned);
    /* Whether such assignments are seen by redirections, and outlast the command, differs among shells. */
    if (program || statement->redirects)
        assigned = scope_merge(walker, scope, assigned);

    Buffer targets[ACCESS_BOTH + 1] = {0};
    input = expand_redirects(walker, statement->redirects, assigned, input, targets);
    size_t part = walker->parts.size / sizeof(CommandPart);
    Outcome outcome = run_words(walker, statement->source, words, assigned, input);
    use_targets(walker, part, scope, targets);
    if (statement->redirects)
        outcome.failure = scope_merge(walker, outcome.failure, assigned);
    if (!keeps_output(statement->redirects))
        walker->output = NULL;
    return outcome;
}

/* One pass through a loop. Returns the scope for the next pass, or for what follows. */
static Scope walk_pass(Walker *walker, const Statement *loop, Scope scope) {
    Scope tested = either(walker, walk(walker, loop->first, scope, NULL));
    Scope after = either(walker, walk(walker, loop->second, tested, NULL));
    return scope_merge(walker, scope_merge(walker, tested, after), walker->jumps);
}

/* Looks at the body again until a pass changes nothing. Only the parts of that last pass are kept. */
static Scope walk_loop(Walker *walker, const Statement *loop, Scope scope, const Word *each) {
    size_t parts = walker->parts.size, uses = walker->uses.size, moves = walker->moves.size;
    for (;;) {
        Scope entry = loop->name.data ? scope_assign(walker, scope, loop->name, each) : scope;
        Scope next = scope_merge(walker, scope, walk_pass(walker, loop, entry));
        if (walker->unclear || scope_equal(next, scope))
            return next;
        if (next.folders.count > scope.folders.count)
            next.folders = scope_in(walker, NO_TEXT).folders;
        if (scope_equal(next, scope))
            return next;
        scope = next;
        walker->parts.size = parts;
        walker->uses.size = uses;
        walker->moves.size = moves;
    }
}

static Scope walk_for(Walker *walker, const Statement *loop, Scope scope) {
    CLEANUP(buffer_deinit) Buffer buffer = {0};
    for (const Token *token = loop->tokens; token && !walker->unclear; token = token->next)
        expand_token(walker, token, scope, &buffer);
    const Word *words = walker_keep(walker, &buffer);
    size_t count = buffer.size / sizeof(Word);
    if (!count || count > MAX_UNROLLED)
        return walk_loop(walker, loop, scope, NULL);
    TextList folders = scope.folders;
    for (size_t i = 0; i < count && !walker->unclear; i++) {
        if (!word_is_several(&words[i])) {
            scope = walk_pass(walker, loop, scope_assign(walker, scope, loop->name, &words[i]));
            continue;
        }
        /* A glob was matched in the folder where the loop began. */
        bool moved = !scope_equal((Scope){folders}, (Scope){scope.folders});
        scope = walk_loop(walker, loop, scope, moved ? NULL : &words[i]);
    }
    return scope;
}

static Outcome walk_branches(Walker *walker, const Statement *statement, Scope scope) {
    Outcome first = walk(walker, statement->first, scope, NULL);
    if (statement->kind == STATEMENT_SEQUENCE)
        return walk(walker, statement->second, either(walker, first), NULL);
    Outcome second = walk(walker, statement->second,
                          statement->kind == STATEMENT_OR ? first.failure : first.success, NULL);
    if (statement->kind == STATEMENT_AND)
        return (Outcome){second.success, scope_merge(walker, first.failure, second.failure)};
    if (statement->kind == STATEMENT_OR)
        return (Outcome){scope_merge(walker, first.success, second.success), second.failure};
    Outcome third = walk(walker, statement->third, first.failure, NULL);
    return outcome_of(scope_merge(walker, either(walker, second), either(walker, third)));
}

static Outcome walk_compound(Walker *walker, const Statement *statement, Scope scope) {
    switch (statement->kind) {
    case STATEMENT_NOT: {
        Outcome outcome = walk(walker, statement->first, scope, NULL);
        return (Outcome){outcome.failure, outcome.success};
    }
    case STATEMENT_SUBSHELL:
        walk(walker, statement->first, scope, NULL);
        return outcome_of(scope);
    case STATEMENT_GROUP:
        return walk(walker, statement->first, scope, NULL);
    case STATEMENT_LOOP:
        return outcome_of(walk_loop(walker, statement, scope, NULL));
    case STATEMENT_FOR:
        return outcome_of(walk_for(walker, statement, scope));
    default:
        return walk_branches(walker, statement, scope);
    }
}

/* Some shells run the last command of a pipeline themselves, so what it changes may last. */
static Outcome walk_pipe(Walker *walker, const Statement *pipe, Scope scope) {
    walk(walker, pipe->first, scope, NULL);
    static const Word UNKNOWN = {.kind = WORD_UNKNOWN, .text = {"", 0}};
    Outcome last = walk(walker, pipe->second, scope, walker->output ? walker->output : &UNKNOWN);
    return outcome_of(scope_merge(walker, scope, either(walker, last)));
}

static Outcome walk_statement(Walker *walker, const Statement *statement, Scope scope, const Word *input) {
    if (statement->kind == STATEMENT_SIMPLE)
        return walk_simple(walker, statement, scope, input);
    if (statement->kind == STATEMENT_PIPE)
        return walk_pipe(walker, statement, scope);
    if (statement->redirects) {
        Buffer targets[ACCESS_BOTH + 1] = {0};
        expand_redirects(walker, statement->redirects, scope, NULL, targets);
        use_targets(walker, walker_add_part(walker, statement->source, (WordList){0}, scope).part, scope,
                    targets);
    }
    Outcome outcome = walk_compound(walker, statement, scope);
    if (statement->redirects)
        outcome.failure = scope_merge(walker, outcome.failure, scope);
    walker->output = NULL;
    return outcome;
}

Outcome walk(Walker *walker, const Statement *statement, Scope scope, const Word *input) {
    walker->output = NULL;
    /* A list is a tree as deep as it is long, and each `sh -c` starts another. */
    if (walker->statements == MAX_SHELL_COMMANDS)
        walker_refuse(walker, TOO_MUCH);
    if (!statement || !walker_spend(walker, NODE_COST))
        return outcome_of(scope);
    walker->statements++;
    Outcome outcome = walk_statement(walker, statement, scope, input);
    walker->statements--;
    return outcome;
}

void walk_line(Walker *walker, Text line, Scope scope) {
    walk(walker, shell_parse(line, walker->arena, walker->work, &walker->unclear), scope, NULL);
}
