/* What the server sends outside any batch, and the method that ends a wait. */
#include "broker/methods/methods.h"
#include "broker/methods/rows.h"
#include "proto/wire/message.h"

bool method_cancel(Rpc *rpc) {
    params_require(&rpc->params, "id", NULL);
    rpc->cancelled_id = (uint32_t)params_number(&rpc->params, "id", 0, UINT32_MAX, 0);
    if (!params_close(&rpc->params))
        return false;
    rpc->after_commit = AFTER_COMMIT_CANCEL;
    return true;
}

void service_pack_end_of_wait(uint32_t id, Status status, Buffer *out) {
    message_begin_result(out, id);
    Group result = group_begin_map(out);
    group_text(&result, "status", status_name(status));
    group_end(&result);
}

void service_pack_event(const Event *event, Buffer *out) {
    message_begin_notification(out, "event");
    event_pack(event, out);
}
