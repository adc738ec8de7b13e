#include "broker/commands/head.h"

#include "broker/audit/digest.h"
#include "proto/cli/terminal.h"

#include <inttypes.h>

void head_print(const Link *head, Arena *arena) {
    if (head->id)
        print_line("Head: event %" PRId64 ", hash %s", head->id, hash_to_hex(&head->hash, arena).data);
}

void head_print_json(const Link *head, Group *map, Arena *arena) {
    Group link = group_begin_map(group_key(map, "head"));
    group_integer(&link, "id", head->id);
    pack_text(group_key(&link, "hash"), head->id ? hash_to_hex(&head->hash, arena) : NO_TEXT);
    group_end(&link);
    group_end(map);
    Value value;
    value_decode(buffer_text(map->out), arena, &value);
    print_json(&value);
}
