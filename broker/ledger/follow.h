/* Reading the log between batches, for those who wait or watch. False means that the store has failed. */
#pragma once

#include "broker/ledger/ledger.h"

/* The last event that is on the disk. `flushed` is the last that this broker has flushed itself. */
bool ledger_flushed_head(Ledger *ledger, int64_t flushed, int64_t *head);

/* The event is borrowed. Return false to stop. */
typedef bool EventVisitor(const Event *event, void *context);
/* Visits the events with after < id <= through, in order. */
bool ledger_visit_events(Ledger *ledger, int64_t after, int64_t through, EventVisitor *visit, void *context);

typedef void StatusVisitor(Text approval_id, Status status, void *context);
/* Visits only those that changed the status of an approval, which is far quicker. */
bool ledger_visit_approvals(Ledger *ledger, int64_t after, int64_t through, StatusVisitor *visit,
                            void *context);
