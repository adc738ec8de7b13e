#include "tests/unit/policy_fixture.h"

const Policy *policy_of(const char *format, ...) {
    static Policy *policy;
    va_list values;
    va_start(values, format);
    const char *source = formatted_list(format, values);
    va_end(values);

    Fault fault = {0};
    policy_free(policy);
    policy = policy_parse("p", text_of(source), &fault);
    require(policy, "%s in %.300s", fault.message, source);
    return policy;
}

const char *policy_error(Text source) {
    Fault fault = {0};
    require(!policy_parse("p", source, &fault), "it loads: %.300s", source.data);
    require(fault.code == FAULT_POLICY_INVALID, "the code is %d", fault.code);
    return formatted("%s", fault.message);
}

Call call_of(const char *tool, const char *args) {
    Value *value = args ? json_value("%s", args) : NULL;
    require(!value || !value_canonicalize(value), "not a value: %s", args);
    return (Call){.tool = text_of(tool),
                  .action = TEXT("execute"),
                  .resource = text_of(formatted("tool:%s", tool)),
                  .args = value,
                  .risk = {.amount = NO_AMOUNT}};
}

const char *joined_texts(TextList texts, const char *between) {
    CLEANUP(buffer_deinit) Buffer all = {0};
    for (size_t i = 0; i < texts.count; i++)
        buffer_format(&all, "%s%.*s", i ? between : "", TEXT_ARGS(texts.items[i]));
    return formatted("%s", buffer_string(&all));
}

const char *clauses_met(const Policy *policy, Call call) {
    TextList leaves;
    Risk risk = policy_assess(policy, &call, scratch_arena(), &leaves);
    Candidates candidates =
        policy_candidates(policy, &call, &risk, files_new(&call, scratch_arena()), scratch_arena());
    Text *names = arena_new(scratch_arena(), candidates.count * sizeof *names);
    size_t count = 0;
    Work work = {WORK_ON_LABELS};
    for (size_t i = 0; i < candidates.count; i++)
        if (candidate_applies(&candidates.items[i], call.labels, NULL, &work))
            names[count++] = candidates.items[i].clause->name;
    return joined_texts((TextList){names, count}, " ");
}
