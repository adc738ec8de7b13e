/*
 * The token is the first part of the path, and not a cookie: a browser would show a cookie to every other
 * server on 127.0.0.1, whatever its port.
 */
#include "client/console/gate.h"

#include "client/console/reply.h"

#include <sodium.h>

void gate_init(Gate *gate) {
    unsigned char bytes[TOKEN_BYTES];
    randombytes_buf(bytes, sizeof bytes);
    sodium_bin2hex(gate->token, sizeof gate->token, bytes, sizeof bytes);
}

/* Another name is a site that has pointed its own at us. Any port will do, for the near end of a tunnel. */
static bool is_loopback(const char *host) {
    if (!host)
        return false;
    Text name = {host, strcspn(host, ":")};
    const char *port = host + name.size + (host[name.size] == ':');
    return (text_is(name, "127.0.0.1") || text_is(name, "localhost")) && !port[strspn(port, "0123456789")];
}

static bool is_origin_of(const char *origin, const char *host) {
    const Text scheme = TEXT("http://");
    return text_starts_with(text_of(origin), scheme) && strcmp(origin + scheme.size, host) == 0;
}

static const char *below_token(const Gate *gate, const char *path) {
    if (!path || path[0] != '/' || strcspn(path + 1, "/") != TOKEN_LENGTH)
        return NULL;
    return sodium_memcmp(path + 1, gate->token, TOKEN_LENGTH) == 0 ? path + 1 + TOKEN_LENGTH : NULL;
}

static const char *refuse(struct evhttp_request *request, const char *code, const char *message) {
    reply_error(request, STATUS_FORBIDDEN, code, message);
    return NULL;
}

const char *gate_admit(const Gate *gate, struct evhttp_request *request) {
    const struct evkeyvalq *headers = evhttp_request_get_input_headers(request);
    const char *host = evhttp_find_header(headers, "Host");
    if (!is_loopback(host))
        return refuse(request, "BAD_HOST", "The console answers only as 127.0.0.1 or localhost.");

    const char *origin = evhttp_find_header(headers, "Origin");
    if (origin ? !is_origin_of(origin, host) : evhttp_request_get_command(request) != EVHTTP_REQ_GET)
        return refuse(request, "BAD_ORIGIN", "The console answers only its own page.");

    const char *rest = below_token(gate, evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request)));
    return rest ? rest
                : refuse(request, "BAD_TOKEN", "Open the link that callwarden ui printed when it started.");
}
