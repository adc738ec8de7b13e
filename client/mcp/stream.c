/* Plain events: a bufferevent reads 4 KiB a pass, and takes a pass of the loop for every write. */
#include "client/mcp/stream.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    READ_BYTES = 64 << 10,
    KEPT_CAPACITY = 1 << 20,
};

static void empty(Buffer *buffer) {
    buffer->size = 0;
    if (buffer->capacity > KEPT_CAPACITY)
        buffer_deinit(buffer);
}

static void keep_partial(Reader *reader, Text part) {
    reader->skipping |= reader->partial.size + part.size > MAX_LINE_BYTES;
    if (reader->skipping)
        empty(&reader->partial);
    else
        buffer_add_text(&reader->partial, part);
}

static void end_line(Reader *reader, Text last_part) {
    keep_partial(reader, last_part);
    reader->handlers.line(reader->context, reader->skipping ? NO_TEXT : buffer_text(&reader->partial));
    reader->skipping = false;
    empty(&reader->partial);
}

static void end_input(Reader *reader) {
    if (reader->partial.size || reader->skipping)
        end_line(reader, NO_TEXT);
    reader->ended = true;
    event_del(reader->event);
}

/* Returns how many bytes it read. */
static size_t read_lines(Reader *reader) {
    char bytes[READ_BYTES];
    ssize_t size = read(event_get_fd(reader->event), bytes, sizeof bytes);
    if (size == 0 || (size < 0 && errno != EAGAIN && errno != EINTR))
        end_input(reader);
    if (size <= 0)
        return 0;
    const char *at = bytes, *end = bytes + size;
    for (const char *feed; (feed = memchr(at, '\n', (size_t)(end - at))); at = feed + 1)
        end_line(reader, (Text){at, (size_t)(feed - at)});
    keep_partial(reader, (Text){at, (size_t)(end - at)});
    return (size_t)size;
}

static void on_readable(evutil_socket_t fd, short what, void *context) {
    (void)fd, (void)what;
    Reader *reader = context;
    read_lines(reader);
    reader->handlers.progress(reader->context);
}

void reader_init(Reader *reader, struct event_base *base, int fd, ReaderHandlers handlers, void *context) {
    *reader = (Reader){event_new(base, fd, EV_READ | EV_PERSIST, on_readable, reader), handlers, context};
}

void reader_deinit(Reader *reader) {
    event_free(reader->event);
    buffer_deinit(&reader->partial);
}

void reader_enable(Reader *reader, bool enabled) {
    if (enabled && !reader->ended)
        event_add(reader->event, NULL);
    else
        event_del(reader->event);
}

void reader_drain(Reader *reader) {
    int waiting = 0;
    ioctl(event_get_fd(reader->event), FIONREAD, &waiting);
    while (waiting > 0 && !reader->ended)
        waiting -= (int)read_lines(reader);
    end_input(reader);
}

static void on_writable(evutil_socket_t fd, short what, void *context) {
    (void)fd, (void)what;
    Writer *writer = context;
    writer_flush(writer);
    writer->progress(writer->context);
}

void writer_init(Writer *writer, struct event_base *base, int fd, void (*progress)(void *), void *context) {
    *writer = (Writer){event_new(base, fd, EV_WRITE, on_writable, writer), progress, context,
                       .original_flags = fcntl(fd, F_GETFL)};
    /* A terminal is shared with the shell and the server's stderr, which expect it to block. */
    if (!isatty(fd))
        fcntl(fd, F_SETFL, writer->original_flags | O_NONBLOCK);
}

void writer_deinit(Writer *writer) {
    writer_close(writer);
    event_free(writer->event);
    buffer_deinit(&writer->queue);
}

void writer_close(Writer *writer) {
    if (writer->closed)
        return;
    writer->closed = true;
    event_del(writer->event);
    fcntl(event_get_fd(writer->event), F_SETFL, writer->original_flags);
    close(event_get_fd(writer->event));
}

size_t writer_unsent(const Writer *writer) {
    return writer->closed ? 0 : writer->queue.size - writer->sent;
}

static void write_some(Writer *writer) {
    ssize_t size =
        write(event_get_fd(writer->event), writer->queue.data + writer->sent, writer_unsent(writer));
    if (size >= 0)
        writer->sent += (size_t)size;
    else if (errno != EAGAIN && errno != EINTR)
        writer_close(writer);
}

void writer_flush(Writer *writer) {
    if (writer_unsent(writer) && !event_pending(writer->event, EV_WRITE, NULL))
        write_some(writer);
    if (!writer_unsent(writer)) {
        empty(&writer->queue);
        writer->sent = 0;
        return;
    }
    if (writer->sent > writer_unsent(writer)) {
        buffer_consume(&writer->queue, writer->sent);
        writer->sent = 0;
    }
    event_add(writer->event, NULL);
}

bool writer_has_peer(const Writer *writer) {
    struct pollfd hang_up = {.fd = event_get_fd(writer->event)};
    return !writer->closed && poll(&hang_up, 1, 0) <= 0;
}
