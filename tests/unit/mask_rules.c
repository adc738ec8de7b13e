#include "tests/unit/mask_fixture.h"
#include "tests/unit/policy_fixture.h"

#include "proto/wire/limits.h"

static const Value *masked_by(const char *policy, const Value *args, Secrets *secrets) {
    return mask_value(&policy_of("%s", policy)->masking, args, secrets, scratch_arena());
}

Test(mask_rules, only_what_leads_to_a_secret_is_copied) {
    const Value *args = json_value("{'a':[1,{'DB_Password':7}],'b':{'c':'d'}}");
    const char *before = json_text(args);
    const Value *masked = assert_like(masked_by("{}", args, NULL), "{'a':[1,{'DB_Password':'[redacted]'}]}");
    assert_string(json_text(args), before);
    cr_assert_eq(member(masked, "b.c"), member(args, "b.c"));
    cr_assert_null(masked_by("{}", NULL, NULL));
}

Test(mask_rules, redact_adds_to_the_defaults_and_reveal_takes_away) {
    const Value *args = json_value("{'Card-Holder':{'a':1},'cardBrand':'visa','api_key':'k','page_token':'p',"
                                   "'url':'https://a.test/?card_id=7&pageToken=p'}");
    assert_like(masked_by("{redact: [card_*], reveal: [card_brand, page_token]}", args, NULL),
                "{'Card-Holder':'[redacted]','cardBrand':'visa','api_key':'[redacted]','page_token':'p',"
                "'url':'https://a.test/?card_id=[redacted]&pageToken=p'}");
    assert_like(masked_by("redact: []", args, NULL), "{'api_key':'[redacted]'}");
    cr_assert_eq(masked_by("reveal: '*'", args, NULL), args);
}

Test(mask_rules, masked_keys_stay_apart) {
    const Value *args = json_value("{'ghp_12345678':1,'ghp_87654321':2,'[redacted] (1)':3}");
    assert_like(masked_by("{}", args, NULL),
                "{'[redacted] (1)':1,'[redacted] (2)':2,'[redacted] (1) (3)':3}");
}

Test(mask_rules, padding_with_keys_hides_no_ordinary_argument) {
    /* The longer keys all but fill the largest approval. */
    static const int KEY_SIZES[] = {16, 78};
    for (size_t size = 0; size < COUNT_OF(KEY_SIZES); size++) {
        CLEANUP(buffer_deinit) Buffer padding = {0};
        for (int i = 0; i < MAX_MESSAGE_VALUES / 2; i++)
            buffer_format(&padding, "'%0*d':0,", KEY_SIZES[size], i);
        const Value *args = json_value("{%s'to':'x','password':'y'}", buffer_string(&padding));
        assert_like(masked_by("{}", args, NULL), "{'to':'x','password':'[redacted]'}");
    }
}

Test(mask_rules, text_past_the_work_limit_is_masked_unread) {
    Secrets secrets = {0};
    const Value *masked = masked_by("{}", json_value("['%s','token=x']", repeated("a ", 6 << 20)), &secrets);
    cr_assert(secrets.gave_up);
    assert_text(value_text(value_at(masked, 1)), MASK);
}
