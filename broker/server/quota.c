#include "broker/server/quota.h"

#include "proto/cli/terminal.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    USER_QUOTA = 256 << 20
};

struct Account {
    LIST_ENTRY(Account) link;
    int64_t uid;
    size_t connections;
    size_t charged;
};

void quota_join(Connection *connection) {
    Server *server = connection->server;
    Account *account = LIST_FIRST(&server->accounts);
    while (account && account->uid != connection->caller.uid)
        account = LIST_NEXT(account, link);
    if (!account) {
        account = memory_new(sizeof *account);
        account->uid = connection->caller.uid;
        LIST_INSERT_HEAD(&server->accounts, account, link);
    }
    account->connections++;
    connection->account = account;
}

static Connection *largest_holder(Connection *any) {
    Connection *largest = any, *other;
    LIST_FOREACH (other, &any->server->connections, link)
        if (other->account == any->account && other->charged > largest->charged)
            largest = other;
    return largest;
}

void quota_update(Connection *connection) {
    size_t holding = connection_holding(connection);
    connection->account->charged += holding - connection->charged;
    connection->charged = holding;
    while (connection->account && connection->account->charged > USER_QUOTA) {
        Connection *largest = largest_holder(connection);
        print_error("closing a connection of pid %" PRId64 ": uid %" PRId64
                    " holds more than 256 MiB of buffers",
                    largest->caller.pid, largest->caller.uid);
        connection_close(largest);
    }
}

void quota_leave(Connection *connection) {
    Account *account = connection->account;
    connection->account = NULL;
    account->charged -= connection->charged;
    if (--account->connections)
        return;
    LIST_REMOVE(account, link);
    free(account);
}
