/* Opening a PostgreSQL store. Its tables are in the schema `callwarden`, so it can share a database. */
#include "broker/store/postgres/connection.h"
#include "broker/store/sql.h"
#include "proto/base/embedded.h"
#include "proto/base/system.h"

#include <inttypes.h>

extern const EmbeddedFile POSTGRES_MIGRATIONS[];

/* There may be no head row to lock yet, and several brokers may be starting. The number spells "cwdr". */
static const char LOCK_FOR_MIGRATION[] = "BEGIN ISOLATION LEVEL READ COMMITTED;"
                                         "SET LOCAL lock_timeout = 0;"
                                         "SELECT pg_advisory_xact_lock(1668768882)";

#define OUR_RELATIONS "FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace WHERE nspname = 'callwarden'"

/*
 * libpq's messages quote what it could not parse, and what it took for a host or a port. Either could be
 * part of a password.
 */
static bool check_url(const char *url, Fault *fault) {
    if (!text_starts_with(text_of(url), TEXT("postgresql://")) &&
        !text_starts_with(text_of(url), TEXT("postgres://")))
        return FAIL(fault, FAULT_INVALID_PARAMS,
                    "a store is named by a URL such as postgresql://USER@HOST/DATABASE");
    const char *authority = strstr(url, "://") + 3, *at = strrchr(authority, '@');
    char *complaint = NULL;
    PQconninfoOption *options = pq.conninfoParse(url, &complaint);
    bool sound = options && (!at || at == authority + strcspn(authority, "@/"));
    pq.conninfoFree(options);
    pq.freemem(complaint);
    return sound ||
           FAIL(fault, FAULT_INVALID_PARAMS,
                "the store's URL is malformed or has an unknown parameter. It is not shown, as it may "
                "hold a password; in one, write @ as %%40, / as %%2F and %% as %%25");
}

static int64_t read_format(Store *store) {
    if (sql_number(store, "SELECT count(*) " OUR_RELATIONS, NO_CELLS) == 0)
        return 0;
    if (sql_number(store, "SELECT count(*) " OUR_RELATIONS " AND relname = 'head'", NO_CELLS) == 0)
        store_fail(store, "the schema callwarden in this database is not a callwarden store");
    return sql_number(store, "SELECT format FROM head", NO_CELLS);
}

static void migrate(Postgres *postgres, int64_t format) {
    Store *store = &postgres->store;
    /* Even with IF NOT EXISTS this needs a privilege that a role with a schema made for it may lack. */
    if (sql_number(store, "SELECT count(*) FROM pg_namespace WHERE nspname = 'callwarden'", NO_CELLS) == 0)
        postgres_run_script(postgres, "CREATE SCHEMA callwarden");
    /* Older brokers may be running. This lets their batches end, and the next ones find the new format. */
    if (format && format < postgres->format)
        postgres_run_script(postgres, "LOCK TABLE head IN EXCLUSIVE MODE");
    for (; !store_fault(store) && format < postgres->format; format++) {
        CLEANUP(buffer_deinit) Buffer script = {0};
        buffer_format(&script, "%s; UPDATE head SET format = %" PRId64,
                      POSTGRES_MIGRATIONS[format].content.data, format + 1);
        postgres_run_script(postgres, buffer_string(&script));
    }
}

static void prepare(Postgres *postgres) {
    Store *store = &postgres->store;
    postgres->in_transaction = postgres_connect(postgres);
    postgres_run_script(postgres, postgres->access == STORE_READ ? "BEGIN" : LOCK_FOR_MIGRATION);
    int64_t format = read_format(store);
    if (format > postgres->format)
        store_fail_as_newer(store, format, postgres->format);
    else if (postgres->access != STORE_READ)
        migrate(postgres, format);
    else if (format < postgres->format)
        store_fail_as_older(store);
}

Store *store_open_postgres(const char *url, StoreAccess access, Fault *fault) {
    if (!libpq_load(fault) || !check_url(url, fault))
        return NULL;
    Postgres *postgres = memory_new(sizeof *postgres);
    postgres->store.driver = &POSTGRES_DRIVER;
    postgres->url = text_duplicate(text_of(url));
    postgres->access = access;
    postgres->news_fd = system_poll_set_open();
    postgres->flushed_through = NO_NUMBER;
    postgres->patience = LONG_PATIENCE_MS;
    while (POSTGRES_MIGRATIONS[postgres->format].name)
        postgres->format++;
    prepare(postgres);
    if (!store_commit(&postgres->store, false, fault)) {
        store_close(&postgres->store);
        return NULL;
    }
    if (access == STORE_WRITE)
        postgres->patience = ANSWER_PATIENCE_MS;
    return &postgres->store;
}
