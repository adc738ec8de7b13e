/*
 * Generates command lines, some of them damaged, and gives each one that is judged clear to real bash. Every
 * program that bash starts must be among the parts. The lines have no slash, and their PATH holds only stubs
 * and a few wrappers, so nothing reaches outside the scratch folder.
 */
#include "broker/policy/shell/effects.h"
#include "proto/base/buffer.h"
#include "tests/support/dice.h"
#include "tests/support/program.h"
#include "tests/support/suite.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

SUITE(shell_against_bash);

enum {
    STUBS = 8,
    LINES = 800,
};

/* In a form, C is a command, S a simple one, W a word, P a stub, and Q a command in single quotes. */
static const char *const COMMANDS[] = {
    "S",
    "S",
    "S",
    "C; C",
    "C && C",
    "C || C",
    "S | S",
    "S & C",
    "C\nC",
    "( C )",
    "{ C; }",
    "! S",
    "if C; then C; else C; fi",
    "for v in W W; do C; done",
    "while S; do C; break; done",
    "v=W; C",
    "S # W\nC",
    "S <<e\nW C W\ne\nC",
    "S <<'e'\nW\ne\nC",
    "S <<-e\n\tW\n\te\nC",
    "S \\\n W",
    "v='w[$(P)]'; C",
    "v='-exec P ;'; C",
    "[[ W == W ]]",
    "[ W W ]",
    "[[ W -eq W ]]",
};
static const char *const SIMPLE[] = {
    "P",
    "P W",
    "P W W",
    "v=W P",
    "P W >f",
    ">f P",
    "P <<<W",
    "P 2>&1",
    "echo W W",
    "printf W W",
    "env v=W S",
    "timeout 5 S",
    "nice -n 1 S",
    "command S",
    "time S",
    "sh -c Q",
    "bash P",
    ". P",
    "bash -ec Q",
    "echo W | xargs S",
    "echo w | xargs -Iw P w",
    "find . -maxdepth 0 -exec S \\;",
    "find . -maxdepth 0 W",
    "export v=W",
    "read W <<<W",
    "unset W",
    "eval W",
    "W W",
};
static const char *const WORDS[] = {
    "w",        "P",          "'C'",      "\"C\"",   "$(C)",  "\"$(C)\"", "`S`",
    "\"`S`\"",  "<(C)",       "\\$",      "\\`S\\`", "$v",    "\"$v\"",   "${v}",
    "${v:-W}",  "\"${v#W}\"", "$((1+2))", "$((v))",  "{W,W}", "WW",       "$'W'",
    "\"\\\"\"", "\\;",        "\\#",      "w#",      "-v",    "$?",       "$(cat <<e\nW\ne\n)",
    "*",
};
static const char *const DAMAGE[] = {"'",  "\"", "`", "\\", "\\\n", "\n", "$", "(", ")",
                                     "{",  "}",  "[", "]",  ";",    "&",  "|", "#", " ",
                                     "\t", "<",  ">", "<<", "=",    "!",  ",", "e", "\r"};

static void generate(Buffer *line, const char *form, Dice *dice, int depth) {
    for (; *form; form++) {
        bool is_last = depth <= 0 || dice_one_in(dice, 4);
        if (*form == 'P' || (is_last && (*form == 'C' || *form == 'S'))) {
            buffer_format(line, "p%d", (int)dice_below(dice, STUBS));
        } else if (*form == 'C' || *form == 'S') {
            generate(line, *form == 'C' ? dice_pick(dice, COMMANDS) : dice_pick(dice, SIMPLE), dice,
                     depth - 1);
        } else if (*form == 'W') {
            generate(line, is_last ? "w" : dice_pick(dice, WORDS), dice, depth - 1);
        } else if (*form == 'Q') {
            CLEANUP(buffer_deinit) Buffer inner = {0};
            generate(&inner, "C", dice, depth);
            buffer_add_char(line, '\'');
            for (size_t i = 0; i < inner.size; i++)
                buffer_add_text(line, inner.data[i] == '\'' ? TEXT("'\\''") : (Text){inner.data + i, 1});
            buffer_add_char(line, '\'');
        } else {
            buffer_add_char(line, *form);
        }
    }
}

