/* bench-hook CALLS PROGRAM...: the median milliseconds that a program takes as a hook, before and after a
 * tool. */
#include "tests/bench/load/histogram.h"
#include "tests/bench/wire.h"

#include <err.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#define EVENT                                                                                                \
    "{\"hook_event_name\":\"%s\",\"session_id\":\"s\",\"prompt_id\":\"p\",\"tool_use_id\":\"%ld\",\"cwd\":"  \
    "\"%s\","                                                                                                \
    "\"tool_name\":\"Bash\",\"tool_input\":{\"command\":\"git status --short && npm test 2>&1 | tail "       \
    "-20\"},\"tool_response\":{}}"

static int64_t time_one(char **program, const char *event, long number, const char *folder) {
    int input[2], status;
    if (pipe2(input, O_CLOEXEC) < 0 || dprintf(input[1], EVENT, event, number, folder) < 0)
        err(1, "pipe");
    close(input[1]);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input[0], STDIN_FILENO);
    int64_t start = clock_nanos();
    pid_t pid;
    if (posix_spawnp(&pid, program[0], &actions, NULL, program, environ) || waitpid(pid, &status, 0) < 0 ||
        status)
        errx(1, "%s did not allow the call", program[0]);
    int64_t nanos = clock_nanos() - start;
    posix_spawn_file_actions_destroy(&actions);
    close(input[0]);
    return nanos;
}

int main(int argc, char **argv) {
    static Histogram before, after;
    char folder[1024];
    if (argc < 3 || !getcwd(folder, sizeof folder))
        errx(2, "usage: bench-hook CALLS PROGRAM...");
    for (long call = (long)number_argument(argv[1]); call > 0; call--) {
        histogram_add(&before, time_one(argv + 2, "PreToolUse", call, folder));
        histogram_add(&after, time_one(argv + 2, "PostToolUse", call, folder));
    }
    printf("before=%.3f after=%.3f\n", (double)histogram_quantile(&before, 0.5) / 1e6,
           (double)histogram_quantile(&after, 0.5) / 1e6);
    return 0;
}
