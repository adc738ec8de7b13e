#include "broker/audit/chain.h"
#include "tests/unit/mask_fixture.h"

static Secrets secrets_of(const char *password) {
    msgpack_object_kv member = {value_of_text(TEXT("password")), value_of_text(text_of(password))};
    Secrets secrets = {0};
    mask_value(DEFAULT_RULES, &(Value){.type = MSGPACK_OBJECT_MAP, .via.map = {1, &member}}, &secrets,
               scratch_arena());
    return secrets;
}

Test(mask_errors, a_secret_is_found_however_it_is_written) {
    static const char *const CASES[][2] = {
        {"swordfish", "Command failed: login ann «swordfish»\nno such user"},
        {"swordfish", "«SWORDFISH» is wrong, as is x«swordfish»x"},
        {"it's \"a\" key!", "sent \"«it's \\\"a\\\" key!»\" there"},
        {"it's mine", "sh -c 'login «it'\\''s mine»'"},
        {"p@ss w/rd!", "GET /login/«p%40ss+w%2Frd%21» failed"},
        {"p@ss w/rd!", "GET /login/«p%2540ss%2520w%252Frd%2521» failed"},
        {"a<b>&cdefg", "<p>«a&lt;b&gt;&amp;cdefg»</p>"},
        {"back\\nslash", "'«back\\\\nslash»'"},
        {"Пароль12", "\"«\\u041f\\u0430\\u0440\\u043e\\u043b\\u044c12»\" or «Пароль12»"},
        {"a1b2c3d4e5f6g7h8", "key «a1b2c3d4»... and ...«f6g7h8»"},
        {"a1b2c3d4e5f6g7h8", "key «a1b2»**** or «a1b»"},
        {"x", "exit: «x» was refused"},
        {"!#%*", "got «!#%*» here!"},
        {"swordfish", "a sword and a fish at https://a.test/?token=«abc»"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        Text error = mask_error(DEFAULT_RULES, text_of(case_sent(CASES[i][1])),
                                secrets_of(CASES[i][0]).joined, scratch_arena());
        cr_expect(text_is(error, case_stored(CASES[i][1])), "%s\nbecame\n%.*s", CASES[i][1],
                  TEXT_ARGS(error));
    }
}

Test(mask_errors, the_end_of_a_long_error_is_dropped_unread) {
    Text error = text_format(scratch_arena(), "%s swordfish", repeated("x", 1 << 20));
    Text masked = mask_error(DEFAULT_RULES, error, secrets_of("swordfish").joined, scratch_arena());
    cr_assert(masked.size < 20000 && !strstr(masked.data, "sword") && strstr(masked.data, "x…"));
}

static Text salt_of(int number) {
    return text_format(scratch_arena(), "%0*d", SALT_SIZE, number);
}

Test(mask_errors, the_oldest_calls_are_forgotten_first) {
    static const int SIZES[] = {10, 1000};
    for (size_t i = 0; i < COUNT_OF(SIZES); i++) {
        CLEANUP(recent_secrets_deinit) RecentSecrets recent = {0};
        Secrets secrets = secrets_of(repeated("x", SIZES[i]));
        for (int call = 0; call < 20000; call++)
            recent_secrets_add(&recent, salt_of(call), &secrets);
        cr_assert_null(recent_secrets_find(&recent, salt_of(0)).data);
        cr_assert(text_equal(recent_secrets_find(&recent, salt_of(17000)), secrets.joined));
        cr_assert_leq(recent.bytes, 4 << 20);
    }
}

Test(mask_errors, a_call_whose_secrets_do_not_all_fit_is_not_known) {
    CLEANUP(recent_secrets_deinit) RecentSecrets recent = {0};
    Secrets secrets = secrets_of(repeated("x", MAX_SECRET_BYTES));
    recent_secrets_add(&recent, salt_of(1), &secrets);
    cr_assert(secrets.joined.data && !recent_secrets_find(&recent, salt_of(1)).data);
}
