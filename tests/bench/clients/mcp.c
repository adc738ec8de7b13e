/*
 * bench-mcp CALLWARDEN SOCKET CALLS
 *
 * Prints the mean microseconds that `callwarden mcp` adds to a tools/call, one call after another. The
 * server is this program, run with --serve. A proxy is one request, and the benchmark's policy allows a
 * request 100 calls, so each hundred gets new processes, whose start is not timed.
 */
#include "proto/base/timestamp.h"

#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    WARM_UP_CALLS = 5,
    TIMED_CALLS = 95,
    LINE_SIZE = 1024,
};

#define REQUEST                                                                                              \
    "{\"jsonrpc\":\"2.0\",\"id\":%ld,\"method\":\"tools/call\","                                             \
    "\"params\":{\"name\":\"search\",\"arguments\":{\"query\":\"weather in Lisbon\",\"limit\":10}}}\n"
#define RESPONSE                                                                                             \
    "{\"jsonrpc\":\"2.0\",\"id\":%ld,\"result\":{\"content\":[{\"type\":\"text\",\"text\":\"sunny\"}]}}\n"

typedef struct Server {
    pid_t pid;
    FILE *input;
    FILE *output;
} Server;

static int serve(void) {
    char line[LINE_SIZE];
    for (long id = 0; fgets(line, sizeof line, stdin); id++) {
        printf(RESPONSE, id);
        fflush(stdout);
    }
    return 0;
}

static Server server_start(char *const *command) {
    int input[2], output[2];
    pid_t pid = pipe2(input, O_CLOEXEC) == 0 && pipe2(output, O_CLOEXEC) == 0 ? fork() : -1;
    if (pid < 0)
        err(1, "cannot start %s", command[0]);
    if (pid == 0) {
        dup2(input[0], STDIN_FILENO);
        dup2(output[1], STDOUT_FILENO);
        execvp(command[0], command);
        err(1, "cannot run %s", command[0]);
    }
    close(input[0]);
    close(output[1]);
    return (Server){pid, fdopen(input[1], "w"), fdopen(output[0], "r")};
}

static void call(const Server *server, long id) {
    char line[LINE_SIZE] = "";
    fprintf(server->input, REQUEST, id);
    fflush(server->input);
    if (!fgets(line, sizeof line, server->output) || !strstr(line, "sunny"))
        errx(1, "call %ld did not run: %s", id, line);
}

static int64_t time_calls(char *const *command, long calls) {
    Server server = server_start(command);
    long id = 0;
    while (id < WARM_UP_CALLS)
        call(&server, id++);
    int64_t start = clock_micros(CLOCK_MONOTONIC);
    while (id < WARM_UP_CALLS + calls)
        call(&server, id++);
    int64_t elapsed = clock_micros(CLOCK_MONOTONIC) - start;
    fclose(server.input);
    fclose(server.output);
    waitpid(server.pid, NULL, 0);
    return elapsed;
}

int main(int argc, char **argv) {
    if (argc == 2 && strcmp(argv[1], "--serve") == 0)
        return serve();
    long calls = argc == 4 ? strtol(argv[3], NULL, 10) : 0;
    if (calls <= 0)
        errx(2, "usage: bench-mcp CALLWARDEN SOCKET CALLS");
    char *direct[] = {argv[0], "--serve", NULL};
    char request[32];
    char *guarded[] = {argv[1], "mcp", "--socket", argv[2],   "--request",
                       request, "--",  argv[0],    "--serve", NULL};
    int64_t added = 0;
    for (long left = calls; left > 0; left -= TIMED_CALLS) {
        long count = left < TIMED_CALLS ? left : TIMED_CALLS;
        /* The policy allows a request only so many calls. */
        snprintf(request, sizeof request, "mcp-%ld", left);
        added += time_calls(guarded, count) - time_calls(direct, count);
    }
    printf("%.1f\n", (double)added / (double)calls);
    return 0;
}
