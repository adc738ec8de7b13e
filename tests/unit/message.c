#include "proto/wire/message.h"

#include "tests/support/suite.h"
#include "tests/support/values.h"

SUITE(message);

static Text packed(const char *json) {
    CLEANUP(buffer_deinit) Buffer out = {0};
    pack_value(&out, json_value("%s", json));
    return text_copy(scratch_arena(), buffer_text(&out));
}

static Message decoded(Text bytes) {
    Message message;
    cr_assert(message_decode(bytes, scratch_arena(), &message));
    return message;
}

Test(message, the_three_envelopes_are_written_as_the_specification_has_them) {
    CLEANUP(buffer_deinit) Buffer out = {0};
    message_begin_request(&out, 7, "hi");
    message_begin_notification(&out, "hi");
    message_begin_result(&out, 7);
    cr_assert(text_equal(buffer_text(&out), TEXT("\x94\x00\x07\xa2hi\x91"
                                                 "\x93\x02\xa2hi\x91"
                                                 "\x94\x01\x07\xc0")));
}

Test(message, the_three_envelopes_are_read) {
    Message request = decoded(packed("[0,4294967295,'check',[{'a':1}]]"));
    cr_assert(request.kind == MESSAGE_REQUEST && request.id == UINT32_MAX);
    assert_text(request.method, "check");
    assert_like(request.params, "[{'a':1}]");

    Message notification = decoded(packed("[2,'finish',[]]"));
    cr_assert_eq(notification.kind, MESSAGE_NOTIFICATION);
    assert_text(notification.method, "finish");

    Message reply = decoded(packed("[1,3,null,'done']"));
    cr_assert(reply.kind == MESSAGE_REPLY && reply.id == 3 && !reply.error);
    assert_like(reply.result, "'done'");
}

Test(message, nothing_else_is_an_envelope) {
    const char *others[] = {"0",
                            "{}",
                            "[]",
                            "[0]",
                            "[0,1,'m']",
                            "[0,1,'m',[],0]",
                            "[0,-1,'m',[]]",
                            "[0,4294967296,'m',[]]",
                            "[0,'1','m',[]]",
                            "[0,1,2,[]]",
                            "[0,1,'m',{}]",
                            "[0,1,'m',null]",
                            "[1,1,null]",
                            "[2,'m']",
                            "[2,1,'m',[]]",
                            "[3,1,'m',[]]",
                            "[4294967296,1,'m',[]]",
                            "['0',1,'m',[]]"};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        cr_assert_not(message_decode(packed(others[i]), scratch_arena(), &(Message){0}), "%s", others[i]);
}

Test(message, an_id_shows_as_soon_as_all_its_bytes_have_come) {
    const struct {
        uint32_t id;
        size_t ends_at;
    } ids[] = {{127, 3}, {128, 4}, {256, 5}, {65536, 7}, {UINT32_MAX, 7}};
    for (size_t i = 0; i < COUNT_OF(ids); i++) {
        Text bytes = packed(formatted("[0,%u,'m',[]]", ids[i].id));
        for (size_t size = 0; size <= bytes.size; size++)
            cr_assert_eq(message_peek_id((Text){bytes.data, size}), size < ids[i].ends_at ? 0 : ids[i].id);
    }
    cr_assert_eq(message_peek_id(packed("[1,5,null,null]")), 0);
    cr_assert_eq(message_peek_id(packed("[0,'id','m',[]]")), 0);
}

Test(message, other_protocols_are_known_by_their_first_byte) {
    cr_assert_not(message_can_start(TEXT("GET / HTTP/1.1")));
    cr_assert_not(message_can_start(TEXT("{\"jsonrpc\"")));
    cr_assert(message_can_start(TEXT("")));
    cr_assert(message_can_start(TEXT("\xdc\x00\x04")));
}

Test(message, an_error_is_always_utf8) {
    CLEANUP(buffer_deinit) Buffer out = {0};
    Fault fault;
    fault_set(&fault, FAULT_POLICY_INVALID, "caf\xe9.yaml");
    message_pack_error(&out, 9, &fault);
    assert_like(decoded(buffer_text(&out)).error, "{'code':'POLICY_INVALID','message':'caf?.yaml'}");

    out.size = 0;
    fault_set(&fault, FAULT_NOT_FOUND, "%s", repeated("é", 2000));
    message_pack_error(&out, 9, &fault);
    cr_assert(text_is_utf8(text_of(string_at(decoded(buffer_text(&out)).error, "message"))));
}
