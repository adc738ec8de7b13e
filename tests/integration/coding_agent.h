/* A small project in a home folder of its own, and a broker on `init --preset coding-agent` for it. */
#pragma once

#include "tests/integration/client_fixture.h"

static const char COMMAND[] = CALLWARDEN;

typedef struct Project {
    const char *home;
    const char *folder;
    Daemon *daemon;
    callwarden_client *client;
} Project;

Project project_new(void);
void project_end(Project *project);

/* The result of a dry run, through a client that looks at the files. The arguments are as for json_value().
 */
const Value *project_ask(Project *project, const char *tool, const char *args);
/* The same for Bash. */
const Value *project_run(Project *project, const char *command);
