/* The commands that a person runs to set a hook up. */
#pragma once

#include "client/hook/hosts.h"
#include "proto/cli/command.h"

int hook_install(const Invocation *invocation);
int hook_uninstall(const Invocation *invocation);
int hook_service(const Invocation *invocation);
int hook_doctor(const Invocation *invocation);

/* The host that the first operand names. NULL after a usage error has been printed. */
const Host *host_operand(const Invocation *invocation);
