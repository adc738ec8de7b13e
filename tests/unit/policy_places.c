/* Paths and URLs. */
#include "broker/policy/match/host.h"
#include "broker/policy/match/path.h"
#include "broker/policy/match/under.h"
#include "tests/support/dice.h"
#include "tests/unit/policy_fixture.h"

SUITE(policy_places);

static Truth under(Text path, const char *directory) {
    Text written = text_of(directory);
    Call call = {0};
    return path_is_under(path, (TextList){&written, 1}, SIDE_PERMITS, files_new(&call, scratch_arena()),
                         &(Work){WORK_ON_ARGUMENTS}, scratch_arena());
}

Test(policy_places, paths_are_resolved_as_text) {
    const char *inside[] = {"/srv/app",      "/srv/app/",         "//srv/./app//x",
                            "/../srv/app/x", "/srv/x/../app/...", "/srv/app/../app/x"};
    const char *outside[] = {"/",
                             "/srv",
                             "/srv/apple",
                             "/srv/app/..",
                             "/srv/app/a/../../b",
                             "/SRV/app",
                             "/x/srv/app",
                             "/x/app/../../srv/y/app"};
    for (size_t i = 0; i < COUNT_OF(inside); i++)
        cr_assert_eq(under(text_of(inside[i]), "/srv//app/"), TRUTH_YES, "%s", inside[i]);
    for (size_t i = 0; i < COUNT_OF(outside); i++)
        cr_assert_eq(under(text_of(outside[i]), "/srv//app/"), TRUTH_NO, "%s", outside[i]);
    cr_assert_eq(under(TEXT("/.."), "/"), TRUTH_YES);
}

Test(policy_places, a_path_without_a_root_or_with_a_nul_is_unclear) {
    Text paths[] = {NO_TEXT, TEXT(""), TEXT("srv/app"), TEXT("~/x"), TEXT(" /srv"), TEXT("/srv\0/..")};
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        cr_assert_eq(under(paths[i], "/"), TRUTH_UNCLEAR, "%zu", i);
}

static const char *random_path(Dice *dice, uint64_t longest) {
    const char *names[] = {"a", "a", "b", "ab", "..", ".", ""}, *path = "/";
    for (uint64_t left = dice_below(dice, longest); left; left--)
        path = formatted("%s%s/", path, dice_pick(dice, names));
    return path;
}

static Text resolved(const char *path) {
    Text normal = path_normalize(text_of(path), scratch_arena());
    return text_of(formatted("%s%s", normal.data, normal.size > 1 ? "/" : ""));
}

Test(policy_places, under_means_a_prefix_once_both_are_resolved) {
    Dice dice = dice_seeded(3);
    for (int round = 0; round < 20000; round++) {
        const char *path = random_path(&dice, 9), *directory = random_path(&dice, 5);
        require(under(text_of(path), directory) ==
                    truth_of(text_starts_with(resolved(path), resolved(directory))),
                "%s under %s", path, directory);
        scratch_clear();
    }
}

Test(policy_places, a_host_has_one_form) {
    const char *cases[][2] = {
        {"HTTPS://Example.TEST.:8443/a", "example.test"},
        {"https://a.test:/", "a.test"},
        {"https://a.test?to=@b.test", "a.test"},
        {"https://a.test#@b.test", "a.test"},
        {"git+ssh://a_b.test/é \\%", "a_b.test"},
        {"http://192.0.2.1:80", "192.0.2.1"},
        {"http://[2001:DB8:0:0::1]:80/", "2001:db8::1"},
        {"http://[::ffff:c000:201]/", "192.0.2.1"},
        {"http://1a.test2/", "1a.test2"},
    };
    char room[HOST_TEXT_SIZE];
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_text(host_of_url(text_of(cases[i][0]), room), cases[i][1]);
}

Test(policy_places, a_host_that_libraries_could_read_differently_is_unclear) {
    const char *urls[] = {
        NULL,
        "",
        "a.test",
        "//a.test",
        "://a.test",
        "https:/a.test",
        "https:///a.test",
        " https://a.test",
        "b.test/?https://a.test",
        "https://u@a.test",
        "https://a.test:1@b.test",
        "https://a.test\\.b.test",
        "https://a%2etest",
        "https://a.test b",
        "https://a.te\nst",
        "https://é.test",
        "https://a.test..",
        "https://a..test",
        "https://.a.test",
        "https://.",
        "https://a.test:x",
        "https://a.test:1:2",
        "https://*.test",
        "http://3221225985",
        "http://0xc0000201",
        "http://192.0.513",
        "http://0300.0.2.1",
        "http://[2001:db8::1",
        "http://[a.test]",
        "http://2001:db8::1",
        formatted("https://%s.test", repeated("a", 300)),
        formatted("https://a.test:%s@b.test", repeated("0", 600)),
    };
    char room[HOST_TEXT_SIZE];
    for (size_t i = 0; i < COUNT_OF(urls); i++)
        cr_assert_null(host_of_url(text_of(urls[i]), room).data, "%s", urls[i]);
    cr_assert_null(host_of_url(TEXT("https://a.test\0.b.test"), room).data);
}

Test(policy_places, patterns_on_hosts_take_the_same_form) {
    char room[HOST_TEXT_SIZE];
    assert_text(host_pattern(TEXT("*.Example.test."), room), "*.example.test");
    assert_text(host_pattern(TEXT("[2001:db8:0::1]"), room), "2001:db8::1");
    assert_text(host_pattern(TEXT("2001:db8:0::1"), room), "2001:db8::1");
    assert_text(host_pattern(TEXT("192.0.2.*"), room), "192.0.2.*");
    assert_text(host_pattern(TEXT("https://a.test"), room), NULL);
    assert_text(host_pattern(TEXT("*.a.test:443"), room), NULL);
}
