#include "broker/policy/shell/programs/scripts.h"

#define MAY_START "its script may start other programs"

typedef struct Script {
    const char *at, *end;
} Script;

static char peek(const Script *script) {
    return (char)(script->at < script->end ? *script->at : 0);
}

static bool take(Script *script, const char *set) {
    return is_one_of(peek(script), set) && script->at++;
}

static void skip(Script *script, const char *set) {
    while (take(script, set))
        continue;
}

static Text take_until(Script *script, const char *stops) {
    const char *start = script->at;
    while (peek(script) && !is_one_of(*script->at, stops))
        script->at++;
    return (Text){start, (size_t)(script->at - start)};
}

/* After the `[` of a bracket expression, in which the delimiter and a backslash are themselves. */
static bool skip_brackets(Script *script) {
    take(script, "^");
    take(script, "]");
    for (take_until(script, "[]\n"); take(script, "["); take_until(script, "[]\n")) {
        if (is_one_of(peek(script), ".="))
            return false;
        if (!take(script, ":"))
            continue;
        skip(script, "abcdefghijklmnopqrstuvwxyz");
        if (!take(script, ":") || !take(script, "]"))
            return false;
    }
    return take(script, "]");
}

static bool skip_delimited(Script *script, char delimiter, bool is_regex) {
    if (!delimiter || is_one_of(delimiter, "\\\n[]") || (uint8_t)delimiter > '~')
        return false;
    for (char c; (c = peek(script)) && c != '\n';) {
        script->at++;
        if (c == delimiter)
            return true;
        if (c == '\\' && peek(script))
            script->at++;
        else if (c == '[' && is_regex && !skip_brackets(script))
            return false;
    }
    return false;
}

static char take_any(Script *script) {
    return (char)(peek(script) ? *script->at++ : 0);
}

static bool skip_addresses(Script *script) {
    for (;;) {
        skip(script, DIGITS "$,~+! \t");
        char delimiter = (char)(take(script, "/") ? '/' : take(script, "\\") ? take_any(script) : 0);
        if (!delimiter)
            return true;
        if (!skip_delimited(script, delimiter, true))
            return false;
        skip(script, "IM");
    }
}

static void use_rest_of_line(const Run *run, Script *script, FileAccess access) {
    skip(script, " \t");
    Word file = word_of(take_until(script, "\n"));
    run_uses(run, &file, (FileUse){.access = access});
}

/* The text of a, i or c goes on to the next line after a backslash. */
static void skip_text(Script *script) {
    for (take_until(script, "\\\n"); take(script, "\\"); take_until(script, "\\\n"))
        take_any(script);
}

/* False for `e`, which runs a command, and for whatever is not understood. */
static bool read_sed_command(const Run *run, Script *script) {
    if (!skip_addresses(script))
        return false;
    char command = take_any(script);
    if (command == 's' || command == 'y') {
        char delimiter = take_any(script);
        if (!skip_delimited(script, delimiter, command == 's') || !skip_delimited(script, delimiter, false))
            return false;
        skip(script, DIGITS "gpiImM \t");
        return is_one_of(peek(script), ";\n}#w") || !peek(script);
    }
    if (is_one_of(command, "rRwW")) {
        use_rest_of_line(run, script, ascii_lower(command) == 'r' ? ACCESS_READ : ACCESS_WRITE);
    } else if (is_one_of(command, "aic")) {
        skip_text(script);
    } else if (is_one_of(command, ":btT")) {
        skip(script, " \t");
        return !has_any_of(take_until(script, "; \t\n}"), "#\r\v\f");
    } else if (command == '#') {
        take_until(script, "\n");
    }
    return !command || is_one_of(command, "rRwWaic#{};\n=dDFgGhHlnNpPqQxz");
}

void read_sed_script(const Run *run, Text text) {
    Script script = {text.data, text.data + text.size};
    while (peek(&script) && !run_part(run)->doubt && walker_spend(run->walker, NODE_COST))
        if (!read_sed_command(run, &script))
            run_doubt(run, MAY_START);
}

static bool has_word(Text text, const char *word) {
    return memmem(text.data, text.size, word, strlen(word)) != NULL;
}

/*
 * Looks at one print statement for a pipe or a redirection. Quoted text is passed over, but only until a
 * slash or a comment, after which it is not certain what is quoted or where the statement ends.
 */
static void read_print(const Run *run, Script script) {
    bool certain = true;
    for (char c; (c = take_any(&script)) && !(certain && is_one_of(c, ";}"));) {
        certain &= c != '/' && c != '#';
        if (c == '"' && certain) {
            for (take_until(&script, "\\\""); take(&script, "\\"); take_until(&script, "\\\""))
                take_any(&script);
            take(&script, "\"");
        } else if (c == '|' && !take(&script, "|")) {
            run_doubt(run, MAY_START);
        } else if (c == '>' && peek(&script) != '=') {
            run_uses_unknown(run, ACCESS_WRITE);
        }
    }
}

void read_awk_script(const Run *run, Text text) {
    /* An @ loads code, or calls a function by a name that is computed. */
    if (has_word(text, "system") || has_any_of(text, "@") || has_word(text, "\\\n") ||
        (has_word(text, "getline") && has_any_of(text, "|")))
        run_doubt(run, MAY_START);
    if (has_word(text, "getline") || has_word(text, "ARGV") || has_word(text, "ENVIRON") ||
        has_word(text, "SYMTAB"))
        run_uses_unknown(run, ACCESS_READ);
    const char *end = text.data + text.size;
    for (const char *at = text.data; (at = memmem(at, (size_t)(end - at), "print", 5)); at++) {
        if (!walker_spend(run->walker, 8 * (size_t)(end - at)))
            return;
        read_print(run, (Script){at, end});
    }
}

/* `env` and `$ENV` give every variable, secret or not. */
void read_jq_script(const Run *run, Text text) {
    for (size_t at = 0, size; at < text.size; at += size ? size : 1) {
        size = name_length(text_from(text, at));
        if (size == 3 && is_listed("env ENV", (Text){text.data + at, size}) &&
            !(at && is_one_of(text.data[at - 1], "./\"-"))) {
            run_uses_unknown(run, ACCESS_READ);
            return;
        }
    }
}
