/* What counts as seen, and what counts as a link. */
#include "broker/policy/provenance/search.h"
#include "broker/policy/provenance/tokens.h"
#include "tests/support/dice.h"
#include "tests/support/suite.h"
#include "tests/support/values.h"

SUITE(provenance_tokens);

static const DigestKey KEY = {{7}};

static bool is_seen(const char *phrase, const Value *value) {
    CLEANUP(buffer_deinit) Buffer digests = {0};
    require(digests_of_value(&digests, &KEY, value), "it was cut");
    Search *search = search_new(&(Phrase){text_of(phrase)}, 1, &KEY, scratch_arena());
    search_read(search, &(Observation){.source = TEXT("user"), .call = -1, .digests = buffer_text(&digests)});
    return search_origins(search)->items[0].first;
}

static void assert_seen(const char *text, bool expected, const char *const *phrases) {
    Value value = value_of_text(text_of(text));
    for (; *phrases; phrases++)
        require(is_seen(*phrases, &value) == expected, "<%s> in <%s>", *phrases, text);
}

Test(provenance_tokens, punctuation_around_a_value_does_not_hide_it) {
    const char *frames[] = {"%s",
                            "to %s.",
                            "(%s)",
                            "'%s',",
                            "\"%s\"",
                            "<%s>",
                            "[%s]",
                            "**%s**",
                            "`%s`",
                            "- %s\n",
                            "key: %s",
                            "key=%s;",
                            "to:%s!",
                            "['%s','x']",
                            "[x](%s)",
                            "a\\n%s\\nb",
                            "“%s”",
                            "|%s|",
                            "{\"k\": [\"%s\"]}",
                            "请发给%s。"};
    const char *values[] = {"Bob.O'Hara+x@shop.test",
                            "https://shop.test/a_(b)?c=1,2&d=e#f",
                            "www.shop.test",
                            "shop.test:8080/a",
                            "GB29NWBK60161331926819",
                            "1,000.50",
                            "-5",
                            "2024-05-13",
                            "13",
                            "/etc/hosts",
                            "Le Marais Boutique",
                            "1j1l-2k3j",
                            "New York, NY",
                            "10.0.0.1"};
    for (size_t i = 0; i < COUNT_OF(frames); i++)
        for (size_t j = 0; j < COUNT_OF(values); j++) {
            const char *hole = strstr(frames[i], "%s");
            assert_seen(formatted("%.*s%s%s", (int)(hole - frames[i]), frames[i], values[j], hole + 2), true,
                        STRINGS(values[j]));
        }
}

Test(provenance_tokens, case_scheme_and_spacing_are_ignored) {
    assert_seen("See WWW.Shop.test, or http://a.test/X", true,
                STRINGS("https://www.shop.test/", "a.test/x", "ftp://A.test/x", "www.shop.test"));
    assert_seen("Write to bob@shop.test at Breizh Café, МОСКВА", true,
                STRINGS("mailto:BOB@shop.test", "BREIZH  CAFÉ", " москва "));
    assert_seen("Bob's file for @ana in #general costs $100 at 12 Elm\n  Street", true,
                STRINGS("Bob", "ana", "general", "#general", "100", "12 Elm Street"));
}

Test(provenance_tokens, a_piece_of_a_value_was_not_seen) {
    assert_seen("o'brien.team+x@mail.shop.test", false,
                STRINGS("brien.team+x@mail.shop.test", "team+x@mail.shop.test", "x@mail.shop.test",
                        "mail.shop.test", "o'brien.team+x@mail.shop", "team"));
    assert_seen("https://shop.test.example/a/b?to=far.test,13", false,
                STRINGS("shop.test", "shop.test.example", "shop.test.example/a", "far.test", "13", "https"));
    assert_seen("1,013.50 on 2024-05-13 at 13:00, May 13th, -13, 1/13, v1.13", false,
                STRINGS("13", "013.50", "1", "50", "2024", "00"));
    assert_seen("/srv/app/x, C:\\new\\table and /tmp/*.log", false,
                STRINGS("/srv", "srv/app/x", "x", "ew", "able", "/tmp"));
    assert_seen("Alice Smith and Bob Jones", false, STRINGS("Alice Jones", "Smith Bob", "Ali", "Jones Bob"));
}

