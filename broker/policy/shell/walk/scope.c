/* The folders that the shell may be in, and the variables whose values are known. */
#include "broker/policy/match/path.h"
#include "broker/policy/match/pattern.h"
#include "broker/policy/shell/walk/walker.h"

enum {
    MAX_FOLDERS = 16,
    MAX_VARIABLES = 32,
};

/*
 * Variables that change which program a name stands for, make a program load or start another, move its
 * settings, or mean something to the shell itself. npm reads its own in any case.
 */
static const char GUARDED[] =
    "PATH CDPATH FPATH MANPATH path cdpath HOME TMPDIR PWD OLDPWD IFS ENV BASH* SHELL* ZDOTDIR GLOB* "
    "EXECIGNORE PS0 PS1 PS2 PS4 PROMPT_COMMAND POSIXLY_CORRECT _ RANDOM SRANDOM SECONDS LINENO OPTIND HIST* "
    "MAILCHECK EPOCH* UID EUID PPID GROUPS FUNCNAME DIRSTACK PIPESTATUS COMP_* LD_* DYLD_* GCONV_PATH "
    "LOCPATH GIT_* SSH_* GNUPGHOME PS_PERSONALITY CMD_ENV PS_FORMAT "
    "*PAGER *EDITOR VISUAL BROWSER *ASKPASS LESS* *_OPTIONS *_OPTS *_COMMAND *_WRAPPER *_RUNNER *_LINKER "
    "*_CONFIG_PATH *_CONFIG_HOME npm_config_* NPM_CONFIG_* YARN_* PIP_* CARGO_HOME RUSTC RUSTDOC CC CXX "
    "MAKEFLAGS MAKEFILES GOFLAGS PERL5* RUBYOPT PYTHONSTARTUP PYTHONHOME PYTHONINSPECT CALLWARDEN_* CLAUDE_* "
    "CODEX_* GEMINI_CLI_*";

/* The guarded settings that people commonly make, and that start nothing. A * here is one plain word. */
static const char HARMLESS[] = "GIT_AUTHOR_* GIT_COMMITTER_* GIT_TERMINAL_PROMPT GIT_OPTIONAL_LOCKS";
static const char HARMLESS_VALUES[] = "PAGER=cat GIT_PAGER=cat PAGER= GIT_PAGER= EDITOR=true GIT_EDITOR=true "
                                      "GIT_EDITOR=: GIT_SEQUENCE_EDITOR=true GIT_SEQUENCE_EDITOR=: CC=gcc "
                                      "CC=clang CXX=g++ CXX=clang++ GOFLAGS=-mod=mod GOFLAGS=-mod=vendor "
                                      "NODE_OPTIONS=--experimental-vm-modules";

static bool matches_listed(const char *list, Text name) {
    while (*list) {
        size_t size = strcspn(list, " ");
        if (pattern_permits((Text){list, size}, name))
            return true;
        list += size + (list[size] == ' ');
    }
    return false;
}

static bool is_guarded(Text name, const Word *value, Arena *arena) {
    static const Text HEAP_SIZE = {"NODE_OPTIONS=--max-old-space-size=", 34};
    if (!matches_listed(GUARDED, name) || matches_listed(HARMLESS, name))
        return false;
    if (!value || value->kind != WORD_EXACT)
        return true;
    Text setting = text_format(arena, "%.*s=%.*s", TEXT_ARGS(name), TEXT_ARGS(value->text));
    return !is_listed(HARMLESS_VALUES, setting) &&
           !(text_starts_with(setting, HEAP_SIZE) && has_only(text_from(setting, HEAP_SIZE.size), DIGITS));
}

Scope scope_in(Walker *walker, Text folder) {
    Text *folders = arena_new(walker->arena, sizeof *folders);
    *folders = folder;
    return (Scope){.folders = {folders, 1}};
}

const Word *scope_variable(Scope scope, Text name) {
    for (size_t i = 0; i < scope.variable_count; i++)
        if (text_equal(scope.variables[i].name, name))
            return &scope.variables[i].value;
    return NULL;
}

static bool has_variable(Scope scope, const Variable *variable) {
    const Word *value = scope_variable(scope, variable->name);
    return value && value->kind == variable->value.kind && value->text.data == variable->value.text.data;
}

