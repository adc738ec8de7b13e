#include "client/hook/json_file.h"

#include "client/common/span.h"
#include "proto/base/file.h"

#include <ctype.h>
#include <errno.h>
#include <jansson.h>

enum {
    MAX_FILE_BYTES = 16 << 20
};

/* The text ends in NUL. A comment that is never closed is left for the parser to refuse. */
static void blank_comments(char *at) {
    for (bool in_string = false; *at; at++) {
        const char *end = NULL;
        if (*at == '"')
            in_string = !in_string;
        else if (in_string)
            at += at[0] == '\\' && at[1];
        else if (at[0] == '/' && at[1] == '/')
            end = at + strcspn(at, "\r\n");
        else if (at[0] == '/' && at[1] == '*' && (end = strstr(at + 2, "*/")))
            end += 2;
        for (char *blank = at; end && blank < end; blank++)
            *blank = *blank == '\n' ? '\n' : ' ';
    }
}

static bool validate(const JsonFile *file, Fault *fault) {
    Text json = buffer_text(&file->plain);
    if (memchr(json.data, '\0', json.size))
        return FAIL(fault, FAULT_INVALID_PARAMS, "%s is not UTF-8 text; save it as that", file->path);
    json_error_t error;
    json_t *root = json_loadb(json.data, json.size,
                              JSON_REJECT_DUPLICATES | JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, &error);
    if (!root)
        return FAIL(fault, FAULT_INVALID_PARAMS, "%s:%d: not valid JSON: %s", file->path, error.line,
                    error.text);
    bool is_object = json_is_object(root);
    json_decref(root);
    return is_object || FAIL(fault, FAULT_INVALID_PARAMS, "%s does not hold a JSON object", file->path);
}

bool json_file_read(JsonFile *file, const char *path, bool allows_comments, Fault *fault) {
    *file = (JsonFile){.path = path};
    if (!file_load(path, &file->text, MAX_FILE_BYTES) && errno != ENOENT)
        return FAIL(fault, FAULT_INVALID_PARAMS, "cannot read %s: %s", path, strerror(errno));
    /* Not kept, since a host may not read past it. */
    if (text_starts_with(buffer_text(&file->text), BYTE_ORDER_MARK))
        buffer_consume(&file->text, BYTE_ORDER_MARK.size);
    buffer_add_text(&file->plain, buffer_text(&file->text));
    if (allows_comments)
        blank_comments((char *)buffer_string(&file->plain));
    if (!json_file_root(file).size) {
        Text empty =
            file->text.size && file->text.data[file->text.size - 1] != '\n' ? TEXT("\n{}\n") : TEXT("{}\n");
        buffer_add_text(&file->text, empty);
        buffer_add_text(&file->plain, empty);
    }
    return validate(file, fault);
}

void json_file_deinit(JsonFile *file) {
    buffer_deinit(&file->text);
    buffer_deinit(&file->plain);
}

Text json_file_root(const JsonFile *file) {
    return text_trim(buffer_text(&file->plain));
}

static void splice(JsonFile *file, size_t from, size_t to, Text with) {
    Buffer *copies[] = {&file->text, &file->plain};
    for (size_t i = 0; i < COUNT_OF(copies); i++) {
        Buffer *copy = copies[i];
        buffer_reserve(copy, with.size);
        memmove(copy->data + from + with.size, copy->data + to, copy->size - to);
        memcpy(copy->data + from, with.data, with.size);
        copy->size += with.size - (to - from);
    }
}

static size_t offset_of(const JsonFile *file, const char *at) {
    return (size_t)(at - file->plain.data);
}

static size_t before_space(const Buffer *copy, size_t at) {
    while (at && isspace((unsigned char)copy->data[at - 1]))
        at--;
    return at;
}

static Text indent_of_line(const JsonFile *file, size_t at) {
    while (at && file->text.data[at - 1] != '\n')
        at--;
    size_t end = at;
    while (end < file->text.size && isblank((unsigned char)file->text.data[end]))
        end++;
    return (Text){file->text.data + at, end - at};
}

/* One level is as deep as the file's last member, or else two spaces. */
static Text one_level(const JsonFile *file) {
    Text root = json_file_root(file);
    Text indent =
        indent_of_line(file, before_space(&file->plain, offset_of(file, root.data + root.size - 1)));
    return indent.size ? indent : TEXT("  ");
}

void json_file_append(JsonFile *file, Text container, const char *lines) {
    size_t open = offset_of(file, container.data), close = open + container.size - 1;
    size_t after_last = before_space(&file->plain, close), at = before_space(&file->text, close);
    Text indent = indent_of_line(file, open), level = one_level(file);
    const char *newline = memchr(file->text.data, '\r', file->text.size) ? "\r\n" : "\n";
    CLEANUP(buffer_deinit) Buffer added = {0};
    for (const char *line = lines; *line;) {
        size_t depth = strspn(line, "\t"), size = strcspn(line, "\n");
        buffer_format(&added, "%s%.*s", newline, TEXT_ARGS(indent));
        for (size_t i = 0; i <= depth; i++)
            buffer_add_text(&added, level);
        buffer_add(&added, line + depth, size - depth);
        line += size + (line[size] == '\n');
    }
    bool is_empty = after_last == open + 1;
    if (is_empty && at == close)
        buffer_format(&added, "%s%.*s", newline, TEXT_ARGS(indent));
    splice(file, at, at, buffer_text(&added));
    if (!is_empty)
        splice(file, after_last, after_last, TEXT(","));
}

void json_file_remove(JsonFile *file, Text container, Text value) {
    SpanWalk walk = container.data[0] == '{' ? span_members(container) : span_items(container);
    while (span_next(&walk) && walk.value.data != value.data)
        continue;
    size_t start = offset_of(file, walk.keyed ? walk.key.data - 1 : value.data);
    size_t end = offset_of(file, value.data + value.size), next = end;
    size_t previous = before_space(&file->plain, start) - 1, from = before_space(&file->text, start);
    while (isspace((unsigned char)file->plain.data[next]))
        next++;
    /* A line break stays unless another follows, since it may end a comment. */
    bool ends_comment = memmem(file->text.data + previous, from - previous, "//", 2) &&
                        !memchr(file->text.data + end, '\n', next - end);
    if (file->plain.data[next] == ',') {
        splice(file, next, next + 1, TEXT(""));
        splice(file, ends_comment ? start : from, end, TEXT(""));
    } else if (file->plain.data[previous] == ',') {
        splice(file, ends_comment ? start : from, end, TEXT(""));
        splice(file, previous, previous + 1, TEXT(""));
    } else {
        bool is_bare = from == previous + 1 && before_space(&file->text, next) == end;
        splice(file, ends_comment ? start : from, is_bare ? next : end, TEXT(""));
    }
}
