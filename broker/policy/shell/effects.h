/* What a call would do: the simple commands that it runs, and the files that they read and write. */
#pragma once

#include "broker/policy/match/work.h"
#include "proto/wire/value.h"

typedef enum FileAccess {
    ACCESS_NONE,
    ACCESS_READ,
    ACCESS_WRITE,
    ACCESS_BOTH,
} FileAccess;

/* Which of the files below a folder a search reaches. The lists hold globs for names. */
typedef struct NameFilter {
    TextList only; /* or empty, for all */
    TextList skipped_files;
    TextList skipped_folders;
    bool skips_hidden;
    bool follows_links;
} NameFilter;

typedef struct Word Word;

/* The paths that a command such as `find` prints. */
typedef struct FileSearch {
    const Word *roots;
    size_t root_count;
    NameFilter filter;
} FileSearch;

typedef enum WordKind {
    WORD_EXACT,
    WORD_NUMBERED, /* exact but for a number, such as $$, for which the text has a 0 */
    WORD_GLOB,
    WORD_FOUND, /* the paths of a search */
    WORD_PIPE,  /* the name that the shell gives to <(commands) */
    WORD_UNKNOWN,
} WordKind;

/* A word after expansion, as far as that can be known before it runs. */
struct Word {
    WordKind kind;
    Text text;   /* of an unknown word, only the start that is known */
    Text source; /* as it is written */
    Text glob;   /* with a backslash before each quoted wildcard */
    const FileSearch *search;
    bool splits; /* the shell or xargs will split its value at spaces */
    bool is_one; /* of the paths that it stands for, as "$file" is in a loop over a glob */
};

/* A simple command. It has no words if it only sets variables or redirects, or is a file in a patch. */
typedef struct CommandPart {
    Text source;
    const Word *words;
    size_t word_count;
    bool needs_no_permission; /* it only starts the next part, or is the script of the one before */
    const char *doubt;        /* why it may start programs that are not among the parts; or NULL */
    Text restores;            /* the path that `git checkout NAME` would discard changes to, if it exists */
    TextList variables;       /* the inherited ones that it expands */
} CommandPart;

typedef struct FileUse {
    size_t part;
    FileAccess access;
    Text path;                /* absent if it cannot be known */
    Text glob;                /* what is to be matched below the path; or absent */
    const NameFilter *filter; /* it reaches the files below the path that pass this; or NULL */
    Text lands_in;      /* the use is of each match's name in this folder, as in `cp *.c old`; or absent */
    bool recursive;     /* it reaches everything below the path, or below what the filter passes */
    bool splits;        /* a name with a space in it would become other words */
    bool may_be_option; /* so would a name that starts with a hyphen */
    bool found;         /* the command is given the paths that pass the filter, one by one */
} FileUse;

typedef struct Effects {
    const char *unclear; /* why it cannot be taken apart, in which case the whole is its one part; or NULL */
    const CommandPart *parts;
    size_t part_count;
    const FileUse *uses;
    size_t use_count;
} Effects;

typedef struct Examined Examined;

/* What made a test on commands or files go against a call. */
typedef struct Decider {
    const CommandPart *part; /* or NULL */
    Text file;               /* may be absent */
} Decider;

/* Where a call starts from. Either may be absent, if it is not known. */
typedef struct StartFolders {
    Text folder;
    Text home;
} StartFolders;

/* From a command line, or from a list of words that is run without a shell. */
Effects effects_of_command(const Value *command, StartFolders start, Arena *arena, Work *work);
/* From a patch in the format of Codex's apply_patch. */
Effects effects_of_patch(const Value *patch, StartFolders start, Arena *arena, Work *work);
/* From a path, or a list of them. */
Effects effects_of_paths(const Value *paths, FileAccess access, StartFolders start, Arena *arena, Work *work);
