/* The three envelopes of MessagePack-RPC. */
#pragma once

#include "proto/base/fault.h"
#include "proto/wire/pack.h"

typedef enum MessageKind {
    MESSAGE_REQUEST,
    MESSAGE_REPLY,
    MESSAGE_NOTIFICATION,
} MessageKind;

typedef struct Message {
    MessageKind kind;
    uint32_t id;   /* requests and replies */
    Text method;   /* requests and notifications */
    Value *params; /* requests and notifications: the array */
    Value *error;  /* replies: NULL for a success */
    Value *result; /* replies */
} Message;

/* Reads bytes that scan_message() has passed. False if they are no envelope. */
bool message_decode(Text bytes, Arena *arena, Message *message);

/* What the first bytes of a stream's next message tell, before it is whole. */
bool message_can_start(Text bytes);
/* The id of a request, or 0 if the bytes do not show one. */
uint32_t message_peek_id(Text bytes);

/* Each of these is to be followed by one value: the params map, or the result. */
void message_begin_request(Buffer *out, uint32_t id, const char *method);
void message_begin_notification(Buffer *out, const char *method);
void message_begin_result(Buffer *out, uint32_t id);

void message_pack_error(Buffer *out, uint32_t id, const Fault *fault);
