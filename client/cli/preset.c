/* The preset is the manual's example, with this machine's folders in place of the example's. */
#include "client/cli/preset.h"

#include "proto/base/embedded.h"
#include "proto/base/paths.h"
#include "proto/cli/terminal.h"
#include "proto/wire/json.h"

#include <errno.h>
#include <unistd.h>

extern const EmbeddedFile CODING_AGENT_POLICY[];

/* With `.` and `..` resolved as text, since it may not exist yet. */
static Text absolute(const char *path, const char *folder, Arena *arena) {
    CLEANUP(buffer_deinit) Buffer result = {0};
    char *rest = (char *)text_format(arena, "%s/%s", *path == '/' ? "" : folder, path).data;
    for (const char *name; (name = strsep(&rest, "/"));) {
        if (strcmp(name, "..") == 0 && result.size)
            result.size = (size_t)((char *)memrchr(result.data, '/', result.size) - result.data);
        else if (*name && strcmp(name, ".") != 0 && strcmp(name, "..") != 0)
            buffer_format(&result, "/%s", name);
    }
    return text_copy(arena, result.size ? buffer_text(&result) : TEXT("/"));
}

static bool is_inside(Text path, Text folder) {
    return text_starts_with(path, folder) && (path.size == folder.size || path.data[folder.size] == '/');
}

/* A JSON string is also one in YAML. */
static void add_path(Buffer *list, Text folder, const char *rest, Arena *arena) {
    buffer_add_text(list, list->size ? TEXT(", ") : TEXT(""));
    text_to_json(list, text_format(arena, "%s%s", folder.data, rest));
}

static bool can_be_a_pattern(Text path) {
    for (size_t i = 0; i < path.size; i++)
        if (path.data[i] == '*' || (uint8_t)path.data[i] < ' ' || path.data[i] == '\x7f')
            return false;
    return path.size > 1 && text_is_utf8(path);
}

static Text fill_in(Text example, Text project, Text dir, Text policy, Arena *arena) {
    CLEANUP(buffer_deinit) Buffer out = {0};
    while (example.size) {
        CLEANUP(buffer_deinit) Buffer paths = {0};
        if (text_starts_with(example, TEXT("\"/srv/project\""))) {
            add_path(&paths, project, "", arena);
        } else if (text_starts_with(example, TEXT("\"/srv/project/.git\""))) {
            add_path(&paths, project, "/.git", arena);
        } else if (text_starts_with(example, TEXT("\"/var/lib/callwarden\""))) {
            bool holds_project = is_inside(project, dir);
            add_path(&paths, dir, holds_project ? "/" STATE_DATABASE "*" : "", arena);
            if (holds_project || !is_inside(policy, dir))
                add_path(&paths, policy, "", arena);
        }
        size_t size = paths.size ? strcspn(example.data + 1, "\"") + 2 : 1;
        buffer_add_text(&out, paths.size ? buffer_text(&paths) : (Text){example.data, 1});
        example = (Text){example.data + size, example.size - size};
    }
    return text_copy(arena, buffer_text(&out));
}

Text coding_agent_policy(const Invocation *invocation, const char *policy_path) {
    Arena *arena = invocation->arena;
    CLEANUP(memory_release) char *folder = getcwd(NULL, 0);
    if (!folder) {
        print_error("cannot tell the current folder: %s", strerror(errno));
        return NO_TEXT;
    }
    CLEANUP(memory_release) char *dir = path_in_dir(invocation->dir, NULL);
    Text paths[] = {text_of(folder), absolute(dir, folder, arena), absolute(policy_path, folder, arena)};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        if (!can_be_a_pattern(paths[i])) {
            print_error(
                "a policy cannot name %s: run this in the project's folder, and use paths in UTF-8 with "
                "no * or control character",
                paths[i].data);
            return NO_TEXT;
        }
    }
    /* The first line points an editor at a schema that is only beside the example. */
    const char *example = strchr(CODING_AGENT_POLICY[0].content.data, '\n') + 1;
    return fill_in(text_of(example), paths[0], paths[1], paths[2], arena);
}
