/* Tells a service manager that both sockets are open, by the datagram that sd_notify(3) describes. */
#pragma once

#include "proto/base/fault.h"

/* Does nothing, and succeeds, unless $NOTIFY_SOCKET is set. */
bool readiness_announce(Fault *fault);