static Variable *new_variables(Walker *walker, size_t count) {
    walker_spend(walker, count * (sizeof(Variable) + WORK_STEP * count));
    return arena_new(walker->arena, count * sizeof(Variable));
}

Scope scope_assign(Walker *walker, Scope scope, Text name, const Word *value) {
    if (!name.size || name_length(name) != name.size)
        walker_refuse(walker, "it sets a variable whose name is not plain");
    else if (walker_spend(walker, 4 * sizeof GUARDED) && is_guarded(name, value, walker->arena))
        walker_refuse(walker, "it sets a variable that can change what runs");
    if (walker->unclear)
        return scope;
    Variable *variables = new_variables(walker, scope.variable_count + 1);
    size_t count = 0;
    for (size_t i = 0; i < scope.variable_count; i++)
        if (!text_equal(scope.variables[i].name, name))
            variables[count++] = scope.variables[i];
    if (value && value->kind != WORD_UNKNOWN && count < MAX_VARIABLES)
        variables[count++] = (Variable){name, *value};
    return (Scope){scope.folders, variables, count};
}

typedef struct Folders {
    Text items[MAX_FOLDERS];
    size_t count;
} Folders;

static void add_folder(Walker *walker, Folders *folders, Text folder) {
    if (!walker_spend(walker, WORK_STEP + folder.size) ||
        text_list_has((TextList){folders->items, folders->count}, folder))
        return;
    if (folders->count == MAX_FOLDERS)
        folders->items[MAX_FOLDERS - 1] = NO_TEXT;
    else
        folders->items[folders->count++] = folder;
}

static TextList keep_folders(Walker *walker, const Folders *folders) {
    size_t size = folders->count * sizeof(Text);
    return (TextList){memcpy(arena_new(walker->arena, size), folders->items, size), folders->count};
}

Scope scope_merge(Walker *walker, Scope a, Scope b) {
    if (!a.folders.count || !b.folders.count)
        return a.folders.count ? a : b;
    if (walker->unclear || (a.folders.items == b.folders.items && a.variables == b.variables))
        return a;
    Folders folders = {0};
    for (size_t i = 0; i < a.folders.count + b.folders.count; i++)
        add_folder(walker, &folders,
                   i < a.folders.count ? a.folders.items[i] : b.folders.items[i - a.folders.count]);
    Variable *variables = new_variables(walker, a.variable_count);
    size_t count = 0;
    for (size_t i = 0; i < a.variable_count; i++)
        if (has_variable(b, &a.variables[i]))
            variables[count++] = a.variables[i];
    return (Scope){keep_folders(walker, &folders), variables, count};
}

bool scope_equal(Scope a, Scope b) {
    bool equal = a.folders.count == b.folders.count && a.variable_count == b.variable_count;
    for (size_t i = 0; equal && i < a.folders.count; i++)
        equal = text_list_has(b.folders, a.folders.items[i]);
    for (size_t i = 0; equal && i < a.variable_count; i++)
        equal = has_variable(b, &a.variables[i]);
    return equal;
}

/* `cd link/..` goes back to where the link is, or, if that fails, to above where it leads. */
Scope scope_enter(Walker *walker, Scope scope, const Word *folder, bool logical) {
    Folders folders = {0};
    for (size_t i = 0; i < scope.folders.count && !walker->unclear; i++) {
        Text path = folder->kind <= WORD_NUMBERED
                        ? path_in(scope.folders.items[i], folder->text, walker->arena)
                        : NO_TEXT;
        bool climbs = text_contains_folded(path, TEXT("/.."));
        if (path.data && (logical || !climbs))
            add_folder(walker, &folders, path_normalize(path, walker->arena));
        if (!path.data || climbs)
            add_folder(walker, &folders, path);
    }
    /* A variable that holds a glob's matches holds them for the folder that was left. */
    Variable *variables = new_variables(walker, scope.variable_count);
    size_t count = 0;
    for (size_t i = 0; i < scope.variable_count; i++)
        if (!word_is_several(&scope.variables[i].value))
            variables[count++] = scope.variables[i];
    return (Scope){keep_folders(walker, &folders), variables, count};
}
