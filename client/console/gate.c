/*
 * With a link, the token is the first part of the path, and not a cookie: a browser would show a cookie to
 * every other server on 127.0.0.1, whatever its port.
 *
 * Behind a proxy there is no token. Only the proxy can open the socket, so its header is believed. A browser
 * also sends the proxy's cookie with requests that other sites make, but those carry their own Origin. All
 * that reads or changes anything is a POST, which must have ours.
 */
#include "client/console/gate.h"

#include "client/console/reply.h"
#include "proto/base/system.h"
#include "proto/wire/limits.h"

#include <event2/bufferevent.h>
#include <event2/keyvalq_struct.h>
#include <sodium.h>
#include <sys/queue.h>
#include <unistd.h>

enum {
    TOKEN_BYTES = 16
};

Gate gate_for_link(const char *person, Arena *arena) {
    unsigned char bytes[TOKEN_BYTES];
    char token[2 * TOKEN_BYTES + 1];
    randombytes_buf(bytes, sizeof bytes);
    sodium_bin2hex(token, sizeof token, bytes, sizeof bytes);
    return (Gate){.root = text_format(arena, "/%s", token).data, .person = person};
}

/* The host and the origin are kept as a browser writes them: in lower case, and without the usual port. */
static bool read_url(Gate *gate, const struct evhttp_uri *url, Arena *arena) {
    Text scheme = text_lower(arena, text_of(evhttp_uri_get_scheme(url)));
    Text host = text_lower(arena, text_of(evhttp_uri_get_host(url)));
    Text path = text_of(evhttp_uri_get_path(url));
    if (!(text_is(scheme, "https") || text_is(scheme, "http")) || !host.size ||
        evhttp_uri_get_userinfo(url) || evhttp_uri_get_query(url) || evhttp_uri_get_fragment(url))
        return false;
    int port = evhttp_uri_get_port(url);
    bool is_usual = port < 0 || port == (text_is(scheme, "https") ? 443 : 80);
    gate->host = host.data;
    gate->origin = is_usual ? text_format(arena, "%s://%s", scheme.data, host.data).data
                            : text_format(arena, "%s://%s:%d", scheme.data, host.data, port).data;
    while (path.size && path.data[path.size - 1] == '/')
        path.size--;
    gate->root = text_format(arena, "%.*s", TEXT_ARGS(path)).data;
    return true;
}

bool gate_for_proxy(Gate *gate, const char *public_url, const char *user_header, Arena *arena, Fault *fault) {
    *gate = (Gate){.user_header = user_header};
    const char *name = text_lower(arena, text_of(user_header)).data;
    if (name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789-_")])
        return FAIL(fault, FAULT_INVALID_PARAMS, "--user-header must be a name such as X-Forwarded-Email");
    struct evhttp_uri *url = evhttp_uri_parse(public_url);
    bool is_usable = url && read_url(gate, url, arena);
    if (url)
        evhttp_uri_free(url);
    return is_usable || FAIL(fault, FAULT_INVALID_PARAMS,
                             "--public-url must be an address such as https://approvals.example.com");
}

static bool refuse(struct evhttp_request *request, const char *code, const char *message) {
    reply_error(request, STATUS_FORBIDDEN, code, message);
    return false;
}

/* NULL if it is missing, or comes twice: one of the two may then be the browser's own. */
static const char *only_header(struct evhttp_request *request, const char *name) {
    const char *value = NULL;
    const struct evkeyval *header;
    TAILQ_FOREACH (header, evhttp_request_get_input_headers(request), next) {
        if (!text_equal_folded(text_of(header->key), text_of(name)))
            continue;
        if (value)
            return NULL;
        value = header->value;
    }
    return value;
}

/* Another name is a site that has pointed its own at us. Any port will do, for the near end of a tunnel. */
static bool is_our_host(const Gate *gate, const char *host) {
    if (!host)
        return false;
    const char *colon = strrchr(host, ':');
    bool has_port = colon && !colon[1 + strspn(colon + 1, "0123456789")];
    Text name = has_port ? (Text){host, (size_t)(colon - host)} : text_of(host);
    return text_is(name, "127.0.0.1") || text_is(name, "localhost") ||
           (gate->host && text_equal_folded(name, text_of(gate->host)));
}

static bool is_our_origin(const Gate *gate, const char *origin, const char *host) {
    const Text scheme = TEXT("http://");
    if (gate->origin)
        return strcmp(origin, gate->origin) == 0;
    return text_starts_with(text_of(origin), scheme) && strcmp(origin + scheme.size, host) == 0;
}

/* In constant time, since the root may be the token. */
static const char *below_root(const Gate *gate, const char *path) {
    size_t size = strlen(gate->root);
    if (strlen(path) < size || sodium_memcmp(path, gate->root, size) != 0)
        return NULL;
    return !path[size] || path[size] == '/' ? path + size : NULL;
}

/* A comma is how a proxy joins its own value to the browser's, and would give one person many names. */
static bool is_one_name(Text name) {
    for (size_t i = 0; i < name.size; i++)
        if (name.data[i] == ',' || (unsigned char)name.data[i] < ' ')
            return false;
    return name.size && name.size <= MAX_ID_BYTES && text_is_utf8(name);
}

static bool has_foreign_mark(pid_t pid, MarkKind kind) {
    int64_t mark = system_mark(pid, kind);
    return mark != NO_MARK && mark != system_mark(getpid(), kind);
}

/* The broker sees only the console, so the console must keep out a model's shell itself: see lineage.h. */
static bool comes_from_worker(struct evhttp_request *request) {
    Peer peer;
    int fd = bufferevent_getfd(evhttp_connection_get_bufferevent(evhttp_request_get_connection(request)));
    return !system_peer(fd, &peer) || has_foreign_mark(peer.pid, MARK_GUARD) ||
           has_foreign_mark(peer.pid, MARK_WORKER);
}

static bool admit_from_proxy(const Gate *gate, struct evhttp_request *request, Visit *visit) {
    if (comes_from_worker(request))
        return refuse(request, "FORBIDDEN", "This process is a worker, or descends from one.");
    visit->person = only_header(request, gate->user_header);
    return is_one_name(text_of(visit->person)) ||
           refuse(
               request, "NOT_SIGNED_IN",
               "The sign-in proxy did not name exactly one person in the header that --user-header gives.");
}

bool gate_admit(const Gate *gate, struct evhttp_request *request, Visit *visit) {
    const char *host = only_header(request, "Host"), *origin = only_header(request, "Origin");
    if (!is_our_host(gate, host))
        return refuse(request, "BAD_HOST",
                      "The console answers only as 127.0.0.1, localhost or the host of its --public-url.");
    if (origin ? !is_our_origin(gate, origin, host) : evhttp_request_get_command(request) != EVHTTP_REQ_GET)
        return refuse(request, "BAD_ORIGIN", "The console answers only its own page, at its own address.");

    const char *path = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request));
    path = path && path[0] == '/' ? path : "/";
    *visit = (Visit){below_root(gate, path), gate->person};
    if (!gate->user_header)
        return visit->path ||
               refuse(request, "BAD_TOKEN", "Open the link that callwarden ui printed when it started.");
    /* Some proxies take the root off the path, and some leave it on. */
    visit->path = visit->path ? visit->path : path;
    return admit_from_proxy(gate, request, visit);
}