static const char *new_line(Dice *dice) {
    CLEANUP(buffer_deinit) Buffer whole = {0};
    generate(&whole, dice_pick(dice, COMMANDS), dice, 3);
    const char *line = formatted("%s", buffer_string(&whole));
    while (dice_one_in(dice, 2)) {
        size_t at = dice_below(dice, strlen(line) + 1), dropped = line[at] && dice_one_in(dice, 3);
        line =
            formatted("%.*s%s%s", (int)at, line, dropped ? "" : dice_pick(dice, DAMAGE), line + at + dropped);
    }
    return line;
}

static void make_programs(const char *bin) {
    static const char *const REAL[] = {"bash",  "sh",   "env", "timeout", "nice",
                                       "xargs", "find", "cat", "echo"};
    for (int i = 0; i < STUBS; i++) {
        const char *stub = formatted("%s/p%d", bin, i);
        file_write(stub, formatted("#!/bin/sh\necho p%d >>\"$STARTED\"\nexit %d\n", i, i % 3 == 2));
        require(chmod(stub, 0700) == 0, "cannot make %s", stub);
    }
    for (size_t i = 0; i < COUNT_OF(REAL); i++) {
        Text path = text_trim(text_of(RUN("bash", "-c", "type -P $0", REAL[i]).out));
        require(symlink(formatted("%.*s", TEXT_ARGS(path)), formatted("%s/%s", bin, REAL[i])) == 0, "no %s",
                REAL[i]);
    }
}

/* The stubs among the parts, as bits. False if it does not claim to know them all. */
static bool find_stubs(const char *line, unsigned *stubs) {
    Value command = value_of_text(text_of(line));
    Effects effects =
        effects_of_command(&command, (StartFolders){0}, scratch_arena(), &(Work){WORK_ON_ARGUMENTS});
    *stubs = 0;
    for (const CommandPart *part = effects.parts; part < effects.parts + effects.part_count; part++) {
        if (part->doubt)
            return false;
        for (int i = 0; i < STUBS && part->word_count; i++)
            *stubs |= (unsigned)text_is(part->words[0].text, formatted("p%d", i)) << i;
    }
    return true;
}

Test(shell_against_bash, no_program_that_bash_starts_is_missed) {
    const char *bin = scratch_directory(), *folder = scratch_directory(), *logs = scratch_directory();
    make_programs(bin);
    Dice dice = dice_seeded(16);
    size_t judged = 0, started = 0;
    for (int round = 0; round < LINES; round++) {
        scratch_clear();
        const char *line = new_line(&dice), *log = formatted("%s/%d", logs, round);
        unsigned stubs;
        /* With every stub among its parts, a line has none left to miss. */
        if (!find_stubs(line, &stubs) || stubs == (1U << STUBS) - 1)
            continue;
        judged++;
        /* Damage can take the `break` out of a loop. */
        program_run(
            (Launch){.argv = STRINGS("env", "-i", formatted("PATH=%s", bin), formatted("HOME=%s", folder),
                                     formatted("STARTED=%s", log), "timeout", "-s", "KILL", "1", "bash",
                                     "--norc", "-c", "--", line),
                     .directory = folder});
        const char *names = file_exists(log) ? file_read(log).data : "";
        for (const char *name = names; (name = strchr(name, 'p')) && name[1]; name++, started++)
            require(stubs & 1U << (name[1] - '0'), "bash started p%c in: %s", name[1], line);
    }
    cr_assert(judged > LINES / 4 && started > judged, "only %zu lines were judged, and started %zu", judged,
              started);
}
