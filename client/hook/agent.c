#include "client/hook/agent.h"

#include "proto/base/system.h"

#include <unistd.h>

typedef enum Role {
    ROLE_AGENT,
    ROLE_GO_BETWEEN, /* `sh -c`, through which hosts start a hook, or a wrapper such as `timeout` */
    ROLE_PERSON,     /* an interactive shell, or the manager of the user's whole session */
} Role;

static bool is_one_of(const char *program, const char *const *names) {
    const char *slash = strrchr(program, '/');
    /* A login shell's name starts with a dash. */
    const char *name = slash ? slash + 1 : program + (*program == '-');
    while (*names && strcmp(*names, name) != 0)
        names++;
    return *names;
}

static Role role_of(pid_t pid) {
    static const char *const SHELLS[] = {"sh",  "ash", "bash", "dash", "fish",
                                         "ksh", "nu",  "tcsh", "zsh",  NULL};
    static const char *const WRAPPERS[] = {"time", "timeout", NULL};
    CLEANUP(buffer_deinit) Buffer words = {0};
    system_command_line(pid, &words);
    const char *word = buffer_string(&words), *end = word + words.size;
    if (is_one_of(word, (const char *const[]){"systemd", NULL}))
        return ROLE_PERSON;
    if (!is_one_of(word, SHELLS))
        return is_one_of(word, WRAPPERS) ? ROLE_GO_BETWEEN : ROLE_AGENT;
    while ((word += strlen(word) + 1) < end) {
        if (strcmp(word, "--init-file") == 0 || strcmp(word, "--rcfile") == 0)
            return ROLE_PERSON;
        if (word[0] != '-')
            return ROLE_AGENT;
        if (word[1] != '-' && strchr(word, 'c'))
            return ROLE_GO_BETWEEN;
    }
    return ROLE_PERSON;
}

pid_t agent_process(void) {
    ProcessStatus status;
    /* Never the first process, which adopts a hook whose host has died, and from which everyone descends. */
    for (pid_t pid = getppid(); pid > 1 && system_process_status(pid, &status); pid = status.parent) {
        Role role = role_of(pid);
        if (role != ROLE_GO_BETWEEN)
            return role == ROLE_AGENT ? pid : 0;
    }
    return 0;
}
