#include "broker/policy/load/load.h"
#include "tests/unit/policy_fixture.h"

SUITE(policy_schema);

static const Value *schema_at(const char *path) {
    return member(json_parsed(file_read(SOURCE_DIR "/docs/policy.schema.json").data), path);
}

static void assert_keys(const char *path, Words keys) {
    const Value *schema = schema_at(path), *properties = member(schema, "properties");
    size_t count = 0;
    for (; keys[count]; count++)
        require(member(member(properties, keys[count]), "description"), "%s does not describe %s", path,
                keys[count]);
    cr_assert_eq(properties->via.map.size, count, "%s has a key that the loader lacks", path);
    assert_like(schema, "{'type':'object','additionalProperties':false}");
}

Test(policy_schema, has_the_keys_that_the_loader_has) {
    assert_keys("", POLICY_KEYS);
    assert_keys("properties.approvals", APPROVALS_KEYS);
    assert_keys("definitions.agent", AGENT_KEYS);
    assert_keys("definitions.permission", PERMISSION_KEYS);
    assert_keys("definitions.tool", TOOL_KEYS);
    assert_keys("definitions.rule", RULE_KEYS);
    assert_keys("definitions.limit", LIMIT_KEYS);
    assert_keys("definitions.condition", CONDITION_KEYS);
    assert_keys("definitions.test", ARGUMENT_TEST_KEYS);
}

Test(policy_schema, has_the_fields_that_limits_are_kept_by) {
    const Value *fields = schema_at("definitions.per.anyOf.0.enum");
    cr_assert_eq(value_count(fields), PER_COUNT);
    for (size_t i = 0; i < PER_COUNT; i++)
        assert_text(value_text(value_at(fields, i)), PER_NAMES[i]);
}
