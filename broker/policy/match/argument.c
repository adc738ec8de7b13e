#include "broker/policy/match/argument.h"

#include "broker/policy/match/host.h"
#include "broker/policy/match/number.h"
#include "broker/policy/match/pattern.h"
#include "broker/policy/match/under.h"
#include "broker/policy/policy.h"
#include "broker/policy/shell/judge.h"

#include <stdlib.h>

enum {
    MAX_POSITION_DIGITS = 9,
    /* What reading a number or a URL costs, beside its length. */
    PARSE_COST = 200,
};

static PathStep step_of(Text key) {
    if (text_count_digits(key, 0) != key.size || key.size > MAX_POSITION_DIGITS)
        return (PathStep){key, NO_POSITION};
    size_t position = 0;
    for (size_t i = 0; i < key.size; i++)
        position = position * 10 + (size_t)(key.data[i] - '0');
    return (PathStep){key, position};
}

bool argument_path_parse(Text text, Arena *arena, ArgumentPath *path) {
    size_t dots = 0, count = 0;
    for (size_t i = 0; i < text.size; i++)
        dots += text.data[i] == '.';
    PathStep *steps = arena_new(arena, (dots + 1) * sizeof *steps);
    for (size_t start = 0, end = 0; end <= text.size; end++) {
        if (end < text.size && text.data[end] != '.')
            continue;
        if (end == start)
            return false;
        steps[count++] = step_of((Text){text.data + start, end - start});
        start = end + 1;
    }
    *path = (ArgumentPath){text, steps, count};
    return true;
}

static int compare_with_member(const void *key, const void *member) {
    return text_compare(*(const Text *)key, value_text(&((const msgpack_object_kv *)member)->key));
}

static const Value *take_step(const PathStep *step, const Value *value) {
    if (!value_is(value, MSGPACK_OBJECT_MAP) || !value->via.map.size)
        return value_at(value, step->position);
    const msgpack_object_kv *member =
        bsearch(&step->key, value->via.map.ptr, value->via.map.size, sizeof *member, compare_with_member);
    return member ? &member->val : NULL;
}

const Value *argument_at(const ArgumentPath *path, const Value *args) {
    for (size_t i = 0; i < path->count; i++)
        args = take_step(&path->steps[i], args);
    return value_is(args, MSGPACK_OBJECT_NIL) ? NULL : args;
}

static size_t member_count(const Value *value) {
    return value_is(value, MSGPACK_OBJECT_MAP) ? value->via.map.size : 0;
}

/* The member at this place in a map, if its key is the step's in any ASCII case. */
static const Value *spelling_at(const PathStep *step, const Value *map, size_t place) {
    const msgpack_object_kv *member = &map->via.map.ptr[place];
    return text_equal_folded(step->key, value_text(&member->key)) ? &member->val : NULL;
}

static bool differs_from(const ArgumentPath *path, size_t step, const Value *value, const Value *exact) {
    if (!value || value->type == MSGPACK_OBJECT_NIL)
        return value && exact;
    if (step == path->count)
        return value != exact && !(exact && value_equal(value, exact));
    for (size_t i = 0; i < member_count(value); i++)
        if (differs_from(path, step + 1, spelling_at(&path->steps[step], value, i), exact))
            return true;
    return differs_from(path, step + 1, value_at(value, path->steps[step].position), exact);
}

bool argument_is_ambiguous(const ArgumentPath *path, const Value *args) {
    return differs_from(path, 0, args, argument_at(path, args));
}

static bool is_same_type(const Value *a, const Value *b) {
    return a->type == b->type || (value_is_number(a) && value_is_number(b));
}

/* The most that comparing something with this value can cost. */
static size_t weight_of(const Value *value) {
    size_t weight = WORK_STEP + value_text(value).size / 8;
    for (size_t i = 0; i < value_count(value); i++)
        weight += weight_of(value_at(value, i));
    for (size_t i = 0; value->type == MSGPACK_OBJECT_MAP && i < value->via.map.size; i++)
        weight += weight_of(&value->via.map.ptr[i].key) + weight_of(&value->via.map.ptr[i].val);
    return weight;
}

