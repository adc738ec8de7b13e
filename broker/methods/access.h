/* Who may make admin changes: not a model's shell, even where it can open the admin socket. */
#pragma once

#include "broker/methods/service.h"

/* Why this peer of the admin socket may not make the change in its params, or NULL if it may. */
const char *access_objection(Rpc *rpc, Text method);
