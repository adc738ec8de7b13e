#include "tests/bench/load/load.h"

#include "tests/bench/wire.h"

#include <ctype.h>
#include <err.h>
#include <math.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

enum {
    SILENCE_LIMIT_MS = 30000
};

typedef struct Flight {
    int64_t sent_at;
    RequestId request;
} Flight;

typedef struct Connection {
    int fd;
    Buffer input;
    RequestId request;
    size_t sent;
    size_t answered;
    int64_t due;     /* with a rate: of its next call */
    Flight *flights; /* a ring, as long as the pipeline */
} Connection;

typedef struct Load {
    const LoadOptions *options;
    LoadResult *result;
    Template call;
    Buffer output;
    size_t calls_left;
    size_t in_flight;
    int64_t now;
    int64_t measure_from;
    int64_t send_until;
} Load;

static _Noreturn void fail_on_reply(Text input) {
    char *shown = memory_new(input.size + 1);
    for (size_t i = 0; i < input.size; i++)
        shown[i] = isprint((unsigned char)input.data[i]) ? input.data[i] : ' ';
    errx(1, "an answer is not an allow: %.400s", shown);
}

static void receive(int fd, Buffer *input) {
    if (!wire_receive(fd, input))
        errx(1, "the server closed a connection");
}

static void flush(Load *load, int fd) {
    if (load->output.size)
        wire_send(fd, buffer_text(&load->output));
    load->output.size = 0;
}

static int64_t random_gap(const Load *load) {
    return (int64_t)(-log(1 - drand48()) * 1e9 / load->options->rate);
}

static bool has_room(const Load *load, const Connection *connection) {
    return connection->sent - connection->answered < load->options->pipeline && load->calls_left &&
           load->now < load->send_until;
}

static void fill_pipeline(Load *load, Connection *connection) {
    size_t pipeline = load->options->pipeline;
    while (has_room(load, connection) && connection->due <= load->now) {
        int64_t sent_at = connection->due ? connection->due : load->now;
        if (connection->due)
            connection->due += random_gap(load);
        if (connection->sent % CALLS_PER_REQUEST == 0)
            connection->request = request_id_new(!load->options->random_ids);
        template_fill(&load->call, &connection->request, &load->output);
        connection->flights[connection->sent++ % pipeline] = (Flight){sent_at, connection->request};
        load->calls_left--;
        load->in_flight++;
    }
    flush(load, connection->fd);
}

static void take_allow(Load *load, Connection *connection, const Reply *allow) {
    const Flight *flight = &connection->flights[connection->answered++ % load->options->pipeline];
    load->in_flight--;
    if (load->now >= load->measure_from)
        histogram_add(&load->result->latency, (uint64_t)(load->now - flight->sent_at));
    if (load->options->finish)
        load->options->target->write_finish(&load->output, allow, &flight->request);
}

static void take_replies(Load *load, Connection *connection) {
    receive(connection->fd, &connection->input);
    load->now = clock_nanos();
    Text rest = buffer_text(&connection->input);
    while (rest.size) {
        Reply reply = load->options->target->read_reply(rest);
        if (reply.kind == REPLY_INCOMPLETE)
            break;
        if (reply.kind == REPLY_WRONG)
            fail_on_reply(rest);
        if (reply.kind == REPLY_ALLOW)
            take_allow(load, connection, &reply);
        rest = (Text){rest.data + reply.size, rest.size - reply.size};
    }
    buffer_consume(&connection->input, connection->input.size - rest.size);
    /* A worker reports an outcome in a write of its own, not with its next call. */
    flush(load, connection->fd);
}

static int connect_next(const LoadOptions *options, size_t index) {
    return wire_connect(options->sockets[index % options->socket_count]);
}

