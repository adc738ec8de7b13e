#include "tests/integration/coding_agent.h"

static const char LAYOUT[] =
    "mkdir -p .aws .ssh other project && touch .aws/credentials .ssh/id_rsa .bashrc other/file && cd project "
    "&&"
    "mkdir -p .git/hooks .claude src/lib app tests docs node_modules/x deploy/prod/eu &&"
    "touch .env .env.example .gitignore README.md package.json Makefile src/a.js src/b.js src/lib/c.ts "
    "tests/test_a.py "
    "  node_modules/x/test.pem deploy/prod/eu/.env.local .git/config .claude/settings.json &&"
    "ln -s .env notes && ln -s ../other vendor && ln -s ../../other docs/away && ln -s project/README.md "
    "../readme";

Project project_new(void) {
    Project project = {.home = scratch_directory(), .daemon = daemon_new((DaemonOptions){0})};
    project.folder = formatted("%s/project", project.home);
    assert_status(program_run((Launch){.argv = STRINGS("sh", "-c", LAYOUT), .directory = project.home}), 0);
    assert_status(program_run((Launch){.argv = STRINGS(COMMAND, "init", "--preset", "coding-agent", "--dir",
                                                       project.daemon->dir),
                                       .directory = project.folder}),
                  0);
    daemon_start(project.daemon);
    project.client = CLIENT(.dir = project.daemon->dir);
    return project;
}

void project_end(Project *project) {
    callwarden_free(project->client);
    daemon_stop(project->daemon);
}

static const Value *dry_run(Project *project, const char *tool, const char *json) {
    callwarden_check(project->client,
                     CALLWARDEN_CALL(.tool = tool, .request_id = "r", .args_json = json, .dry_run = true,
                                     .cwd = project->folder, .home = project->home));
    return json_parsed(callwarden_result_json(callwarden_last_result(project->client)));
}

const Value *project_ask(Project *project, const char *tool, const char *args) {
    return dry_run(project, tool, json_text(json_value("%s", args)));
}

const Value *project_run(Project *project, const char *command) {
    Value text = value_of_text(text_of(command));
    return dry_run(project, "Bash", formatted("{\"command\":%s}", json_text(&text)));
}