/* A tool may treat "5" as 5. So if no choice has the value's type, the test is unclear rather than false. */
static Truth is_among(const Value *choices, size_t count, const Value *value, Work *work) {
    Truth truth = TRUTH_UNCLEAR;
    for (size_t i = 0; i < count; i++) {
        if (!work_spend(work, weight_of(&choices[i]))) {
            work->left = 0; /* weighing it was work too */
            return TRUTH_UNCLEAR;
        }
        if (!is_same_type(&choices[i], value))
            continue;
        if (value_equal(&choices[i], value))
            return TRUTH_YES;
        truth = TRUTH_NO;
    }
    return truth;
}

static bool is_in_order(const Value *low, const Value *high) {
    return !low || !high || number_compare(low, high) <= 0;
}

static Truth is_in_range(const ArgumentTest *test, const Value *value, Work *work) {
    Value number = *value;
    if (!value_is_number(value) &&
        !(work_spend(work, PARSE_COST) && number_from_text(value_text(value), &number)))
        return TRUTH_UNCLEAR;
    return truth_of(is_in_order(test->min, &number) && is_in_order(&number, test->max));
}

static Truth contains_any(TextList parts, Text text, Work *work) {
    for (size_t i = 0; i < parts.count; i++) {
        if (!text.data || !work_spend(work, search_cost(text, parts.items[i])))
            return TRUTH_UNCLEAR;
        if (text_contains_folded(text, parts.items[i]))
            return TRUTH_YES;
    }
    return TRUTH_NO;
}

static Truth has_host(TextList patterns, Text url, Work *work) {
    char room[HOST_TEXT_SIZE];
    if (!work_spend(work, PARSE_COST + 2 * (url.size < HOST_URL_REACH ? url.size : HOST_URL_REACH)))
        return TRUTH_UNCLEAR;
    Text host = host_of_url(url, room);
    /* Both are in lower case already. */
    return host.data ? patterns_match(patterns, host, SIDE_PERMITS, work) : TRUTH_UNCLEAR;
}

static bool passes(const ArgumentTest *test, const Value *value, Side side, Inspection *inspection) {
    Work *work = &inspection->work;
    Text text = value_text(value);
    if (test->equals && !truth_holds(is_among(test->equals, 1, value, work), side))
        return false;
    if (test->in && !truth_holds(is_among(value_at(test->in, 0), value_count(test->in), value, work), side))
        return false;
    if ((test->min || test->max) && !truth_holds(is_in_range(test, value, work), side))
        return false;
    if (test->under.count &&
        !truth_holds(path_is_under(text, test->under, side, inspection->files, work, inspection->arena),
                     side))
        return false;
    if (test->has_hosts && !truth_holds(has_host(test->hosts, text, work), side))
        return false;
    if (test->runs.count && !truth_holds(judge_commands(value, test->runs, side, inspection), side))
        return false;
    if (test->contains.count && !truth_holds(contains_any(test->contains, text, work), side))
        return false;
    return !test->matches ||
           truth_holds(text.data ? regex_matches(test->matches, text, work) : TRUTH_UNCLEAR, side);
}

/* A list stands for its elements, unless the next step picks one by position. */
static bool is_crossed(const ArgumentPath *path, size_t step, const Value *value) {
    return value_is(value, MSGPACK_OBJECT_ARRAY) &&
           (step == path->count || path->steps[step].position == NO_POSITION);
}

/* One test on its way through the arguments. */
typedef struct Walk {
    const ArgumentTest *test;
    Side side;
    Inspection *inspection;
    Questions *questions;
} Walk;

/* `as_written`: every name so far is spelled as in the policy. */
static bool holds_from(const Walk *walk, size_t step, const Value *value, bool as_written);

/*
 * Some tools read names in any ASCII case, and others only as written. So any spelling is enough to restrict,
 * and to permit, the policy's own must be there and every one must pass.
 */
static bool holds_in_map(const Walk *walk, size_t step, const Value *map, bool as_written) {
    const PathStep *name = &walk->test->path.steps[step];
    const Value *exact = take_step(name, map);
    bool decisive = walk->side == SIDE_RESTRICTS, is_present = false;
    if (!work_spend(&walk->inspection->work, member_count(map) * (2 + name->key.size / 4)))
        return decisive;
    for (size_t i = 0; i < member_count(map); i++) {
        const Value *member = spelling_at(name, map, i);
        if (member && holds_from(walk, step + 1, member, as_written && member == exact) == decisive)
            return decisive;
        is_present |= member != NULL;
    }
    return !decisive && (as_written ? exact != NULL : is_present);
}

