/*
 * What follows a commit: its flush, and the store's upkeep. Call these between batches, unless their comment
 * says otherwise.
 */
#pragma once

#include "broker/ledger/ledger.h"

/*
 * A number for ledger_flush_state(). It covers what the batch just committed wrote, and all that it could
 * have read.
 */
int64_t ledger_last_commit(Ledger *ledger);
/* This one may be asked at any time. */
FlushState ledger_flush_state(Ledger *ledger, int64_t commit, Fault *fault);
/* In the background, unless a flush is running there already. It too may be called at any time. */
void ledger_start_flush(Ledger *ledger);
/* In place. Afterwards no commit is FLUSH_PENDING. */
bool ledger_flush(Ledger *ledger, Fault *fault);

/* NULL unless checkpoints are failing. */
const Fault *ledger_checkpoint(Ledger *ledger);
/* In a batch: makes it fail unless the store can be written. */
void ledger_check_health(Ledger *ledger);

/* Readable when work in the background has ended or another broker has news, until ledger_take_news(). */
int ledger_news_fd(Ledger *ledger);
void ledger_take_news(Ledger *ledger);
bool ledger_is_shared(const Ledger *ledger);
