/* Redis, doing the broker's work in one cached script a call: setups/check.lua and setups/finish.lua. */
#include "tests/bench/load/target.h"

#include "proto/base/embedded.h"

#include <err.h>
#include <stdlib.h>
#include <sys/socket.h>

extern const EmbeddedFile REDIS_SCRIPTS[];

enum {
    SHA_DIGITS = 40
};

static char finish_sha[SHA_DIGITS + 1];

static void add_number(Buffer *out, char kind, size_t number) {
    char room[24];
    char *start = room + sizeof(room);
    do
        *--start = (char)('0' + number % 10);
    while (number /= 10);
    *--start = kind;
    buffer_add(out, start, (size_t)(room + sizeof(room) - start));
    buffer_add_text(out, TEXT("\r\n"));
}

static void add_command(Buffer *out, TextList words) {
    add_number(out, '*', words.count);
    for (size_t i = 0; i < words.count; i++) {
        add_number(out, '$', words.items[i].size);
        buffer_add_text(out, words.items[i]);
        buffer_add_text(out, TEXT("\r\n"));
    }
}

#define ADD_COMMAND(out, ...)                                                                                \
    add_command(out, (TextList){(Text[]){__VA_ARGS__}, COUNT_OF(((Text[]){__VA_ARGS__}))})

/* Sends the command, and expects a reply of exactly this size. */
static void ask(int fd, Buffer *command, char *reply, size_t size) {
    if (send(fd, command->data, command->size, 0) < 0 || recv(fd, reply, size + 1, 0) != (ssize_t)size)
        errx(1, "Redis refused to be set up");
    buffer_deinit(command);
}

static void load_script(int fd, const char *name, char sha[static SHA_DIGITS + 1]) {
    const EmbeddedFile *script = REDIS_SCRIPTS;
    while (strcmp(script->name, name) != 0)
        script++;
    Buffer command = {0};
    char reply[sizeof("$40\r\n\r\n") + SHA_DIGITS];
    ADD_COMMAND(&command, TEXT("SCRIPT"), TEXT("LOAD"), script->content);
    ask(fd, &command, reply, sizeof(reply) - 1);
    memcpy(sha, reply + strlen("$40\r\n"), SHA_DIGITS);
}

static void prepare(int fd, Buffer *call) {
    char check_sha[SHA_DIGITS + 1] = "";
    char added[sizeof(":2\r\n")];
    Buffer command = {0};
    ADD_COMMAND(&command, TEXT("SADD"), TEXT("deny"), TEXT("fs_delete"), TEXT("shell"));
    ask(fd, &command, added, sizeof(added) - 1);
    load_script(fd, "check.lua", check_sha);
    load_script(fd, "finish.lua", finish_sha);
    ADD_COMMAND(call, TEXT("EVALSHA"), text_of(check_sha), TEXT("0"), TEXT(REQUEST_MARK), TEXT(CALL_TOOL),
                TEXT(CALL_AGENT), TEXT(CALL_ARGS), TEXT(CALL_AMOUNT), TEXT(CALL_CURRENCY),
                TEXT(ATTEMPT_MARK));
}

/* An allow is its stream entry's id, as a bulk string; a finish is an integer; a refusal is an error. */
static Reply read_reply(Text input) {
    const char *line_end = memchr(input.data, '\n', input.size);
    if (!line_end)
        return (Reply){REPLY_INCOMPLETE};
    size_t header = (size_t)(line_end + 1 - input.data);
    if (input.data[0] == ':')
        return (Reply){REPLY_FINISHED, header};
    if (input.data[0] != '$' || input.data[1] == '-')
        return (Reply){REPLY_WRONG};
    Text entry = {line_end + 1, strtoul(input.data + 1, NULL, 10)};
    size_t size = header + entry.size + 2;
    return (Reply){input.size < size ? REPLY_INCOMPLETE : REPLY_ALLOW, size, .event_name = entry};
}

static void write_finish(Buffer *out, const Reply *allow, const RequestId *request) {
    ADD_COMMAND(out, TEXT("EVALSHA"), text_of(finish_sha), TEXT("0"), text_of(request->text), TEXT(CALL_TOOL),
                TEXT(CALL_AGENT), allow->event_name, TEXT("12"));
}

const Target redis_target = {"redis", prepare, read_reply, write_finish};
