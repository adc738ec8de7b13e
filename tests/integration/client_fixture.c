#include "tests/integration/client_fixture.h"

#include <poll.h>

void hear(void *context, const callwarden_result *result) {
    Heard *heard = context;
    *heard = (Heard){heard->count + 1, callwarden_result_outcome(result),
                     json_parsed(callwarden_result_json(result))};
}

bool turn(callwarden_client *client, int other) {
    struct pollfd ready[] = {{callwarden_fd(client), POLLIN}, {other, POLLIN}};
    require(poll(ready, COUNT_OF(ready), PATIENCE_MS) > 0, "the client's descriptor never became readable");
    if (ready[0].revents)
        callwarden_process(client);
    return ready[1].revents;
}

const Value *hear_until(callwarden_client *client, const Heard *heard, int count) {
    while (heard->count < count)
        turn(client, -1);
    return heard->value;
}

const Value *last_with_outcome(const callwarden_client *client, callwarden_outcome outcome) {
    const callwarden_result *last = callwarden_last_result(client);
    require(callwarden_result_outcome(last) == outcome, "not outcome %d: %s", outcome,
            callwarden_result_json(last));
    return json_parsed(callwarden_result_json(last));
}
