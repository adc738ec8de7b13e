/* For each number on stdin, makes that many guarded calls and prints how many ran. */
#include <stdio.h>
#include <stdlib.h>

#include <callwarden.h>

static bool search(void *runs, callwarden_report *report) {
    (void)report;
    ++*(int *)runs;
    return true;
}

int main(void) {
    callwarden_client *client = callwarden_new(CALLWARDEN_OPTIONS(.agent_id = "c", .timeout_ms = 60000));
    char line[32];
    while (fgets(line, sizeof line, stdin)) {
        int runs = 0;
        for (long calls = strtol(line, NULL, 10); calls > 0; calls--)
            callwarden_guard(client, CALLWARDEN_CALL(.tool = "search"), search, &runs);
        printf("%d\n", runs);
        fflush(stdout);
    }
    callwarden_free(client);
    return 0;
}
