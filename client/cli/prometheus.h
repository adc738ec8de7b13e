/* The broker's figures in the Prometheus text exposition format. */
#pragma once

#include "client/cli/ask.h"

/* Asks the broker. If that fails it is false, and what it has added is of no use. */
bool metrics_collect(Admin *admin, Buffer *out);
