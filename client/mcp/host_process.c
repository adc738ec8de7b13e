#include "client/mcp/host_process.h"

#include "proto/base/system.h"

#include <unistd.h>

static bool is_one_of(const char *program, const char *const *names) {
    const char *slash = strrchr(program, '/');
    /* A login shell's name starts with a dash. */
    const char *name = slash ? slash + 1 : program + (*program == '-');
    while (*names && strcmp(*names, name) != 0)
        names++;
    return *names;
}

/* Whether it is a shell that runs no script, or the manager of the user's whole login. */
static bool is_a_persons(pid_t pid) {
    static const char *const SHELLS[] = {"sh",  "ash", "bash", "dash", "fish",
                                         "ksh", "nu",  "tcsh", "zsh",  NULL};
    CLEANUP(buffer_deinit) Buffer words = {0};
    system_command_line(pid, &words);
    const char *word = buffer_string(&words), *end = word + words.size;
    if (!is_one_of(word, SHELLS))
        return is_one_of(word, (const char *const[]){"systemd", NULL});
    while ((word += strlen(word) + 1) < end) {
        if (strcmp(word, "--init-file") == 0 || strcmp(word, "--rcfile") == 0 ||
            strcmp(word, "--init-command") == 0)
            return true;
        if (word[0] != '-')
            return false;
    }
    return true;
}

/* The host made the pipe that we read. So whoever reads it too, such as `sh -c`, only stands between us. */
pid_t host_process(void) {
    pid_t pid = getppid();
    ProcessStatus status;
    while (system_shares_input_pipe(pid) && system_process_status(pid, &status))
        pid = status.parent;
    /* The first process adopts a hook whose host has died, and everyone descends from it. */
    return pid > 1 && !is_a_persons(pid) ? pid : 0;
}
