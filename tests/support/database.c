#include "tests/support/database.h"

#include "proto/base/buffer.h"
#include "proto/base/paths.h"
#include "tests/support/suite.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    MOST_DATABASES = 256,
    OID_TEXT = 25,
};

#define URL_FORMAT "postgresql:///%s?host=%s&user=callwarden"

static struct { char name[32], url[192], cluster_url[192]; } databases[MOST_DATABASES];
static size_t database_count;

const char *cluster_shared(void) {
    return environment_value("TEST_POSTGRES");
}

/* A cluster of the test's own may be gone by now, and its databases with it. */
static void drop_databases(void) {
    for (size_t i = 0; i < database_count; i++) {
        char drop[96];
        snprintf(drop, sizeof drop, "DROP DATABASE %s WITH (FORCE)", databases[i].name);
        PGconn *connection = PQconnectdb(databases[i].cluster_url);
        PQclear(PQexec(connection, drop));
        PQfinish(connection);
    }
}

const char *database_new(const char *cluster) {
    require(database_count < MOST_DATABASES, "too many databases");
    __typeof__(databases[0]) *database = &databases[database_count];
    char name[sizeof database->name];
    snprintf(name, sizeof name, "test_%d_%zu", getpid(), database_count);
    memcpy(database->name, name, sizeof name);
    snprintf(database->url, sizeof database->url, URL_FORMAT, name, cluster);
    snprintf(database->cluster_url, sizeof database->cluster_url, URL_FORMAT, "postgres", cluster);
    database_run(database->cluster_url, formatted("CREATE DATABASE %s", name));
    if (database_count++ == 0)
        atexit(drop_databases);
    return database->url;
}

static PGresult *result_of(PGconn *connection, const char *sql) {
    PGresult *result = PQexec(connection, sql);
    ExecStatusType status = PQresultStatus(result);
    require(status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK, "%s%s", PQerrorMessage(connection), sql);
    return result;
}

const char *database_say(PGconn *connection, const char *sql) {
    PGresult *result = result_of(connection, sql);
    const char *cell = formatted("%s", PQntuples(result) ? PQgetvalue(result, 0, 0) : "");
    PQclear(result);
    return cell;
}

PGconn *database_connect(const char *url) {
    PGconn *connection = PQconnectdb(url);
    database_say(connection, "SET search_path = callwarden; SET client_min_messages = error");
    return connection;
}

const char *database_run(const char *url, const char *sql) {
    PGconn *connection = database_connect(url);
    const char *cell = database_say(connection, sql);
    PQfinish(connection);
    return cell;
}

static sqlite3_stmt *make_table(const PGresult *rows, const char *view, sqlite3 *mirror) {
    CLEANUP(buffer_deinit) Buffer create = {0};
    buffer_format(&create, "CREATE TABLE %s (", view);
    for (int i = 0; i < PQnfields(rows); i++)
        buffer_format(&create, "\"%s\" %s%c", PQfname(rows, i),
                      PQftype(rows, i) == OID_TEXT ? "TEXT" : "NUMERIC", i + 1 < PQnfields(rows) ? ',' : ')');
    const char *insert =
        formatted("INSERT INTO %s VALUES (%s?)", view, repeated("?,", (size_t)PQnfields(rows) - 1));
    sqlite3_stmt *prepared = NULL;
    require(sqlite3_exec(mirror, buffer_string(&create), NULL, NULL, NULL) == SQLITE_OK &&
                sqlite3_prepare_v2(mirror, insert, -1, &prepared, NULL) == SQLITE_OK,
            "%s", sqlite3_errmsg(mirror));
    return prepared;
}

void database_mirror(PGconn *connection, const char *view, sqlite3 *mirror) {
    PGresult *rows = result_of(connection, formatted("SELECT * FROM %s", view));
    sqlite3_stmt *insert = make_table(rows, view, mirror);
    for (int row = 0; row < PQntuples(rows); row++) {
        for (int i = 0; i < PQnfields(rows); i++)
            sqlite3_bind_text(insert, i + 1, PQgetisnull(rows, row, i) ? NULL : PQgetvalue(rows, row, i), -1,
                              SQLITE_STATIC);
        require(sqlite3_step(insert) == SQLITE_DONE, "%s", sqlite3_errmsg(mirror));
        sqlite3_reset(insert);
    }
    sqlite3_finalize(insert);
    PQclear(rows);
}
