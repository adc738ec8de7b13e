/* The broker's directory: making it, holding it, and opening parts of it to groups. */
#pragma once

#include "broker/server/listener.h"

/* Makes it if need be, and locks it for the life of the process. */
bool directory_claim(const char *dir, Fault *fault);
/* Lets other users reach the names in it, without listing them. */
bool directory_let_through(const char *dir, Fault *fault);
/* The directory that holds the agent socket. It is kept across restarts, since containers have it mounted. */
bool directory_for_agents(const char *dir, gid_t group, Fault *fault);
/* Lets the group read the database, or nobody but the owner. */
bool directory_share_database(const char *database, gid_t group, Fault *fault);
