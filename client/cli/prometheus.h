/* The result of `status` in the Prometheus text exposition format. */
#pragma once

#include "proto/wire/value.h"

void print_metrics(const Value *status);
