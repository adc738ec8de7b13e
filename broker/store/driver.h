/*
 * What a database must do to be a store. The statements in this directory are written once, in SQL that
 * SQLite and PostgreSQL share, with parameters ?1, ?2 and so on. Cells are nil, integers, text or binary.
 */
#pragma once

#include "broker/store/shared.h"

enum {
    MAX_STATEMENTS = 512
};

/* A driver may keep what it has prepared under the slot, which is below MAX_STATEMENTS. */
typedef struct Statement {
    const char *sql;
    size_t slot;
} Statement;

typedef struct Cells {
    const Value *items;
    size_t count;
} Cells;

typedef struct Inspection Inspection;

/* What only a store that several brokers write to must do. See shared.h. */
typedef struct Sharing {
    /* Runs the queries that were noted while `is_prefetching`. False if there were none. */
    bool (*fetch)(Store *store);
    void (*stage)(Store *store, const char *columns, Cells row);
    int64_t (*flush)(Store *store);
} Sharing;

#define FIRST_PROVISIONAL_ID (INT64_C(1) << 62)

/* A driver reports trouble with store_fail(). After that, only rollback, end_rows and close are called. */
typedef struct Driver {
    const char *kind;
    const Sharing *sharing; /* NULL unless other brokers may write too */

    /* Returns the time by the database's clock. */
    Millis (*begin)(Store *store);
    void (*commit)(Store *store, bool durable);
    void (*rollback)(Store *store);
    /* Holds one view of the data until rollback, without the lock. */
    void (*begin_reading)(Store *store);

    /* The effect may be put off until the next query, inspection or commit. */
    void (*write)(Store *store, Statement statement, Cells params);
    /*
     * Several queries may be open at once, but not two of one statement. Texts among the params outlive the
     * rows.
     */
    void (*query)(Store *store, Statement statement, Cells params);
    /* The cells are borrowed until the next call for this statement. False after the last row. */
    bool (*next_row)(Store *store, Statement statement, Value *cells, size_t count);
    void (*end_rows)(Store *store, Statement statement);

    void (*inspect)(Store *store, const Inspection *inspection);

    int (*news_fd)(Store *store);
    void (*take_news)(Store *store);

    /* These three are NULL if a durable commit is on the disk when it returns. */
    int64_t (*last_durable_commit)(Store *store);
    void (*flush)(Store *store, bool in_place);
    FlushState (*flush_state)(Store *store, int64_t commit, Fault *fault);

    /* Either may be NULL. */
    const Fault *(*checkpoint)(Store *store);
    bool (*probe)(Store *store);

    /* NULL if the files are not the broker's. */
    ScrubState (*scrub)(Store *store, bool start);

    StoreSize (*measure)(Store *store);
    /* Frees the Store too. */
    void (*close)(Store *store);
} Driver;

/* The first member of each driver's own struct. */
struct Store {
    const Driver *driver;
    Fault fault;
    const char *statements[MAX_STATEMENTS];
    bool may_use_reserve; /* this transaction prunes or starts a broker, so a full disk must not stop it */

    /* Only if shared. */
    bool is_prefetching;
    int64_t provisional_after; /* the open batch numbers its events from here */
    Link head;                 /* as the last batch found it, or left it */
    int64_t shift;             /* from a provisional id of the last commit to the final one */
    Changes changes;
};

/* A statement is known by its address. */
Statement store_statement(Store *store, const char *sql);

/* Keeps the first cause. */
void store_fail(Store *store, const char *format, ...) PRINTF_LIKE(2, 3);
void store_fail_as_newer(Store *store, int64_t format, int64_t newest_known);
void store_fail_as_older(Store *store);
