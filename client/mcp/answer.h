/* The responses that the proxy gives in the server's place. None ends in a line feed. */
#pragma once

#include "proto/base/buffer.h"

typedef enum RpcError {
    RPC_PARSE_ERROR = -32700,
    RPC_INVALID_REQUEST = -32600,
    RPC_INTERNAL_ERROR = -32603,
} RpcError;

/* The id is JSON text; an absent one is left out, since MCP allows no null there. */
void answer_error(Buffer *out, Text id, RpcError code, Text message);
/* A tool result that tells the model why the tool did not run. */
void answer_refusal(Buffer *out, Text id, Text code, Text message);
