#include "client/mcp/command.h"

#include "client/common/host_process.h"
#include "client/mcp/proxy.h"
#include "proto/base/lineage.h"
#include "proto/base/paths.h"
#include "proto/wire/limits.h"

#include <inttypes.h>

enum {
    /* The least patient hosts give up after five seconds, and the model should hear why before that. */
    BROKER_TIMEOUT_MS = 4000
};

#define TOOL_NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_.:/-"

/* Some hosts start a proxy for each call, so all the proxies of one host process share a request. */
static const char *find_request(const Invocation *invocation) {
    if (option_given(invocation, "request") || environment_value("CALLWARDEN_REQUEST_ID"))
        return option_text(invocation, "request");
    ProcessId host = process_id(host_process());
    CLEANUP(buffer_deinit) Buffer boot = {0};
    if (host == NO_PROCESS || !system_boot_id(&boot))
        return NULL;
    return text_format(invocation->arena, "mcp-%.13s-%" PRIx64, buffer_string(&boot), host).data;
}

static int run_mcp(const Invocation *invocation) {
    Text prefix = text_or(text_of(option_text(invocation, "prefix")), TEXT(""));
    if (strspn(prefix.data, TOOL_NAME_CHARACTERS) < prefix.size || prefix.size >= MAX_TOOL_BYTES)
        return usage_error(invocation, "--prefix must be at most %d of A-Z a-z 0-9 _ . : / -",
                           MAX_TOOL_BYTES - 1);

    const callwarden_options *options =
        CALLWARDEN_OPTIONS(.socket = option_text(invocation, "socket"), .dir = invocation->dir,
                           .timeout_ms = BROKER_TIMEOUT_MS, .request_id = find_request(invocation),
                           .agent_id = option_text(invocation, "agent"),
                           .session_id = option_text(invocation, "session"),
                           .user_id = option_text(invocation, "user"));
    return proxy_run(options, prefix, option_number(invocation, "wait", 0), invocation->program);
}

const Command MCP_COMMAND = {
    .name = "mcp",
    .operands = "-- SERVER...",
    .summary = "Guard the tools of an MCP server",
    .details = "Put this in front of a stdio server's command in the host's configuration. Each tools/call\n"
               "is checked, and all else passes through. It exits as the server does.",
    .options = OPTIONS(
        {"socket", OPTION_TEXT, "PATH", "The agent socket ($CALLWARDEN_SOCKET, or the one in DIR)"},
        {"agent", OPTION_TEXT, "ID", "The agent that calls"},
        {"session", OPTION_TEXT, "ID", "The conversation that it calls in"},
        {"user", OPTION_TEXT, "ID", "The user that it calls for"},
        {"request", OPTION_TEXT, "ID", "Whose counts it shares ($CALLWARDEN_REQUEST_ID, or the host's own)"},
        {"prefix", OPTION_TEXT, "P", "Put this before each tool's name when asking the broker"},
        {"wait", OPTION_DURATION, "DURATION", "Hold a call that needs approval for this long"}),
    .takes_program = true,
    .run = run_mcp,
};
