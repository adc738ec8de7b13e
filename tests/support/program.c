#include "tests/support/program.h"

#include "tests/support/suite.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static int memory_file(const char *content) {
    int file = memfd_create("stream", MFD_CLOEXEC);
    ssize_t size = content ? (ssize_t)strlen(content) : 0;
    require(file >= 0 && (!size || pwrite(file, content, (size_t)size, 0) == size), "%s", strerror(errno));
    return file;
}

/* Appending keeps whole what several processes write at once. */
static int output_file(void) {
    int file = memory_file(NULL);
    fcntl(file, F_SETFL, O_APPEND);
    return file;
}

static void set_environment(const char *const *settings) {
    for (size_t i = 0; environ[i];)
        if (text_starts_with(text_of(environ[i]), TEXT("CALLWARDEN_")))
            unsetenv(formatted("%.*s", (int)strcspn(environ[i], "="), environ[i]));
        else
            i++;
    for (; settings && *settings; settings++)
        if (strchr(*settings, '='))
            putenv((char *)*settings);
        else
            unsetenv(*settings);
}

static _Noreturn void become(const Launch *launch, int input, const Program *program) {
    dup2(input, STDIN_FILENO);
    dup2(program->out, STDOUT_FILENO);
    dup2(program->err, STDERR_FILENO);
    closefrom(STDERR_FILENO + 1);
    signal(SIGPIPE, SIG_DFL);
    set_environment(launch->env);
    if (launch->prepare)
        launch->prepare();
    /* After prepare, since a change of user clears it. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (!launch->directory || chdir(launch->directory) == 0)
        execvp(launch->argv[0], (char *const *)launch->argv);
    perror(launch->argv[0]);
    _exit(127);
}

Program program_start(Launch launch) {
    int input[2] = {-1, -1};
    if (launch.interactive)
        require(pipe2(input, O_CLOEXEC) == 0, "pipe: %s", strerror(errno));
    else
        input[0] = memory_file(launch.input);
    Program program = {.input = input[1], .out = output_file(), .err = output_file()};
    program.pid = fork();
    require(program.pid >= 0, "fork: %s", strerror(errno));
    if (program.pid == 0)
        become(&launch, input[0], &program);
    close(input[0]);
    return program;
}

static const char *written_to(int file) {
    struct stat status;
    require(fstat(file, &status) == 0, "fstat: %s", strerror(errno));
    char *content = arena_new(scratch_arena(), (size_t)status.st_size + 1);
    require(pread(file, content, (size_t)status.st_size, 0) == status.st_size, "%s", strerror(errno));
    return content;
}

const char *program_out(const Program *program) {
    return written_to(program->out);
}

const char *program_err(const Program *program) {
    return written_to(program->err);
}

bool program_has_ended(Program *program) {
    int status;
    if (!program->ended && waitpid(program->pid, &status, WNOHANG) == program->pid) {
        program->ended = true;
        program->status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    }
    return program->ended;
}

Outcome program_wait(Program *program) {
    if (program->input >= 0)
        close(program->input);
    eventually(program_has_ended(program));
    Outcome outcome = {program->status, program_out(program), program_err(program)};
    close(program->out);
    close(program->err);
    program->input = program->out = program->err = -1;
    return outcome;
}

Outcome program_end(Program *program, int signal) {
    if (!program->ended)
        kill(program->pid, signal);
    return program_wait(program);
}

Outcome program_run(Launch launch) {
    Program program = program_start(launch);
    return program_wait(&program);
}

Outcome assert_status_at(Outcome outcome, int expected, const char *file, int line) {
    if (outcome.status != expected)
        fail_at(file, line, "exit status %d, expected %d\nstderr: %s\nstdout: %s", outcome.status, expected,
                outcome.err, outcome.out);
    return outcome;
}

static size_t strings_count(const char *const *strings) {
    size_t count = 0;
    while (strings && strings[count])
        count++;
    return count;
}

const char *const *strings_join(const char *const *first, const char *const *second) {
    size_t before = strings_count(first), all = before + strings_count(second);
    const char **joined = arena_new(scratch_arena(), (all + 1) * sizeof *joined);
    for (size_t i = 0; i < all; i++)
        joined[i] = i < before ? first[i] : second[i - before];
    return joined;
}
