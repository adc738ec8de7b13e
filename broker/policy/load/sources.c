/* Patterns on the sources of values: in `from`, `not_from` and `links_not_from`, and under `observe`. */
#include "broker/policy/load/load.h"
#include "proto/wire/limits.h"

enum {
    /* Different ones, in the whole file. Each allowed call is compared with all of them. */
    MAX_SOURCE_PATTERNS = 1000
};

static void name_source(Document *document, const Node *node, Text source, PolicyIndex *index) {
    TextList *named = &index->sources;
    if (text_list_has(*named, source))
        return;
    if (named->count == MAX_SOURCE_PATTERNS) {
        document_fail(document, node->line, "the file names more than %d sources", MAX_SOURCE_PATTERNS);
        return;
    }
    Text *items = named->count ? (Text *)named->items
                               : arena_new(document->results, MAX_SOURCE_PATTERNS * sizeof *items);
    items[named->count] = source;
    *named = (TextList){items, named->count + 1};
}

static TextList load_fields(Document *document, const Node *node, Text text) {
    ArgumentPath path = {0};
    bool is_path = argument_path_parse(text, document->results, &path) && !strpbrk(text.data, "*[]#");
    Text *names = arena_new(document->results, path.count * sizeof *names);
    for (size_t i = 0; i < path.count; i++) {
        names[i] = path.steps[i].key;
        is_path &= path.steps[i].position == NO_POSITION;
    }
    if (!is_path)
        document_fail(document, node->line,
                      "%s is not a field: write names with dots between, as in tool:read_mail#sender.address",
                      document_quote(document, text));
    return (TextList){names, path.count};
}

static SourcePattern load_source(Document *document, const Node *node, PolicyIndex *index) {
    Text text = node_name(document, node);
    if (!text.data)
        return (SourcePattern){0};
    const char *mark = strchr(text.data, '#');
    SourcePattern pattern = {{text.data, mark ? (size_t)(mark - text.data) : text.size}};
    if (mark)
        pattern.fields = load_fields(document, node, text_of(mark + 1));
    if (!pattern.source.size || pattern.source.size > MAX_ID_BYTES ||
        memchr(text.data, ' ', pattern.source.size))
        node_reject(document, node, "a source with no spaces, such as user or tool:search");
    name_source(document, node, pattern.source, index);
    return pattern;
}

SourcePatterns load_sources(Document *document, const Node *node, PolicyIndex *index) {
    Nodes nodes = node_one_or_more(document, node);
    SourcePattern *items = arena_new(document->results, nodes.count * sizeof *items);
    for (size_t i = 0; i < nodes.count && !document->failed; i++)
        items[i] = load_source(document, &nodes.items[i], index);
    return (SourcePatterns){items, nodes.count};
}
