/* All that is built of this directory when libpq is not. */
#include "broker/store/store.h"

Store *store_open_postgres(const char *url, StoreAccess access, Fault *fault) {
    (void)url, (void)access;
    fault_set(
        fault, FAULT_STORE_FAILED,
        "this callwarden was built without PostgreSQL; build it again with libpq-dev 14 or later installed");
    return NULL;
}
