#include "broker/ledger/masking.h"

#include "broker/audit/remask.h"
#include "proto/wire/json.h"
#include "proto/wire/limits.h"

Arguments ledger_mask_call(Ledger *ledger, const Call *call) {
    const MaskRules *rules = &ledger->active->policy->masking;
    Arguments args = {.real = {call->args}};
    args.redacted.value = mask_value(rules, call->args, &args.secrets, &ledger->arena);
    args.resource = mask_text(rules, call->resource, &args.secrets, &ledger->arena);
    return args;
}

const Value *unless_it_repeats_a_secret(const Value *value, const Arguments *args) {
    Text secrets = args->secrets.joined;
    if (!value || !secrets.data)
        return value;
    CLEANUP(buffer_deinit) Buffer json = {0};
    value_to_json_within(&json, value, MAX_AUDIT_JSON_BYTES);
    return args->secrets.too_many || text_repeats_a_secret(buffer_text(&json), secrets) ? NULL : value;
}

Text ledger_mask_text(Ledger *ledger, Text text) {
    return mask_text(&ledger->active->policy->masking, text, NULL, &ledger->arena);
}

/* The flag may have been cut off the details. A row with no salt is erased, or was masked by older rules. */
static bool had_secrets(const Event *check) {
    Text details = text_or(check->details, TEXT(""));
    return !check->salt.data || details_say_masked(details) ||
           (text_starts_with(details, TEXT("{\"$cut\"")) &&
            (text_has_mask(check->args) || text_has_mask(check->resource)));
}

Text ledger_mask_error(Ledger *ledger, const Event *check, Text error) {
    if (!error.size)
        return error;
    Text secrets = NO_TEXT;
    if (had_secrets(check) && !(secrets = recent_secrets_find(&ledger->recent_secrets, check->salt)).data)
        return TEXT(ERROR_WITHHELD);
    return mask_error(&ledger->active->policy->masking, error, secrets, &ledger->arena);
}
