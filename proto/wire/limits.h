/* The limits of the protocol, which both ends enforce. */
#pragma once

enum {
    PROTOCOL_VERSION = 1,

    MAX_MESSAGE_BYTES = 16 << 20,
    MAX_MESSAGE_VALUES = 100000,
    MAX_MESSAGE_DEPTH = 32,
    /* An approval's arguments come back whole as JSON, where one byte can take six. */
    MAX_REPLY_BYTES = 128 << 20,
    MAX_REPLY_VALUES = 1000000,

    MAX_ID_BYTES = 256,
    MAX_NOTE_BYTES = 4096,
    MAX_TOOL_BYTES = 128,
    MAX_AUDIT_JSON_BYTES = 16 << 10,
};
