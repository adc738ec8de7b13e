/* Peers that misbehave. The others are served all the while, and the broker's memory stays bounded. */
#include "tests/faults/faults.h"

#include <poll.h>
#include <pthread.h>
#include <sqlite3.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/socket.h>

#define MIB (1L << 20)

/* The most memory that it has ever held. */
static void assert_memory_below(const Daemon *daemon, long mib) {
    const char *status = file_read(formatted("/proc/%d/status", daemon->program.pid)).data;
    long held = strtol(strstr(status, "VmHWM:") + strlen("VmHWM:"), NULL, 10) / 1024;
    cr_log_info("%s: at most %ld MiB", criterion_current_test->name, held);
    /* AddressSanitizer pads every block, and keeps 256 MiB of freed ones. */
    bool sanitized = strstr(file_read(formatted("/proc/%d/maps", daemon->program.pid)).data, "asan");
    cr_assert_lt(held, sanitized ? 3 * mib + 400 : mib, "the broker held %ld MiB", held);
}

static void assert_serving(Daemon *daemon) {
    assert_allowed(daemon, "'tool':'t','request_id':'bystander'");
    Wire *newcomer = wire_open(daemon->admin_socket);
    ask(newcomer, "status", "{}");
    wire_close(newcomer);
}

static Text many(const char *method, const Value *params, int count) {
    CLEANUP(buffer_deinit) Buffer out = {0};
    for (int i = 0; i < count; i++)
        wire_pack(&(Wire){0}, &out, method, params);
    return text_copy(scratch_arena(), buffer_text(&out));
}

/* Sends them over and over until the broker, though it keeps serving others, takes no more. Returns the
 * bytes. */
static long send_until_ignored(Daemon *daemon, Wire *wire, Text requests) {
    long sent = 0;
    for (int idle = 0; idle < 200;) {
        size_t at = (size_t)sent % requests.size;
        ssize_t step =
            send(wire->socket, requests.data + at, requests.size - at, MSG_DONTWAIT | MSG_NOSIGNAL);
        idle = step > 0 ? 0 : idle + 1;
        sent += step > 0 ? step : 0;
        require(sent < 256 * MIB, "the broker goes on reading");
        ask(daemon->agent, "hello", "{}");
    }
    return sent;
}

Test(peers, one_that_never_reads_stops_being_read_and_loses_nothing) {
    Daemon *daemon = DAEMON();
    Wire *deaf = wire_open(daemon->agent_socket);
    Text requests = many("check", call_params("'tool':'t'"), 1000);
    long calls = send_until_ignored(daemon, deaf, requests) / (long)(requests.size / 1000);
    assert_serving(daemon);
    assert_memory_below(daemon, 64);
    for (long count = 1; count <= calls; count++)
        require(integer_at(wire_receive(deaf).result, "count") == count, "reply %ld", count);
    daemon_stop(daemon);
}

Test(peers, one_that_asks_for_large_replies_and_reads_none_holds_little_and_delays_no_stop) {
    Daemon *daemon = DAEMON();
    ask(wire_open(daemon->admin_socket), "watch", "{}");
    count_answers(daemon, 500, formatted("'tool':'t','args':'%s'", repeated("x", 16000)), "{}");
    send_until_ignored(daemon, wire_open(daemon->admin_socket),
                       many("events", json_value("{'limit':1000}"), 1000));
    assert_serving(daemon);
    assert_memory_below(daemon, 64);
    daemon_stop(daemon);
}

typedef struct Flood {
    Wire *wire;
    Text bytes;
    pthread_t thread;
} Flood;

static void *pour(void *argument) {
    Flood *flood = argument;
    while (send(flood->wire->socket, flood->bytes.data, flood->bytes.size, MSG_NOSIGNAL) > 0)
        continue;
    return NULL;
}

