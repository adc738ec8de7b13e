#include "client/mcp/names.h"

#include "proto/wire/limits.h"

void tool_names_deinit(ToolNames *names) {
    buffer_deinit(&names->padded);
}

static Text without_padding(Text name) {
    while (name.size && name.data[0] == ' ')
        name = (Text){name.data + 1, name.size - 1};
    while (name.size && name.data[name.size - 1] == ' ')
        name.size--;
    return name;
}

static bool is_listed(const ToolNames *names, Text name) {
    for (size_t at = 0; at < names->padded.size; at += strlen(names->padded.data + at) + 1)
        if (text_is(name, names->padded.data + at))
            return true;
    return false;
}

void tool_names_learn(ToolNames *names, Text name) {
    if (without_padding(name).size == name.size || name.size > MAX_TOOL_BYTES ||
        memchr(name.data, '\0', name.size) || is_listed(names, name))
        return;
    buffer_add_text(&names->padded, name);
    buffer_add_char(&names->padded, '\0');
}

void tool_names_add(const ToolNames *names, Text name, Group *params) {
    Text inner = without_padding(name);
    /*
     * Spaces at the ends are dropped only from a name that the server lists. In any other they stay, and the
     * broker refuses the name.
     */
    bool is_genuine = inner.size == name.size || is_listed(names, name);
    CLEANUP(buffer_deinit) Buffer tool = {0};
    buffer_add_text(&tool, names->prefix);
    buffer_add_text(&tool, is_genuine ? inner : name);
    for (size_t i = names->prefix.size; is_genuine && i < tool.size; i++)
        if (tool.data[i] == ' ')
            tool.data[i] = '_';
    group_text(params, "tool", buffer_text(&tool));
    Text alias = {buffer_text(&tool).data + names->prefix.size, tool.size - names->prefix.size};
    if (names->prefix.size && alias.size && alias.size <= MAX_TOOL_BYTES &&
        !memchr(alias.data, '\0', alias.size))
        group_text(params, "alias", alias);
}
