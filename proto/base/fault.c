#include "proto/base/fault.h"

#include <stdarg.h>
#include <stdio.h>

void fault_set(Fault *fault, FaultCode code, const char *format, ...) {
    /*
     * Format into a separate buffer, so that the new message may quote the old one, and can be cut between
     * characters.
     */
    char whole[sizeof fault->message + 8];
    va_list values;
    va_start(values, format);
    vsnprintf(whole, sizeof whole, format, values);
    va_end(values);
    Text kept = text_cut(text_of(whole), sizeof fault->message - 1);
    memcpy(fault->message, kept.data, kept.size);
    fault->message[kept.size] = '\0';
    fault->code = code;
}

const char *fault_code_name(FaultCode code) {
    static const char *const names[] = {
        [FAULT_NONE] = "",
        [FAULT_INVALID_PARAMS] = "INVALID_PARAMS",
        [FAULT_UNKNOWN_METHOD] = "UNKNOWN_METHOD",
        [FAULT_FORBIDDEN] = "FORBIDDEN",
        [FAULT_NOT_FOUND] = "NOT_FOUND",
        [FAULT_ALREADY_DECIDED] = "ALREADY_DECIDED",
        [FAULT_POLICY_INVALID] = "POLICY_INVALID",
        [FAULT_TOO_LARGE] = "TOO_LARGE",
        [FAULT_STORE_FAILED] = "STORE_FAILED",
        [FAULT_STALE] = "STORE_FAILED",
    };
    return names[code];
}
