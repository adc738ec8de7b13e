/* What follows a commit: its flush, and the store's upkeep. All of it is for when no batch is open, unless
 * said. */
#pragma once

#include "broker/ledger/ledger.h"

/* Names what a batch that has just been committed wrote, and all that it could have seen. */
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