Test(peers, a_flood_takes_only_its_share) {
    Daemon *daemon = DAEMON();
    CLEANUP(buffer_deinit) Buffer notifications = {0};
    for (int i = 0; i < 5000; i++) {
        message_begin_notification(&notifications, "record");
        pack_value(&notifications, json_value("{'type':'app.noise','request_id':'flood'}"));
    }
    Flood floods[4];
    for (Flood *flood = floods; flood < floods + COUNT_OF(floods); flood++) {
        *flood = (Flood){wire_open(daemon->agent_socket), buffer_text(&notifications)};
        cr_assert_eq(pthread_create(&flood->thread, NULL, pour, flood), 0);
    }
    long noise = quick_or_soak(30000, 2000000);
    while (integer_at(assert_allowed(daemon, "'tool':'t'"), "event_id") < noise)
        assert_serving(daemon);
    assert_memory_below(daemon, 64);
    daemon_stop(daemon);
    for (Flood *flood = floods; flood < floods + COUNT_OF(floods); flood++)
        pthread_join(flood->thread, NULL);
}

Test(peers, a_trickle_holds_only_the_bytes_that_have_come) {
    Daemon *daemon = DAEMON();
    Wire *wires[500];
    for (size_t i = 0; i < COUNT_OF(wires); i++)
        wire_send(wires[i] = wire_open(daemon->agent_socket),
                  TEXT("\x94\x00\x01\xa5hello\x91\xdd\x00\x01\x80\x00\xdb\x00\xf0\x00\x00"));
    for (long round = 0; round < quick_or_soak(20, 2000); round++) {
        for (size_t i = 0; i < COUNT_OF(wires); i++)
            require(wire_send(wires[i], TEXT("x")), "connection %zu was closed", i);
        assert_serving(daemon);
    }
    assert_memory_below(daemon, 64);
    daemon_stop(daemon);
}

static Text maximal_check(void) {
    return many("check", call_params("'tool':'t','args':'%s'", repeated("x", 16 * MIB - 100)), 1);
}

static bool was_closed(const Wire *wire) {
    return poll(&(struct pollfd){.fd = wire->socket, .events = POLLRDHUP}, 1, 0) == 1;
}

Test(peers, past_256_mib_for_one_user_the_largest_holder_is_closed) {
    Daemon *daemon = DAEMON();
    Text message = maximal_check();
    Wire *small = wire_open(daemon->agent_socket), *wires[40];
    wire_send(small, (Text){message.data, 1000});
    for (size_t i = 0; i < COUNT_OF(wires); i++) {
        wire_send(wires[i] = wire_open(daemon->agent_socket), (Text){message.data, message.size - 1});
        assert_serving(daemon);
        size_t open = 0;
        for (size_t j = 0; j <= i; j++)
            open += !was_closed(wires[j]);
        require(i < 15 ? open == i + 1 : open >= 14 && open <= 17, "%zu of %zu are open", open, i + 1);
    }
    wire_send(small, (Text){message.data + 1000, message.size - 1000});
    assert_memory_below(daemon, 256 + 64);
    cr_assert_not(was_closed(daemon->agent));
    daemon_stop(daemon);
}

Test(peers, maximal_messages_one_after_another_leave_nothing_behind) {
    Daemon *daemon = DAEMON();
    Text longest = maximal_check(),
         fullest = many("check", call_params("'tool':'t','args':[%s0]", repeated("0,", 99900)), 1);
    for (long i = 0; i < quick_or_soak(20, 400); i++) {
        Wire *wire = wire_open(daemon->agent_socket);
        wire_send(wire, i % 2 ? longest : fullest);
        assert_serving(daemon);
        assert_like(wire_result(wire, 1), "{'decision':'allow'}");
    }
    assert_memory_below(daemon, 96);
    daemon_stop(daemon);
}

Test(peers, waits_count_against_the_quota) {
    Daemon *daemon = DAEMON(.policy = "require_approval: [pay]");
    const char *id = assert_held(daemon, "'tool':'pay'");
    Text waits = many("wait", json_value("{'approval_id':'%s','timeout_ms':3600000}", id), 10000);
    Wire *hoarder = wire_open(daemon->agent_socket);
    long rounds = 0, most = quick_or_soak(5, 2000);
    for (; rounds < most && wire_send(hoarder, waits); rounds++)
        assert_serving(daemon);
    cr_assert_lt(rounds, 2000, "twenty million waits were taken");
    approve(daemon, id);
    assert_serving(daemon);
    assert_memory_below(daemon, 256 + 64);
    daemon_stop(daemon);
}

static void few_descriptors(void) {
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){48, 48});
}

