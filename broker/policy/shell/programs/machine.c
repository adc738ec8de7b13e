/* Programs that usually only report on the machine, but can be told to change it or to print its secrets. */
#include "broker/policy/match/pattern.h"
#include "broker/policy/shell/programs/programs.h"

static bool has_only_options(const Arguments *arguments, const char *names) {
    for (size_t i = 0; i < arguments->option_count; i++)
        if (!is_listed(names, arguments->options[i].name))
            return false;
    return true;
}

/*
 * -e lists every process, and BSD's `e` prints their environments. When its options do not fit together, ps
 * reads them all again as BSD's. So -e is only taken at its word in the usual combinations.
 */
static bool may_be_read_as_bsd(const Arguments *arguments) {
    return arguments->operands.count ||
           !(has_only_options(arguments, "-e -f -F -l -L -H -w --sort --forest --no-headers") ||
             has_only_options(arguments, "-e -o -L -H -w --sort --forest --no-headers"));
}

/* Whether the next word is this one's value, as in `ps axo pid,user`. */
static bool awaits_value(Text letters) {
    static const char TAKE_VALUE[] = "oOkpqtU";
    return letters.size && is_one_of(letters.data[letters.size - 1], TAKE_VALUE) &&
           !has_any_of((Text){letters.data, letters.size - 1}, TAKE_VALUE);
}

static bool ps_prints_environments(const Run *run, const Arguments *arguments) {
    if (arguments->hides_option || arguments->spills.count || arguments_have(arguments, "-E") ||
        (arguments_have(arguments, "-e") && may_be_read_as_bsd(arguments)))
        return true;
    /* The column `environ`. */
    for (size_t i = 0; i < run->arguments.count; i++)
        if (text_contains_folded(run->arguments.items[i].text, TEXT("env")))
            return true;
    bool is_value = false;
    for (size_t i = 0; i < arguments->operands.count; i++) {
        const Word *word = &arguments->operands.items[i];
        if (word->kind > WORD_NUMBERED || (!is_value && has_any_of(word->text, "e")))
            return true;
        is_value = !is_value && awaits_value(word->text);
    }
    return false;
}

/* Any operand but a +FORMAT is the new time. */
static bool date_sets_clock(const Arguments *arguments) {
    for (size_t i = 0; i < arguments->operands.count; i++)
        if (!text_starts_with(arguments->operands.items[i].text, TEXT("+")))
            return true;
    return arguments->hides_option || arguments_find(arguments, CHANGES_MODE);
}

static void note_write(const Run *run, Text path) {
    Word file = word_of(path);
    run_uses(run, &file, (FileUse){.access = ACCESS_WRITE});
}

void note_machine_use(const Run *run, const Arguments *arguments) {
    if (text_is(run->program, "ps") && ps_prints_environments(run, arguments))
        run_uses_unknown(run, ACCESS_READ);
    else if (text_is(run->program, "date") && date_sets_clock(arguments))
        note_write(run, TEXT("/dev/rtc"));
    else if (text_is(run->program, "hostname") && (arguments->operands.count || arguments->hides_option ||
                                                   arguments_find(arguments, CHANGES_MODE)))
        note_write(run, TEXT("/proc/sys/kernel/hostname"));
}
