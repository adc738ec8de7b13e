#include "broker/store/clocks.h"

#include "broker/store/sql.h"

bool store_load_clock(Store *store, Text boot, ClockNote *note) {
    CLEANUP(rows_deinit)
    Rows rows = sql_query(store,
                          "SELECT (SELECT uptime_offset FROM clocks WHERE boot = ?1), ahead_by FROM clocks"
                          " ORDER BY time DESC LIMIT 1",
                          CELLS(text_cell(boot)));
    *note = (ClockNote){0};
    if (!rows_next(&rows, 2))
        return false;
    *note = (ClockNote){cell_number(&rows.cells[0]), cell_number(&rows.cells[1])};
    return rows.cells[0].type != MSGPACK_OBJECT_NIL;
}

/* Only the latest boots are kept: more than a large fleet has machines. */
void store_save_clock(Store *store, Text boot, Millis time, const ClockNote *note) {
    sql_write(
        store,
        "INSERT INTO clocks (boot, time, uptime_offset, ahead_by) VALUES (?1, ?2, ?3, ?4) ON CONFLICT (boot)"
        " DO UPDATE SET time = excluded.time, uptime_offset = excluded.uptime_offset,"
        " ahead_by = excluded.ahead_by",
        CELLS(text_cell(boot), number_cell(time), value_of_integer(note->uptime_offset),
              number_cell(note->ahead_by)));
    sql_write(
        store,
        "DELETE FROM clocks WHERE time < (SELECT time FROM clocks ORDER BY time DESC LIMIT 1 OFFSET 999)",
        NO_CELLS);
}
