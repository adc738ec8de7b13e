#include "broker/ledger/requests.h"

#include "broker/store/requests.h"

struct Request {
    Text id; /* only in a shared store */
    int64_t key;
    int64_t length; /* events; exact only up to SHORT_REQUEST */
    bool is_fresh;  /* it has been cached since its first event, so a count that is not cached is 0 */
    uint64_t batch; /* the last that read it */
    Request *next_added;
};

static Request *find_request(Ledger *ledger, Text request_id) {
    bool is_new;
    Request *request =
        cache_get(&ledger->cache, (CacheKey){CACHED_REQUEST, 0, request_id}, sizeof *request, &is_new);
    if (is_new) {
        request->key = store_find_request(ledger->store, request_id);
        request->is_fresh = request->key == NO_NUMBER;
        request->length = request->is_fresh ? 0 : store_request_length(ledger->store, request->key);
    }
    if (is_new && store_is_shared(ledger->store)) {
        request->id = cache_copy(&ledger->cache, request_id);
        request->next_added = ledger->added_requests;
        ledger->added_requests = request;
    }
    if (request->batch != ledger->batch)
        store_depend_on_request(ledger->store, request_id);
    request->batch = ledger->batch;
    return request;
}

void ledger_prefetch_request(Ledger *ledger, Text request_id, Text tool) {
    const Request *cached = cache_find(&ledger->cache, (CacheKey){CACHED_REQUEST, 0, request_id});
    int64_t key = cached ? cached->key : store_find_request(ledger->store, request_id);
    if (key == NO_NUMBER || (cached && cached->is_fresh))
        return;
    if (!cached)
        store_request_length(ledger->store, key);
    Text folded = text_lower(&ledger->arena, tool);
    if (tool.data && !cache_find(&ledger->cache, (CacheKey){CACHED_COUNT, (intptr_t)cached, folded}))
        store_load_count(ledger->store, key, folded);
}

static CacheKey id_by_key(int64_t key) {
    return (CacheKey){CACHED_REQUEST_ID, key, TEXT("")};
}

/* Other brokers' changes are told by key. So a request that has none yet cannot stay in the cache. */
void ledger_finalize_requests(Ledger *ledger) {
    for (Request *request = ledger->added_requests; request; request = request->next_added) {
        bool is_new;
        request->key = store_final_id(ledger->store, request->key);
        if (request->key == NO_NUMBER)
            cache_forget(&ledger->cache, (CacheKey){CACHED_REQUEST, 0, request->id});
        else
            *(Text *)cache_get(&ledger->cache, id_by_key(request->key), sizeof(Text), &is_new) = request->id;
    }
    ledger->added_requests = NULL;
}

static int64_t *find_count(Ledger *ledger, const Request *request, Text folded) {
    bool is_new;
    int64_t *count = cache_get(&ledger->cache, (CacheKey){CACHED_COUNT, (intptr_t)request, folded},
                               sizeof *count, &is_new);
    if (is_new && !request->is_fresh)
        *count = store_load_count(ledger->store, request->key, folded);
    return count;
}

int64_t ledger_enter_request(Ledger *ledger, const Event *event) {
    if (!event->request_id.data)
        return NO_NUMBER;
    Request *request = find_request(ledger, event->request_id);
    if (request->key == NO_NUMBER) {
        request->key = event->id;
        store_add_request(ledger->store, request->key, event->request_id);
    }
    request->length++;
    if (event->count != NO_NUMBER) {
        Text folded = text_lower(&ledger->arena, event->tool);
        *find_count(ledger, request, folded) = event->count;
        if (request->length > SHORT_REQUEST)
            store_save_count(ledger->store, request->key, folded, event->tool, event->count);
    }
    return request->key;
}

/* A request's counts are cached under its address, so forgetting the request forgets them too. */
void ledger_forget_request(Ledger *ledger, int64_t key) {
    const Text *request_id = cache_find(&ledger->cache, id_by_key(key));
    if (request_id)
        cache_forget(&ledger->cache, (CacheKey){CACHED_REQUEST, 0, *request_id});
}

int64_t ledger_request_key(Ledger *ledger, Text request_id) {
    return find_request(ledger, request_id)->key;
}

int64_t ledger_count(Ledger *ledger, Text request_id, Text tool) {
    return *find_count(ledger, find_request(ledger, request_id), text_lower(&ledger->arena, tool));
}
