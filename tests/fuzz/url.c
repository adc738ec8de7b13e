/* A host is clear only in a URL of the plainest form, and is then the name that stands there. */
#include "broker/policy/match/host.h"
#include "tests/fuzz/fuzz.h"

#define PLAIN_START "^[A-Za-z][A-Za-z0-9+.-]*://([A-Za-z0-9._-]+|\\[[0-9A-Fa-f:.]+])(:[0-9]*)?([/?#]|$)"

void fuzz(Text input, Arena *arena) {
    char room[HOST_TEXT_SIZE], other_room[HOST_TEXT_SIZE];
    Text pattern = host_pattern(input, room);
    MUST(!pattern.data || text_equal(host_pattern(pattern, other_room), pattern));

    Text host = host_of_url(input, room);
    if (!host.data)
        return;
    MUST(text_equal(host_pattern(host, other_room), host));
    Text before_nul = {input.data, strnlen(input.data, input.size)};
    MUST(matches(PLAIN_START, before_nul, arena));
    take_until(&input, "://");
    if (input.data[0] == '[')
        return;
    MUST(text_starts_with(text_lower(arena, input), host));
    size_t end = host.size + (host.size < input.size && input.data[host.size] == '.');
    MUST(end == input.size || memchr(":/?#", input.data[end], 4));
}
