/* The memory that peers pin, charged to their OS user, so that one user cannot starve the others. */
#pragma once

#include "broker/server/connection.h"

void quota_join(Connection *connection);
/* Charges what the connection now holds. Past the quota, that user's largest holders are closed. */
void quota_update(Connection *connection);
void quota_leave(Connection *connection);
