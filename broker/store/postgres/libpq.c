#include "broker/store/postgres/libpq.h"

#include <dlfcn.h>

Libpq pq;

#define AS_SYMBOL(name) {"PQ" #name, (void **)&pq.name},

static const struct {
    const char *name;
    void **address;
} SYMBOLS[] = {LIBPQ_FUNCTIONS(AS_SYMBOL)};

bool libpq_load(Fault *fault) {
    void *library = dlopen("libpq.so.5", RTLD_NOW);
    bool loaded = library;
    for (size_t i = 0; loaded && i < COUNT_OF(SYMBOLS); i++)
        loaded = (*SYMBOLS[i].address = dlsym(library, SYMBOLS[i].name));
    return loaded ||
           FAIL(fault, FAULT_STORE_FAILED,
                "a PostgreSQL store needs libpq 14 or later (on Debian, the package libpq5): %s", dlerror());
}
