/* What the files of this directory share while they read one text from left to right. */
#pragma once

#include "broker/audit/mask/extent.h"
#include "broker/audit/mask/names.h"
#include "broker/audit/mask/words.h"
#include "proto/base/buffer.h"

/* The work on one value and all that is in it. */
typedef struct Masker {
    const MaskRules *rules;
    Arena *arena;
    Work work;
    Buffer secrets;
    bool too_many;
} Masker;

typedef struct SecretOption SecretOption;

typedef struct TextScan {
    Masker *masker;
    Text text;
    bool is_secret;              /* the text as a whole has a secret's name */
    const SecretOption *program; /* the last that was named, of those whose short options take a secret */
    bool is_wrapped;             /* this command starts with one that runs another, such as sudo */
    NameKind next_value;         /* what a `name:` has said of the `value:` that follows */
    size_t block_end;            /* up to here, the settings are the members of a secret */
    bool is_in_key;              /* between the first and the last line of a private key */
    Ending quoted;               /* how far this text's quotes can be trusted, once `knows_quoted` */
    bool knows_quoted;
    size_t quotes_read; /* how far `open_quote` is known */
    char open_quote;
    bool met_apostrophe; /* which a shell would have taken for a quote */
    size_t copied;       /* how much of the text is in `out`, masked */
    Buffer out;
} TextScan;

/* False, now and from then on, once the work has run out. */
bool masker_spend(Masker *masker, size_t units);
void masker_note_secret(Masker *masker, Text secret);

/*
 * Each function that is given a position masks what it finds there, and returns the position to read on from,
 * which is never before the one given.
 */

/* scan.c */
size_t scan_hide(TextScan *scan, size_t start, size_t end);
/* As much of that part as secret_extent() allows. */
size_t scan_hide_extent(TextScan *scan, size_t start, size_t end, Ending ending);
/* The masked text, or the same one. Ends the scan. */
Text scan_result(TextScan *scan);

/* values.c: the value of a name of that kind, in a text or as all the rest of one. */
size_t scan_value(TextScan *scan, size_t at, NameKind kind);
size_t scan_whole_value(TextScan *scan, size_t at, NameKind kind);
/* The same, for a value that may be several words up to the end of its line. */
size_t scan_line_value(TextScan *scan, size_t at, NameKind kind);
/* Whether only plain words follow on that line. */
bool is_phrase(Text text, size_t at);
/* As scan_value(), only if it is quoted or does not look like a word of a language. */
size_t scan_likely_value(TextScan *scan, size_t at);
/* The password of `user:password`, or of Samba's `user%password`. */
size_t scan_user_and_password(TextScan *scan, size_t at);
/* The size of the quote at that position, with any backslashes before it; or 0. */
size_t quote_size(Text text, size_t at);

/* shapes.c: secrets that need no name. */
size_t scan_token(TextScan *scan, size_t start, size_t end);
/* Only if it is written in fours, as no order's number is. */
size_t scan_card_number(TextScan *scan, size_t start);
size_t scan_url(TextScan *scan, Text scheme, size_t authority);
/* user:password@tcp(host), as Go names a database. */
size_t scan_go_address(TextScan *scan, size_t password);
size_t scan_private_key(TextScan *scan, size_t at);

/* options.c: options such as `mysql -p`, which take a secret only in some programs. */
void scan_note_program(TextScan *scan, Text word);
size_t scan_short_option(TextScan *scan, size_t start, size_t end);
/* `echo x | docker login --password-stdin`, from after the `echo`. */
size_t scan_piped_password(TextScan *scan, size_t at);
/* The same for the item of an argument vector that follows the option. */
size_t scan_option_argument(TextScan *scan, Text option);

/* blocks.c: values that do not stand right after their name. */
/* The value or the members that follow `name:`, from after the colon: between braces, or on deeper lines. */
size_t scan_block(TextScan *scan, size_t name, size_t at, NameKind kind);
/* An element's content, from the end of its name. */
size_t scan_element(TextScan *scan, size_t at);
/* The name that a pair such as {value: x, name: y} gives after the value at that position; or NO_TEXT. */
Text name_after_value(TextScan *scan, size_t at);

/* text.c: all from that position on. */
void scan_rest(TextScan *scan, size_t at);
