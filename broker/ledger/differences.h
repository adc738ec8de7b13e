/* Tells a model how its retry differs from the call that a person was asked about. */
#pragma once

#include "broker/ledger/check.h"

/* A sentence for the answer's message. Absent if the call is like no approval that could have served it. */
Text ledger_differences(Ledger *ledger, const Ruling *ruling);
