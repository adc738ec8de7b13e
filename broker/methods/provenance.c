/* Where values came from: observe and origins. */
#include "broker/ledger/observations.h"
#include "broker/methods/methods.h"
#include "broker/policy/provenance/questions.h"

bool method_observe(Rpc *rpc) {
    Params *params = &rpc->params;
    ValueReport report = {.caller = rpc->caller};
    report.value = params_value(params, "value");
    report.is_partial = params_flag(params, "partial", false);
    bool has_news = report.value || report.is_partial;
    params_require(params, "source", has_news ? "request_id" : NULL, NULL);
    report.request_id = params_id(params, "request_id");
    report.session_id = params_id(params, "session_id");
    report.source = params_id(params, "source");
    report.event_id = params_number(params, "event_id", 0, INT64_MAX, NO_NUMBER);
    if (!params_close(params))
        return false;

    group_bool(&rpc->result, "wanted", policy_names_source(rpc->ledger->active->policy, report.source));
    Observed observed = has_news ? ledger_observe(rpc->ledger, &report) : (Observed){NO_NUMBER};
    if (observed.event_id != NO_NUMBER)
        group_integer(&rpc->result, "event_id", observed.event_id);
    if (observed.is_partial)
        group_bool(&rpc->result, "partial", true);
    return true;
}

bool method_origins(Rpc *rpc) {
    Params *params = &rpc->params;
    params_require(params, "request_id", "value", NULL);
    Call call = {.request_id = params_id(params, "request_id"),
                 .session_id = params_id(params, "session_id")};
    Phrase phrase = {phrase_of_value(params_value(params, "value"), params->arena)};
    if (!phrase.text.data || phrase.text.size > MAX_PHRASE_BYTES)
        params_refuse(params, "value", "must be a number, or a string of at most 512 KiB");
    if (!params_close(params))
        return false;

    const Origins *origins = ledger_search(rpc->ledger, &call, (Past){0}, &phrase, 1);
    Text sources[MAX_SIGHTINGS];
    size_t count = 0;
    for (const Sighting *sighting = origins->items[0].first; sighting; sighting = sighting->next)
        if (!sighting->may_be_echo && !text_list_has((TextList){sources, count}, sighting->source))
            sources[count++] = sighting->source;
    pack_texts(group_key(&rpc->result, "sources"), (TextList){sources, count});
    if (origins->items[0].is_partial || origins->unread)
        group_bool(&rpc->result, "partial", true);
    return true;
}
