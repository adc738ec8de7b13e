/* Why something could not be done. A refused call is never a fault: it is a result. */
#pragma once

#include "proto/base/text.h"

typedef enum FaultCode {
    FAULT_NONE,
    FAULT_INVALID_PARAMS,
    FAULT_UNKNOWN_METHOD,
    FAULT_FORBIDDEN,
    FAULT_NOT_FOUND,
    FAULT_ALREADY_DECIDED,
    FAULT_POLICY_INVALID,
    FAULT_TOO_LARGE,
    FAULT_STORE_FAILED,
    FAULT_STALE, /* another broker changed what a batch had read, so it is decided again */
} FaultCode;

typedef struct Fault {
    FaultCode code;
    char message[1024];
} Fault;

void fault_set(Fault *fault, FaultCode code, const char *format, ...) PRINTF_LIKE(3, 4);
/* Sets the fault and is false, for `return FAIL(...)`. */
#define FAIL(fault, code, ...) (fault_set(fault, code, __VA_ARGS__), false)

/* The code as the protocol spells it. */
const char *fault_code_name(FaultCode code);
