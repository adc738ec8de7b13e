#include "broker/policy/match/host.h"

#include <arpa/inet.h>

#define LETTERS "abcdefghijklmnopqrstuvwxyz"
#define DIGITS "0123456789"

static bool is_made_of(const char *string, const char *characters) {
    return !string[strspn(string, characters)];
}

/* False if it is empty, too long or holds a NUL. */
static bool copy_lower(Text text, char room[static HOST_TEXT_SIZE]) {
    if (!text.size || text.size >= HOST_TEXT_SIZE || memchr(text.data, '\0', text.size))
        return false;
    for (size_t i = 0; i < text.size; i++)
        room[i] = ascii_lower(text.data[i]);
    room[text.size] = '\0';
    return true;
}

static bool copy_name(Text name, char room[static HOST_TEXT_SIZE]) {
    name.size -= name.size && name.data[name.size - 1] == '.';
    return copy_lower(name, room) && room[0] != '.' && room[name.size - 1] != '.' && !strstr(room, "..");
}

static Text ipv6_host(Text text, char room[static HOST_TEXT_SIZE]) {
    struct in6_addr address;
    if (!copy_lower(text, room) || inet_pton(AF_INET6, room, &address) != 1)
        return NO_TEXT;
    if (IN6_IS_ADDR_V4MAPPED(&address))
        return text_of(inet_ntop(AF_INET, &address.s6_addr[12], room, HOST_TEXT_SIZE));
    return text_of(inet_ntop(AF_INET6, &address, room, HOST_TEXT_SIZE));
}

/* Such as 0x7f.1 or 2130706433, which some libraries read as an address and others as a name. */
static bool is_odd_address(const char *host) {
    const char *dot = strrchr(host, '.'), *last = dot ? dot + 1 : host;
    bool is_hex = strncmp(last, "0x", 2) == 0 && is_made_of(last + 2, DIGITS "abcdef");
    return (is_hex || is_made_of(last, DIGITS)) && inet_pton(AF_INET, host, &(struct in_addr){0}) != 1;
}

static Text plain_host(Text host, char room[static HOST_TEXT_SIZE]) {
    if (host.size > 2 && host.data[0] == '[' && host.data[host.size - 1] == ']')
        return ipv6_host((Text){host.data + 1, host.size - 2}, room);
    bool clear = copy_name(host, room) && is_made_of(room, LETTERS DIGITS "._-") && !is_odd_address(room);
    return clear ? text_of(room) : NO_TEXT;
}

/* What stands between "scheme://" and the path, query or fragment. */
static Text authority_of(Text url) {
    size_t reach = url.size < HOST_URL_REACH ? url.size : HOST_URL_REACH;
    const char *slashes = reach ? memmem(url.data, reach, "://", 3) : NULL;
    char scheme[HOST_TEXT_SIZE];
    if (!slashes || !copy_lower((Text){url.data, (size_t)(slashes - url.data)}, scheme) ||
        !strchr(LETTERS, scheme[0]) || !is_made_of(scheme, LETTERS DIGITS "+.-"))
        return NO_TEXT;
    const char *start = slashes + 3, *end = start;
    for (; end < url.data + url.size && *end != '/' && *end != '?' && *end != '#'; end++)
        if (end == url.data + reach)
            return NO_TEXT;
    return (Text){start, (size_t)(end - start)};
}

static Text without_port(Text authority) {
    size_t size = authority.size;
    while (size && authority.data[size - 1] >= '0' && authority.data[size - 1] <= '9')
        size--;
    return size && authority.data[size - 1] == ':' ? (Text){authority.data, size - 1} : authority;
}

Text host_of_url(Text url, char room[static HOST_TEXT_SIZE]) {
    return plain_host(without_port(authority_of(url)), room);
}

Text host_pattern(Text pattern, char room[static HOST_TEXT_SIZE]) {
    if (!memchr(pattern.data, '*', pattern.size)) {
        Text host = plain_host(pattern, room);
        return host.data ? host : ipv6_host(pattern, room);
    }
    bool fits = copy_name(pattern, room) &&
                (is_made_of(room, LETTERS DIGITS "._-*") || is_made_of(room, DIGITS "abcdef:*"));
    return fits ? text_of(room) : NO_TEXT;
}
