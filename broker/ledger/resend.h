/* Answering a check again after its reply was lost, from what its event keeps. */
#pragma once

#include "broker/ledger/check.h"

/* `answer` is absent if the event's own columns hold all of it. */
void ledger_keep_answer(Ledger *ledger, const Check *check, const Arguments *args, Text answer, Event *event);

typedef enum Resend {
    RESEND_UNKNOWN,
    RESEND_OF_ANOTHER_CALL,
    RESEND_PAUSED,
    RESEND_PRUNED,
    RESEND_TOO_SOON,
    RESEND_ANSWERED,
} Resend;

/* Looks the check's attempt up. With RESEND_ANSWERED, `first` is the event that holds the answer. */
Resend ledger_resend(Ledger *ledger, const Check *check, Event *first);
