/* What an approver is told of what a yes would lead to. */
#pragma once

#include "broker/ledger/grants.h"
#include "proto/wire/pack.h"

/* What a pending call would meet if it were approved now, and when it last ran. */
void outlook_pack(Buffer *out, Ledger *ledger, const Approval *approval);
/* What each call that a draft would release would meet. False if there was not time for them all. */
bool forecast_pack(Buffer *out, Ledger *ledger, const Grant *draft, const Release *release);
