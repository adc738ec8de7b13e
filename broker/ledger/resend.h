/* What a check's event keeps so that a resend can be answered from it. */
#pragma once

#include "broker/ledger/check.h"

void ledger_keep_answer(Ledger *ledger, const Check *check, const Ruling *ruling, Event *event);
