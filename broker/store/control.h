/* What operators have set: the policies that brokers have loaded, and pauses. */
#pragma once

#include "broker/store/store.h"

/* One start or reload of a broker. */
typedef struct Load {
    int64_t key;
    Millis time;
    Text host;
    Text policy; /* the digest; absent with no policy */
} Load;

/* Gives the load its key. */
void store_add_load(Store *store, Load *load, Text source);
bool store_last_had_policy(Store *store);
/* Absent if there is none with this digest. */
Text store_policy_text(Store *store, Text digest, Arena *arena);
/* The text of the policy that was loaded last; absent if there was none. */
Text store_last_policy_text(Store *store, Arena *arena);
/* The last load of each host, newest first. */
Rows store_latest_loads(Store *store);
bool rows_next_load(Rows *rows, Load *load);
/* Every policy that was ever loaded. The source is absent if it has been removed. */
Rows store_policy_texts(Store *store);
bool rows_next_policy_text(Rows *rows, Text *digest, Text *source);

typedef struct Pause {
    Text scope;   /* agent_id, session_id, request_id, tool or all */
    Text pattern; /* empty for all */
    Millis since;
    Text by;
    Text note;
} Pause;

Rows store_pauses(Store *store);
bool rows_next_pause(Rows *rows, Arena *arena, Pause *pause);
/* One that is there already stays as it is. */
void store_add_pause(Store *store, const Pause *pause, Arena *arena);
void store_drop_pause(Store *store, const Pause *pause);