/* The connection is left open until the program ends. */
static void open_idle(Load *load, size_t index) {
    int fd = connect_next(load->options, index);
    RequestId request = request_id_new(true);
    template_fill(&load->call, &request, &load->output);
    flush(load, fd);
    CLEANUP(buffer_deinit) Buffer input = {0};
    ReplyKind kind = REPLY_INCOMPLETE;
    while (kind == REPLY_INCOMPLETE) {
        receive(fd, &input);
        kind = load->options->target->read_reply(buffer_text(&input)).kind;
    }
    if (kind != REPLY_ALLOW)
        fail_on_reply(buffer_text(&input));
}

static Connection *connections_new(const LoadOptions *options, int epoll) {
    Connection *connections = memory_new(options->connections * sizeof(*connections));
    for (size_t i = 0; i < options->connections; i++) {
        Connection *connection = &connections[i];
        connection->fd = connect_next(options, i);
        connection->flights = memory_new(options->pipeline * sizeof(Flight));
        if (epoll_ctl(epoll, EPOLL_CTL_ADD, connection->fd, &(struct epoll_event){EPOLLIN, {connection}}) < 0)
            err(1, "epoll_ctl");
    }
    return connections;
}

static void connections_free(Connection *connections, size_t count) {
    for (size_t i = 0; i < count; i++) {
        close(connections[i].fd);
        buffer_deinit(&connections[i].input);
        free(connections[i].flights);
    }
    free(connections);
}

static void start_clock(Load *load) {
    const LoadOptions *options = load->options;
    load->now = clock_nanos();
    load->calls_left = options->calls ? options->calls : SIZE_MAX;
    load->measure_from = load->now + (options->calls ? 0 : (int64_t)(options->warmup_seconds * 1e9));
    load->send_until = options->calls ? INT64_MAX : load->measure_from + (int64_t)(options->seconds * 1e9);
}

static void take_what_is_ready(Load *load, int epoll, int timeout_ms) {
    struct epoll_event ready[256];
    int count = epoll_wait(epoll, ready, COUNT_OF(ready), timeout_ms);
    if (count == 0 && timeout_ms)
        errx(1, "the server has stopped answering");
    for (int i = 0; i < count; i++) {
        take_replies(load, ready[i].data.ptr);
        fill_pipeline(load, ready[i].data.ptr);
    }
}

static void send_at_rate(Load *load, Connection *connections, int epoll) {
    Connection *end = connections + load->options->connections;
    srand48(load->now);
    for (Connection *connection = connections; connection < end; connection++)
        connection->due = load->now + random_gap(load);
    for (; load->calls_left && load->now < load->send_until; load->now = clock_nanos()) {
        int64_t next = load->send_until;
        for (Connection *connection = connections; connection < end; connection++) {
            fill_pipeline(load, connection);
            next = has_room(load, connection) && connection->due < next ? connection->due : next;
        }
        int64_t nanos = next - load->now;
        ppoll(&(struct pollfd){epoll, POLLIN}, 1, &(struct timespec){nanos / 1000000000, nanos % 1000000000},
              NULL);
        take_what_is_ready(load, epoll, 0);
    }
}

void load_run(const LoadOptions *options, LoadResult *result) {
    Load load = {options, result};
    int epoll = epoll_create1(0);
    Connection *connections = connections_new(options, epoll);
    options->target->prepare(connections[0].fd, &load.call.bytes);
    template_find_marks(&load.call);
    for (size_t i = 0; i < options->idle; i++)
        open_idle(&load, i);

    start_clock(&load);
    if (options->rate)
        send_at_rate(&load, connections, epoll);
    for (size_t i = 0; i < options->connections; i++)
        fill_pipeline(&load, &connections[i]);
    while (load.in_flight)
        take_what_is_ready(&load, epoll, SILENCE_LIMIT_MS);
    result->seconds = (double)(load.now - load.measure_from) / 1e9;

    connections_free(connections, options->connections);
    buffer_deinit(&load.call.bytes);
    buffer_deinit(&load.output);
    close(epoll);
}
