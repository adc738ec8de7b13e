/*
 * bench-stall SOCKET denied|held: how long the costliest calls within the protocol's limits hold a broker
 * that runs setups/costly.yaml. Prints NAME=MILLISECONDS for each. The clock starts when the broker has read
 * all but the last byte, since until then it serves others between reads.
 */
#include "proto/wire/limits.h"
#include "proto/wire/message.h"
#include "tests/bench/wire.h"

#include <err.h>
#include <linux/sockios.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    MOST_VALUES = MAX_MESSAGE_VALUES - 32,
};

/* To fill a message, or else the most that an approval may store. */
static bool is_for_approval;

static size_t most_bytes(void) {
    return is_for_approval ? MAX_APPROVAL_JSON_BYTES - 4 * MOST_VALUES : MAX_MESSAGE_BYTES - 1024;
}

static void pack_repeated(Buffer *out, const char *start, const char *part, size_t size) {
    CLEANUP(buffer_deinit) Buffer text = {0};
    buffer_add_text(&text, text_of(start));
    while (text.size + strlen(part) <= size)
        buffer_add_text(&text, text_of(part));
    pack_text(out, buffer_text(&text));
}

static void pack_backtracking(Buffer *out) {
    pack_repeated(out, "", "a", 64);
}

static void pack_long_text(Buffer *out) {
    pack_repeated(out, "", "a", most_bytes());
}

static void pack_control_characters(Buffer *out) {
    pack_repeated(out, "", "\x01", most_bytes() / (is_for_approval ? strlen("\\u0001") : 1));
}

static void pack_accented_text(Buffer *out) {
    pack_repeated(out, "", "é", most_bytes());
}

static void pack_long_path(Buffer *out) {
    pack_repeated(out, "/srv", "/a/..", most_bytes());
}

static void pack_long_host(Buffer *out) {
    pack_repeated(out, "https://", "a.", most_bytes());
}

static void pack_many_texts(Buffer *out) {
    pack_array(out, MOST_VALUES);
    for (size_t i = 0; i < MOST_VALUES; i++)
        pack_repeated(out, "", "a", most_bytes() / MOST_VALUES - 2);
}

static void pack_many_floats(Buffer *out) {
    size_t count = is_for_approval ? MAX_APPROVAL_FLOATS : MOST_VALUES;
    pack_array(out, count);
    for (size_t i = 0; i < count; i++)
        pack_double(out, 1e-300 / (double)(i + 3));
}

/* They share a long start, which each comparison of a sort has to pass. */
static void pack_many_keys(Buffer *out) {
    pack_map(out, MOST_VALUES / 2);
    for (size_t i = 0; i < MOST_VALUES / 2; i++) {
        char key[MAX_MESSAGE_BYTES / (MOST_VALUES / 2)];
        snprintf(key, sizeof(key), "%0*zu", (int)(most_bytes() / (MOST_VALUES / 2)) - 5,
                 i * 7919 % (MOST_VALUES / 2));
        pack_text(out, text_of(key));
        pack_nil(out);
    }
}

typedef struct Case {
    const char *name;
    void (*pack_argument)(Buffer *out);
} Case;

static const Case cases[] = {
    {"backtracking", pack_backtracking},
    {"long-text", pack_long_text},
    {"control-characters", pack_control_characters},
    {"accented-text", pack_accented_text},
    {"long-path", pack_long_path},
    {"long-host", pack_long_host},
    {"many-texts", pack_many_texts},
    {"many-floats", pack_many_floats},
    {"many-keys", pack_many_keys},
};

static void pack_call(Buffer *out, const char *tool, const Case *costly) {
    message_begin_request(out, 1, "check");
    Group params = group_begin_map(out);
    group_string(&params, "tool", tool);
    group_string(&params, "request_id", costly->name);
    Group args = group_begin_map(group_key(&params, "args"));
    costly->pack_argument(group_key(&args, "value"));
    group_end(&args);
    group_end(&params);
}

static void await_read(int fd) {
    for (int unread; ioctl(fd, SIOCOUTQ, &unread) == 0 && unread;)
        usleep(1000);
}

static double millis_held(int fd, const char *tool, const Case *costly) {
    CLEANUP(buffer_deinit) Buffer call = {0};
    pack_call(&call, tool, costly);
    wire_send(fd, (Text){call.data, call.size - 1});
    await_read(fd);
    int64_t start = clock_nanos();
    wire_send(fd, (Text){call.data + call.size - 1, 1});
    /* Any other error would mean that the call was never judged. */
    Text error = value_text(value_get(wire_reply(fd).error, "message"));
    if (error.data && !memmem(error.data, error.size, "approver", strlen("approver")))
        errx(1, "%s: %.*s", costly->name, TEXT_ARGS(error));
    return (double)(clock_nanos() - start) / 1e6;
}

int main(int argc, char **argv) {
    if (argc != 3)
        errx(2, "usage: bench-stall SOCKET denied|held");
    is_for_approval = strcmp(argv[2], "held") == 0;
    int fd = wire_connect(argv[1]);
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        printf("%s=%.1f\n", cases[i].name, millis_held(fd, argv[2], &cases[i]));
    return 0;
}