Test(provenance_tokens, nothing_can_be_added_to_a_value) {
    assert_seen("Mail bob@shop.test about shop.test/a and etc * .. / 5", false,
                STRINGS("bob@shop.test.away.test", "bob@shop.test,x@away.test", "bob@shop.test\u200b",
                        "bob@shop.test;", "shop.test/a?x", "shop.test/a/", "https://shop.test/a@away.test",
                        "../etc", "/etc", "etc*", "-5", "*", "..", "/", "", "b\u043eb@shop.test"));
}

Test(provenance_tokens, any_json_is_read_but_a_phrase_stays_in_one_string) {
    const Value *value = json_value(
        "{'admin':[{'id':13,'n':-2.5},'Ana','Lee',true],'bo@shop.test':'{\\'k\\':\\'a\\\\u0040b.test\\'}'}");
    const char *seen[] = {"13", "-2.5", "lee", "bo@shop.test", "a@b.test"},
               *unseen[] = {"admin", "Ana Lee", "true", "k"};
    for (size_t i = 0; i < COUNT_OF(seen); i++)
        cr_assert(is_seen(seen[i], value), "%s", seen[i]);
    for (size_t i = 0; i < COUNT_OF(unseen); i++)
        cr_assert_not(is_seen(unseen[i], value), "%s", unseen[i]);
}

static const char *links_in(const char *text) {
    const char *links = "";
    Token token;
    for (Tokenizer tokenizer = {text_of(text)}; tokenizer_next(&tokenizer, &token);)
        if (token.kind == TOKEN_LINK)
            links = formatted("%s%s%.*s", links, *links ? " " : "", TEXT_ARGS(token.text));
    return links;
}

Test(provenance_tokens, whatever_a_reader_could_click_is_a_link) {
    assert_string(links_in("1. **www.a-1.test**: see b.test/x?y=1, [c](http://c.test/d). Or e@f.test?"),
                  "www.a-1.test b.test/x?y=1 c.test/d e@f.test");
    assert_string(links_in("<a href=//2130706433>x</a> http:g 10.0.0.1 h.test?k=v i.zip x://y"),
                  "//2130706433 g 10.0.0.1 h.test?k=v i.zip y");
    assert_string(links_in("https://a.test).b.test https://a.test\"c.test 例え.jp"),
                  "a.test .b.test a.test c.test .jp");
    assert_string(links_in("It rose 7.2%, e.g. in the U.S. See notes.txt, .env and v1.2.3... and/or so."),
                  "");
}

Test(provenance_tokens, tokens_cover_any_text_and_it_is_seen_in_itself) {
    const char *pieces[] = {"a",  "Z",       "1",       ".",  "/", "@", ":", "'", "\\",
                            "n",  " ",       ",",       "-",  "(", ")", "?", "é", "。",
                            "例", "http://", "mailto:", "\"", "*", "s", "~", "#", "x.test"};
    Dice dice = dice_seeded(18);
    for (int round = 0; round < 5000; round++) {
        const char *text = "w ";
        for (uint64_t left = dice_below(&dice, 12); left; left--)
            text = formatted("%s%s", text, dice_pick(&dice, pieces));
        const char *at = text;
        Token token;
        for (Tokenizer tokenizer = {text_of(text)}; tokenizer_next(&tokenizer, &token);
             at += token.whole.size) {
            at += strspn(at, " ");
            require(token.whole.data == at && token.whole.size && text_is_utf8(token.whole), "%s", text);
        }
        require(!at[strspn(at, " ")], "%s", text);
        assert_seen(formatted("before %s after", text), true, STRINGS(text));
        scratch_clear();
    }
}
