/* Where the broker keeps its files, and so where clients look for them. */
#pragma once

#include "proto/base/buffer.h"

#define AGENT_DIRECTORY "agent"
#define AGENT_SOCKET AGENT_DIRECTORY "/agent.sock"
#define ADMIN_SOCKET "admin.sock"
#define AUDIT_SOCKET "audit.sock"
#define STATE_DATABASE "state.db"
#define DEFAULT_POLICY "policy.yaml"

/*
 * The path of a file in the broker's directory, or of the directory itself if name is NULL. The directory is
 * dir, else $CALLWARDEN_DIR, else $XDG_STATE_HOME/callwarden, else ~/.local/state/callwarden. Free the
 * result.
 */
char *path_in_dir(const char *dir, const char *name);

/* Adds $HOME, else the user's home folder, else nothing. */
void path_add_home(Buffer *path);
/* Adds the directory that is used when neither dir nor $CALLWARDEN_DIR names one. */
void path_add_default_dir(Buffer *path);

/* Makes the directories that lead to a file, for their owner alone. False, with errno, if it cannot. */
bool path_make_parents(const char *path);

/* The variable's value, or NULL if it is unset or empty. */
const char *environment_value(const char *name);
