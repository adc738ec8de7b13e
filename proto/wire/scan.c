#include "proto/wire/scan.h"

/* What a header announces. */
typedef struct Header {
    size_t size;
    uint64_t payload;
    uint64_t children;
    bool container;
} Header;

typedef enum Length {
    COUNTS_BYTES,
    COUNTS_ITEMS,
    COUNTS_PAIRS,
} Length;

/* The formats from 0xc0 to 0xdf: how wide their length field is, what it counts, and their fixed payload. */
static const struct {
    uint8_t width;
    uint8_t counts;
    uint8_t fixed;
} FORMATS[32] = {
    [0x04] = {1, COUNTS_BYTES, 0}, [0x05] = {2, COUNTS_BYTES, 0}, [0x06] = {4, COUNTS_BYTES, 0},
    [0x07] = {1, COUNTS_BYTES, 1}, [0x08] = {2, COUNTS_BYTES, 1}, [0x09] = {4, COUNTS_BYTES, 1},
    [0x0a] = {0, COUNTS_BYTES, 4}, [0x0b] = {0, COUNTS_BYTES, 8}, [0x0c] = {0, COUNTS_BYTES, 1},
    [0x0d] = {0, COUNTS_BYTES, 2}, [0x0e] = {0, COUNTS_BYTES, 4}, [0x0f] = {0, COUNTS_BYTES, 8},
    [0x10] = {0, COUNTS_BYTES, 1}, [0x11] = {0, COUNTS_BYTES, 2}, [0x12] = {0, COUNTS_BYTES, 4},
    [0x13] = {0, COUNTS_BYTES, 8}, [0x14] = {0, COUNTS_BYTES, 2}, [0x15] = {0, COUNTS_BYTES, 3},
    [0x16] = {0, COUNTS_BYTES, 5}, [0x17] = {0, COUNTS_BYTES, 9}, [0x18] = {0, COUNTS_BYTES, 17},
    [0x19] = {1, COUNTS_BYTES, 0}, [0x1a] = {2, COUNTS_BYTES, 0}, [0x1b] = {4, COUNTS_BYTES, 0},
    [0x1c] = {2, COUNTS_ITEMS, 0}, [0x1d] = {4, COUNTS_ITEMS, 0}, [0x1e] = {2, COUNTS_PAIRS, 0},
    [0x1f] = {4, COUNTS_PAIRS, 0},
};

enum {
    NEVER_USED = 0xc1
};

static Header header_of(size_t size, Length counts, uint64_t length) {
    if (counts == COUNTS_BYTES)
        return (Header){.size = size, .payload = length};
    return (Header){
        .size = size, .children = counts == COUNTS_PAIRS ? length * 2 : length, .container = true};
}

/* A size of 0 means that the header has not all arrived. */
static Header header_read(const uint8_t *at, size_t available) {
    uint8_t first = at[0];
    if (first < 0x80 || first >= 0xe0)
        return header_of(1, COUNTS_BYTES, 0);
    if (first < 0xa0)
        return header_of(1, first < 0x90 ? COUNTS_PAIRS : COUNTS_ITEMS, first & 0x0f);
    if (first < 0xc0)
        return header_of(1, COUNTS_BYTES, first & 0x1f);

    size_t width = FORMATS[first - 0xc0].width;
    if (available <= width)
        return (Header){0};
    uint64_t length = 0;
    for (size_t i = 1; i <= width; i++)
        length = length << 8 | at[i];
    return header_of(1 + width, FORMATS[first - 0xc0].counts, length + FORMATS[first - 0xc0].fixed);
}

static ScanResult scan_accept(Scan *scan, Header header, Bounds bounds) {
    if (scan->size + header.size + header.payload > bounds.bytes)
        return SCAN_TOO_LONG;
    if (1 + scan->values + header.children > bounds.values)
        return SCAN_TOO_MANY_VALUES;
    if (header.container && scan->depth == MAX_MESSAGE_DEPTH)
        return SCAN_TOO_DEEP;

    scan->size += header.size + header.payload;
    scan->values += header.children;
    if (header.children)
        scan->left[scan->depth++] = (uint32_t)header.children;
    else
        while (scan->depth && --scan->left[scan->depth - 1] == 0)
            scan->depth--;
    return SCAN_COMPLETE;
}

ScanResult scan_message(Scan *scan, Text input, Bounds bounds) {
    const uint8_t *bytes = (const uint8_t *)input.data;
    while (scan->size == 0 || scan->depth) {
        if (scan->size >= input.size)
            return SCAN_INCOMPLETE;
        if (bytes[scan->size] == NEVER_USED)
            return SCAN_MALFORMED;
        Header header = header_read(bytes + scan->size, input.size - scan->size);
        ScanResult result = header.size ? scan_accept(scan, header, bounds) : SCAN_INCOMPLETE;
        if (result != SCAN_COMPLETE)
            return result;
    }
    return scan->size <= input.size ? SCAN_COMPLETE : SCAN_INCOMPLETE;
}

const char *scan_problem(ScanResult result) {
    switch (result) {
    case SCAN_TOO_LONG:
        return "the message is larger than 16 MiB";
    case SCAN_TOO_MANY_VALUES:
        return "the message holds more than 100,000 values";
    case SCAN_TOO_DEEP:
        return "the message is nested more than 32 deep";
    default:
        return "the message is not MessagePack";
    }
}