Test(peers, out_of_descriptors_it_serves_those_it_has_and_later_the_rest) {
    Daemon *daemon = DAEMON(.policy = "require_approval: [pay]", .prepare = few_descriptors);
    Wire *wires[100];
    for (size_t i = 0; i < COUNT_OF(wires); i++)
        wire_request(wires[i] = wire_open(daemon->agent_socket), "check", "{'tool':'t','request_id':'r'}");
    eventually(strstr(daemon_log(daemon), "open files"));
    cr_assert_eq(count_answers(daemon, 5000, "'tool':'t','request_id':'r%d'", "{'decision':'allow'}"), 5000);
    daemon->admin = wire_open(daemon->admin_socket);
    approve(daemon, assert_held(daemon, "'tool':'pay'"));
    daemon_reload(daemon, "require_approval: [pay, mail]");
    assert_allowed(daemon, "'tool':'pay'");
    for (size_t i = 0; i < COUNT_OF(wires); i++) {
        assert_like(wire_result(wires[i], 1), "{'decision':'allow'}");
        wire_close(wires[i]);
    }
    assert_serving(daemon);
    assert_memory_below(daemon, 64);
    cr_assert_lt(strlen(daemon_stop(daemon)), 4000, "the log repeats itself");
}

static bool warns_of_the_log(Daemon *daemon) {
    return strstr(json_text(member(ask(daemon->admin, "status", "{}"), "warnings")), "reader");
}

static void write_some(Daemon *daemon) {
    const char *call = formatted("'tool':'t','args':'%s'", repeated("x", 16000));
    cr_assert_eq(count_answers(daemon, 200, call, "{'decision':'allow'}"), 200);
    scratch_clear();
}

Test(peers, a_long_outside_reader_stops_nobody_and_is_reported) {
    Daemon *daemon = DAEMON(.simulated = true);
    sqlite3 *reader;
    sqlite3_open_v2(daemon->database, &reader, SQLITE_OPEN_READONLY, NULL);
    cr_assert_eq(sqlite3_exec(reader, "BEGIN; SELECT count(*) FROM audit", NULL, NULL, NULL), SQLITE_OK);
    for (int round = 0; !warns_of_the_log(daemon); round++) {
        cr_assert_lt(round, 100, "status never warned");
        write_some(daemon);
    }
    assert_memory_below(daemon, 64);
    sqlite3_close(reader);
    for (int round = 0; warns_of_the_log(daemon); round++) {
        cr_assert_lt(round, 10, "the log never shrank");
        write_some(daemon);
    }
    daemon_stop(daemon);
}

Test(peers, the_queue_of_approvals_ends_at_100000) {
    Daemon *daemon = DAEMON(.policy = "require_approval: [pay]", .simulated = true);
    int asked = (int)quick_or_soak(5000, 100001), room = asked < 100000 ? asked : 100000;
    cr_assert_eq(count_answers(daemon, asked, "'tool':'pay','request_id':'r%d'", "{'decision':'escalate'}"),
                 room);
    cr_assert_eq(daemon_sql_integer(daemon, "SELECT count(*) FROM audit WHERE code = 'APPROVAL_QUEUE_FULL'"),
                 asked - room);
    assert_like(ask(daemon->admin, "status", "{}"), "{'pending':%d}", room);
    approve(daemon, assert_held(daemon, "'tool':'pay','request_id':'r0'"));
    assert_held(daemon, "'tool':'pay'");
    assert_memory_below(daemon, 64);
    daemon_stop(daemon);
}

Test(peers, the_queue_of_approvals_ends_at_1_gib) {
    Daemon *daemon = DAEMON(.policy = "require_approval: [pay]", .simulated = true);
    for (long i = 1; i <= quick_or_soak(3, 257); i++) {
        const Value *answer =
            decide(daemon, "'tool':'pay','request_id':'r%ld','args':'%s'", i, repeated("x", 4 * MIB - 2));
        assert_like(answer, "{'code':'%s'}", i <= 256 ? "APPROVAL_REQUIRED" : "APPROVAL_QUEUE_FULL");
        scratch_clear();
    }
    assert_memory_below(daemon, 128);
    daemon_stop(daemon);
}
