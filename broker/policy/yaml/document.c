#include "broker/policy/yaml/document.h"

#include "broker/policy/yaml/source.h"
#include "broker/policy/yaml/tree.h"
#include "proto/wire/json.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

enum {
    MAX_WARNINGS = 100,
    MAX_QUOTED_BYTES = 80,
};

void document_init(Document *document, const char *name, Arena *results, Fault *fault) {
    *document = (Document){.name = name, .results = results, .fault = fault};
    arena_init(&document->scratch);
}

void document_deinit(Document *document) {
    arena_deinit(&document->scratch);
    buffer_deinit(&document->warnings);
}

bool document_parse(Document *document, Text bytes) {
    if (bytes.size > MAX_DOCUMENT_BYTES)
        document_fail(document, 1, "the file is larger than 4 MiB");
    else if (source_decode(document, text_or(bytes, TEXT(""))))
        tree_read(document);
    return !document->failed;
}

bool document_load(Document *document) {
    CLEANUP(memory_release) char *bytes = memory_resize(NULL, MAX_DOCUMENT_BYTES + 1);
    FILE *file = fopen(document->name, "re");
    size_t size = file ? fread(bytes, 1, MAX_DOCUMENT_BYTES + 1, file) : 0;
    document->failed = !file || ferror(file);
    if (document->failed)
        fault_set(document->fault, FAULT_POLICY_INVALID, "%s: %s", document->name, strerror(errno));
    if (file)
        fclose(file);
    return !document->failed && document_parse(document, (Text){bytes, size});
}

void document_fail(Document *document, unsigned line, const char *format, ...) {
    if (document->failed)
        return;
    char cause[sizeof document->fault->message];
    va_list values;
    va_start(values, format);
    vsnprintf(cause, sizeof cause, format, values);
    va_end(values);
    fault_set(document->fault, FAULT_POLICY_INVALID, "%s:%u: %s", document->name, line, cause);
    document->failed = true;
}

void document_warn(Document *document, unsigned line, const char *format, ...) {
    size_t count = document->warnings.size / sizeof(Text);
    if (count > MAX_WARNINGS)
        return;
    char cause[sizeof document->fault->message];
    va_list values;
    va_start(values, format);
    vsnprintf(cause, sizeof cause, format, values);
    va_end(values);
    Text warning = text_format(document->results, "%s:%u: warning: %s", document->name, line,
                               count < MAX_WARNINGS ? cause : "further warnings are left out");
    buffer_add(&document->warnings, &warning, sizeof warning);
}

TextList document_warnings(const Document *document) {
    Text kept = buffer_text(&document->warnings);
    return (TextList){memcpy(arena_new(document->results, kept.size), kept.data, kept.size),
                      kept.size / sizeof(Text)};
}

const char *document_quote(Document *document, Text text) {
    CLEANUP(buffer_deinit) Buffer quoted = {0};
    Text start = text_cut(text_or(text, TEXT("")), MAX_QUOTED_BYTES);
    text_to_json(&quoted, start);
    if (start.size < text.size)
        buffer_add_text(&quoted, TEXT("..."));
    return text_copy(&document->scratch, buffer_text(&quoted)).data;
}
