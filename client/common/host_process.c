#include "client/common/host_process.h"

#include "proto/base/system.h"

#include <unistd.h>

static const char *const SHELLS[] = {"sh", "ash", "bash", "dash", "fish", "ksh", "nu", "tcsh", "zsh", NULL};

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

/*
 * The host made the pipe that we read. A parent that reads the same pipe, such as `sh -c`, is only a
 * go-between, and is passed over.
 */
pid_t host_process(void) {
    pid_t pid = getppid();
    ProcessStatus status;
    while (system_shares_input_pipe(pid) && system_process_status(pid, &status))
        pid = status.parent;
    /*
     * If the host has died, process 1 has adopted us. It must not count as the host, since everything
     * descends from it.
     */
    return pid > 1 && !is_a_persons(pid) ? pid : 0;
}

static bool is_named(const char *word, const char *program) {
    return is_one_of(word, (const char *const[]){program, NULL});
}

pid_t host_process_named(const char *program) {
    pid_t nearest = host_process();
    bool passed_script = false;
    ProcessStatus status;
    for (pid_t pid = nearest; pid > 1 && system_process_status(pid, &status); pid = status.parent) {
        CLEANUP(buffer_deinit) Buffer words = {0};
        system_command_line(pid, &words);
        const char *first = buffer_string(&words);
        const char *second = strlen(first) < words.size ? first + strlen(first) + 1 : "";
        /* The second word is the program's if an interpreter runs it. */
        if (is_named(first, program) || is_named(second, program))
            return pid;
        passed_script |= *second && *second != '-';
        if (!is_one_of(first, SHELLS) || !passed_script || is_a_persons(pid))
            break;
    }
    return nearest;
}
