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
    /* An approval stores its arguments whole, in one step of the loop. A float is slow to write out. */
    MAX_APPROVAL_JSON_BYTES = 4 << 20,
    MAX_APPROVAL_FLOATS = 20000,
};
