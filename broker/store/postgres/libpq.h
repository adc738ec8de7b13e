/*
 * libpq, loaded when it is first needed. It brings TLS, Kerberos and LDAP libraries with it, which would
 * double the memory of every broker on SQLite if they were linked.
 */
#pragma once

#include "proto/base/fault.h"

#include <libpq-fe.h>

/* clang-format off */
#define LIBPQ_FUNCTIONS(X)                                                                                   \
    X(clear) X(connectdbParams) X(conninfoFree) X(conninfoParse) X(consumeInput) X(copyResult)               \
    X(enterPipelineMode)                                                                                     \
    X(errorMessage) X(exitPipelineMode) X(finish) X(flush) X(fname) X(freemem) X(ftype) X(getResult)         \
    X(getisnull) X(getlength) X(getvalue) X(isBusy) X(nfields) X(notifies) X(ntuples) X(parameterStatus)     \
    X(pipelineSync) X(resultErrorField) X(resultStatus) X(sendPrepare) X(sendQuery) X(sendQueryParams)       \
    X(sendQueryPrepared) X(setNoticeProcessor) X(setnonblocking) X(socket) X(status)
/* clang-format on */

/* PQflush() is pq.flush(), and so on. */
typedef struct Libpq {
#define AS_MEMBER(name) __typeof__(PQ##name) *(name);
    LIBPQ_FUNCTIONS(AS_MEMBER)
} Libpq;

extern Libpq pq;

bool libpq_load(Fault *fault);