/* A value whose provenance is still open settles nothing, so the walk goes on to the others. */
static bool holds_for_value(const Walk *walk, const Value *value) {
    Inspection *inspection = walk->inspection;
    bool passed = passes(walk->test, value, walk->side, inspection);
    if (!passed || !walk->questions)
        return passed;
    if (!work_spend(&inspection->work, PARSE_COST))
        return truth_holds(TRUTH_UNCLEAR, walk->side);
    questions_add(walk->questions, value, &inspection->phrase_count, &inspection->work, inspection->arena);
    return walk->side == SIDE_PERMITS;
}

static bool holds_from(const Walk *walk, size_t step, const Value *value, bool as_written) {
    const ArgumentPath *path = &walk->test->path;
    Work *work = &walk->inspection->work;
    if (!value || value->type == MSGPACK_OBJECT_NIL)
        return false;
    if (!work_spend(work, 2 * WORK_STEP))
        return truth_holds(TRUTH_UNCLEAR, walk->side);
    /* To `runs`, a list of texts is the words of one command. */
    bool is_command = walk->test->runs.count && step == path->count && value_text(value_at(value, 0)).data;
    if (is_crossed(path, step, value) && !is_command) {
        /* In `when`, one element that passes settles the answer. In `unless`, one that fails does. */
        bool decisive = walk->side == SIDE_RESTRICTS;
        size_t count = value_count(value);
        if (!work_spend(work, 4 * count))
            return decisive;
        for (size_t i = 0; i < count; i++)
            if (holds_from(walk, step, value_at(value, i), as_written) == decisive)
                return decisive;
        return count && !decisive;
    }
    if (step == path->count)
        return holds_for_value(walk, value);
    bool has_members = value->type == MSGPACK_OBJECT_MAP || value->type == MSGPACK_OBJECT_ARRAY;
    if (!has_members || !work_spend(work, 2 * WORK_STEP + path->steps[step].key.size))
        return truth_holds(TRUTH_UNCLEAR, walk->side);
    if (value->type == MSGPACK_OBJECT_MAP)
        return holds_in_map(walk, step, value, as_written);
    return holds_from(walk, step + 1, take_step(&path->steps[step], value), as_written);
}

bool argument_test_holds(const ArgumentTest *test, const Value *args, Side side, Inspection *inspection) {
    if (!test->provenance)
        return holds_from(&(Walk){test, side, inspection}, 0, args, true);
    Questions *questions = arena_new(inspection->arena, sizeof *questions);
    *questions = (Questions){inspection->questions, test->provenance, side};
    bool holds = holds_from(&(Walk){test, side, inspection, questions}, 0, args, true);
    if (holds == (side == SIDE_RESTRICTS) || !questions->count)
        return holds;
    inspection->questions = questions;
    return true;
}

static bool is_masked_from(const ArgumentPath *path, size_t step, const Value *value) {
    bool masked = step < path->count ? text_is(value_text(value), MASK) : text_has_mask(value_text(value));
    if (is_crossed(path, step, value)) {
        for (size_t i = 0; i < value_count(value) && !masked; i++)
            masked = is_masked_from(path, step, value_at(value, i));
    } else if (step < path->count && value_is(value, MSGPACK_OBJECT_ARRAY)) {
        masked = is_masked_from(path, step + 1, take_step(&path->steps[step], value));
    } else if (step < path->count) {
        for (size_t i = 0; i < member_count(value) && !masked; i++)
            masked = is_masked_from(path, step + 1, spelling_at(&path->steps[step], value, i));
    } else {
        for (size_t i = 0; i < member_count(value) && !masked; i++)
            masked = is_masked_from(path, step, &value->via.map.ptr[i].val);
    }
    return masked;
}

bool argument_is_masked(const ArgumentPath *path, const Value *args) {
    return is_masked_from(path, 0, args);
}
