#include "client/common/span.h"

#include "proto/wire/json.h"

/* The quote that closes a string, or the end. */
static const char *closing_quote(const char *opening, const char *end) {
    for (const char *at = opening + 1; (at = memchr(at, '"', (size_t)(end - at))); at++) {
        const char *run = at;
        while (run[-1] == '\\')
            run--;
        if ((at - run) % 2 == 0)
            return at;
    }
    return end;
}

/* Takes the text up to the next comma, colon or closing bracket of this level, and steps over that. */
static Text take_part(SpanWalk *walk) {
    const char *start = walk->at, *at = start;
    for (size_t depth = 0; at < walk->end; at++) {
        if (*at == '"' && (at = closing_quote(at, walk->end)) == walk->end)
            break;
        if (*at == '{' || *at == '[')
            depth++;
        else if (*at == '}' || *at == ']' ? depth-- == 0 : depth == 0 && (*at == ',' || *at == ':'))
            break;
    }
    bool more = at < walk->end && (*at == ',' || *at == ':');
    walk->at = more ? at + 1 : walk->end;
    return text_trim((Text){start, (size_t)(at - start)});
}

static SpanWalk walk_inside(Text json, char opening) {
    json = text_trim(json);
    if (!json.size || json.data[0] != opening)
        return (SpanWalk){0};
    return (SpanWalk){.at = json.data + 1, .end = json.data + json.size, .keyed = opening == '{'};
}

SpanWalk span_members(Text json) {
    return walk_inside(json, '{');
}

SpanWalk span_items(Text json) {
    return walk_inside(json, '[');
}

bool span_next(SpanWalk *walk) {
    if (walk->at == walk->end)
        return false;
    if (walk->keyed) {
        Text quoted = take_part(walk);
        if (quoted.size < 2)
            return false;
        walk->key = (Text){quoted.data + 1, quoted.size - 2};
    }
    walk->value = take_part(walk);
    return walk->value.size > 0;
}

Text span_get(Text object, const char *key) {
    Text found = NO_TEXT;
    for (SpanWalk walk = span_members(object); span_next(&walk);)
        if (text_is(walk.key, key))
            found = walk.value;
    return found;
}

Value *span_decode(Text json, Arena *arena) {
    Fault fault;
    Value *value = arena_new(arena, sizeof *value);
    return json.data && value_from_json(json, arena, value, &fault) ? value : NULL;
}
