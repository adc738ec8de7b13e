/* The helpers that every other test trusts. */
#include "tests/support/daemon.h"

#include <signal.h>

SUITE(harness);

Test(harness, a_program_gives_its_status_and_both_streams) {
    Outcome outcome = program_run((Launch){.argv = STRINGS("sh", "-c", "cat; echo $WORD >&2; exit 3"),
                                           .env = STRINGS("WORD=err"),
                                           .input = "in"});
    assert_status(outcome, 3);
    assert_string(outcome.out, "in");
    assert_string(outcome.err, "err\n");

    Program program = program_start((Launch){.argv = STRINGS("cat"), .interactive = true});
    assert_status(program_end(&program, SIGKILL), 128 + SIGKILL);
}

Test(harness, a_pattern_may_leave_out_keys_and_nothing_else) {
    const Value *value = json_value("{'a':1,'b':[{'c':'x','d':0.5}],'e':null}");
    assert_like(value, "{'b':[{'d':0.5}],'e':null,'f':null}");
    const char *others[] = {"{'a':2}",       "{'a':null}", "{'a':{}}", "{'b':[]}",
                            "{'b':[{},{}]}", "{'f':1}",    "[]"};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        cr_assert_not(value_is_like(value, json_value("%s", others[i])), "%s", others[i]);
    assert_string(string_at(value, "b.0.c"), "x");
}
