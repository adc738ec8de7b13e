#include "broker/store/openers.h"

#include "broker/store/sql.h"

#define SELECT_PENDING "SELECT DISTINCT opener FROM approval_rows WHERE status = 'pending' AND "

bool rows_next_opener(Rows *rows, ProcessId *opener) {
    if (!rows_next(rows, 1))
        return false;
    *opener = cell_number(&rows->cells[0]);
    return true;
}

ProcessId store_opener(Store *store, Text approval_id) {
    CLEANUP(rows_deinit)
    Rows rows =
        sql_query(store, "SELECT opener FROM approval_rows WHERE id = ?1", CELLS(text_cell(approval_id)));
    ProcessId opener;
    return rows_next_opener(&rows, &opener) ? opener : NO_PROCESS;
}

Rows store_pending_openers(Store *store, Text request_id, Text session_id) {
    return sql_query(store,
                     request_id.data ? SELECT_PENDING "request_id = ?1" : SELECT_PENDING "session_id = ?1",
                     CELLS(text_cell(text_or(request_id, session_id))));
}
