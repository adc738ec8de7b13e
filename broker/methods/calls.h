/* The params of `check`, for whoever else has a call in that form. */
#pragma once

#include "broker/ledger/check.h"
#include "broker/methods/params.h"

/* Reads all but `resend`, and leaves the params open. */
Check check_read(Params *params, Caller caller);
