/* Lines in from one descriptor, and bytes out to another. */
#pragma once

#include "proto/base/buffer.h"

#include <event2/event.h>

#define MAX_LINE_BYTES (256 << 20)
#define MAX_LINE_TEXT "256 MiB"

typedef struct ReaderHandlers {
    /* Without its line feed. A line past MAX_LINE_BYTES is skipped, and comes as an absent text. */
    void (*line)(void *context, Text line);
    /* After the lines of each read, and at the end of the input. */
    void (*progress)(void *context);
} ReaderHandlers;

typedef struct Reader {
    struct event *event;
    ReaderHandlers handlers;
    void *context;
    Buffer partial;
    bool skipping;
    bool ended;
} Reader;

void reader_init(Reader *reader, struct event_base *base, int fd, ReaderHandlers handlers, void *context);
void reader_deinit(Reader *reader);
void reader_enable(Reader *reader, bool enabled);
/* Takes what is waiting now as the last of the input. */
void reader_drain(Reader *reader);

typedef struct Writer {
    struct event *event;
    void (*progress)(void *context);
    void *context;
    Buffer queue; /* add to it, then flush */
    size_t sent;
    int original_flags;
    bool closed;
} Writer;

void writer_init(Writer *writer, struct event_base *base, int fd, void (*progress)(void *), void *context);
void writer_deinit(Writer *writer);
/* Writes what it can now, and the rest when it can. A closed writer discards. */
void writer_flush(Writer *writer);
void writer_close(Writer *writer);
size_t writer_unsent(const Writer *writer);
/* Whether anyone still holds the other end. */
bool writer_has_peer(const Writer *writer);
