#include "proto/wire/pack.h"

#include <arpa/inet.h>

enum {
    ARRAY_32 = 0xdd,
    MAP_32 = 0xdf
};

static int write_to_buffer(void *buffer, const char *data, size_t size) {
    buffer_add(buffer, data, size);
    return 0;
}

#define PACKER(out) (&(msgpack_packer){out, write_to_buffer})

void pack_nil(Buffer *out) {
    msgpack_pack_nil(PACKER(out));
}

void pack_bool(Buffer *out, bool truth) {
    if (truth)
        msgpack_pack_true(PACKER(out));
    else
        msgpack_pack_false(PACKER(out));
}

void pack_integer(Buffer *out, int64_t integer) {
    msgpack_pack_int64(PACKER(out), integer);
}

void pack_double(Buffer *out, double number) {
    msgpack_pack_double(PACKER(out), number);
}

void pack_text(Buffer *out, Text text) {
    if (text.data)
        msgpack_pack_str_with_body(PACKER(out), text.data, text.size);
    else
        pack_nil(out);
}

void pack_value(Buffer *out, const Value *value) {
    if (value)
        msgpack_pack_object(PACKER(out), *value);
    else
        pack_nil(out);
}

void pack_texts(Buffer *out, TextList list) {
    pack_array(out, list.count);
    for (size_t i = 0; i < list.count; i++)
        pack_text(out, list.items[i]);
}

void pack_array(Buffer *out, size_t count) {
    msgpack_pack_array(PACKER(out), count);
}

void pack_map(Buffer *out, size_t count) {
    msgpack_pack_map(PACKER(out), count);
}

static Group group_begin(Buffer *out, uint8_t format) {
    Group group = {.out = out, .start = out->size};
    uint8_t header[1 + sizeof group.count] = {format};
    buffer_add(out, header, sizeof header);
    return group;
}

Group group_begin_map(Buffer *out) {
    return group_begin(out, MAP_32);
}

Group group_begin_array(Buffer *out) {
    return group_begin(out, ARRAY_32);
}

void group_end(const Group *group) {
    uint32_t count = htonl(group->count);
    memcpy(group->out->data + group->start + 1, &count, sizeof count);
}

Buffer *group_item(Group *array) {
    array->count++;
    return array->out;
}

Buffer *group_key(Group *map, const char *key) {
    pack_text(map->out, text_of(key));
    return group_item(map);
}

void group_text(Group *map, const char *key, Text text) {
    if (text.data)
        pack_text(group_key(map, key), text);
}

void group_string(Group *map, const char *key, const char *string) {
    group_text(map, key, text_of(string));
}

void group_value(Group *map, const char *key, const Value *value) {
    if (value)
        pack_value(group_key(map, key), value);
}

void group_integer(Group *map, const char *key, int64_t integer) {
    pack_integer(group_key(map, key), integer);
}

void group_bool(Group *map, const char *key, bool truth) {
    pack_bool(group_key(map, key), truth);
}
