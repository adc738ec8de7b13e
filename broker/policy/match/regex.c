/*
 * PCRE2's own match limit does not bound time, because one step can scan the whole subject. So PCRE2 calls us
 * back before every item of the expression. Each callback charges the call's work for that step, and for the
 * text that was passed since the last one.
 */
#include "broker/policy/match/regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <stdlib.h>

enum {
    OPTIONS = PCRE2_ANCHORED | PCRE2_ENDANCHORED | PCRE2_DOTALL | PCRE2_UTF | PCRE2_NEVER_BACKSLASH_C |
              PCRE2_AUTO_CALLOUT,
    HEAP_LIMIT_KIB = 8192,
    STEP_COST = 12,
    BYTE_COST = 2,
};

struct Regex {
    Regex *next;
    RegexSet *set;
    pcre2_code *code;
    size_t step_cost;
    size_t byte_cost;
    bool rescans; /* a step may read the subject again without moving, as a back reference does */
    char source[];
};

struct RegexSet {
    Regex *first;
    pcre2_match_data *scratch;
    pcre2_match_context *context;
};

typedef struct Meter {
    const Regex *regex;
    Work *work;
    size_t position;
} Meter;

RegexSet *regex_set_new(void) {
    RegexSet *set = memory_new(sizeof *set);
    set->scratch = pcre2_match_data_create(1, NULL);
    set->context = pcre2_match_context_create(NULL);
    if (!set->scratch || !set->context)
        abort();
    pcre2_set_heap_limit(set->context, HEAP_LIMIT_KIB);
    return set;
}

void regex_set_free(RegexSet *set) {
    if (!set)
        return;
    for (Regex *regex = set->first, *next; regex; regex = next) {
        next = regex->next;
        pcre2_code_free(regex->code);
        free(regex);
    }
    pcre2_match_data_free(set->scratch);
    pcre2_match_context_free(set->context);
    free(set);
}

/* A class beyond ASCII is a list that is searched for each character; any other is one look in a table. */
static bool is_listed_class(const char *item, size_t size) {
    for (size_t i = 0; item[0] == '[' && i < size; i++)
        if (item[i] & 0x80 || (item[i] == '\\' && strchr("pPxoNhHvV", item[i + 1])))
            return true;
    return false;
}

/* Whether the item is a call of a group, a script run or a verb. These may read the subject again. */
static bool looks_back(const char *item) {
    if (item[0] == '(' && item[1] == '?')
        return strchr("R&+0123456789", item[2]) || (strchr("-P", item[2]) && strchr(">123456789", item[3]));
    return (item[0] == '(' && item[1] == '*') || (item[0] == '\\' && item[1] == 'g');
}

/* Stops at \X, which can take quadratic time within one step. */
static int price_item(pcre2_callout_enumerate_block *block, void *context) {
    Regex *regex = context;
    const char *item = regex->source + block->pattern_position;
    size_t size = block->next_item_length;
    if (is_listed_class(item, size) && regex->byte_cost < BYTE_COST + size)
        regex->byte_cost = BYTE_COST + size;
    regex->rescans |= looks_back(item);
    return item[0] == '\\' && item[1] == 'X';
}

static bool price(Regex *regex) {
    uint32_t back_references = 0, lookbehind = 0;
    size_t frame_size = 0;
    pcre2_pattern_info(regex->code, PCRE2_INFO_BACKREFMAX, &back_references);
    pcre2_pattern_info(regex->code, PCRE2_INFO_MAXLOOKBEHIND, &lookbehind);
    pcre2_pattern_info(regex->code, PCRE2_INFO_FRAMESIZE, &frame_size);
    regex->rescans = back_references > 0;
    regex->byte_cost = BYTE_COST;
    bool bounded = pcre2_callout_enumerate(regex->code, price_item, regex) == 0;
    regex->step_cost = STEP_COST + regex->byte_cost + lookbehind + frame_size / 32;
    return bounded;
}

const Regex *regex_set_add(RegexSet *set, Text source, Fault *fault) {
    Regex *regex = memory_new(sizeof *regex + source.size + 1);
    memcpy(regex->source, source.data, source.size);
    regex->set = set;
    regex->next = set->first;
    set->first = regex;

    int error;
    size_t offset;
    regex->code = pcre2_compile((PCRE2_SPTR)regex->source, source.size, OPTIONS, &error, &offset, NULL);
    if (!regex->code) {
        PCRE2_UCHAR message[256];
        pcre2_get_error_message(error, message, sizeof message);
        fault_set(fault, FAULT_POLICY_INVALID, "%s, at offset %zu", (const char *)message, offset);
        return NULL;
    }
    if (price(regex))
        return regex;
    fault_set(fault, FAULT_POLICY_INVALID, "\\X is not supported");
    return NULL;
}

/*
 * An item such as a{1000} can read that far and then fail. The position does not show that work, so it is
 * worked out from the item.
 */
static size_t least_repeats(const char *item, size_t size) {
    const char *brace = size > 3 ? memrchr(item, '{', size) : NULL;
    return brace ? strtoul(brace + 1, NULL, 10) & UINT16_MAX : 0;
}

static int pay_for_step(pcre2_callout_block *block, void *context) {
    Meter *meter = context;
    const Regex *regex = meter->regex;
    size_t now = block->current_position, ahead = block->subject_length - now;
    size_t bytes = now > meter->position ? now - meter->position : meter->position - now;
    size_t repeats = least_repeats(regex->source + block->pattern_position, block->next_item_length);
    bytes += regex->rescans ? block->subject_length : repeats < ahead ? repeats : ahead;
    meter->position = now;
    return work_spend(meter->work, regex->step_cost + bytes * regex->byte_cost) ? 0 : PCRE2_ERROR_CALLOUT;
}

Truth regex_matches(const Regex *regex, Text subject, Work *work) {
    /* No callback follows the last scan of the subject, so charge for that one in advance. */
    if (!work_spend(work, 4 * regex->step_cost + subject.size * regex->byte_cost))
        return TRUTH_UNCLEAR;
    RegexSet *set = regex->set;
    Meter meter = {regex, work, 0};
    pcre2_set_callout(set->context, pay_for_step, &meter);
    int result =
        pcre2_match(regex->code, (PCRE2_SPTR)subject.data, subject.size, 0, 0, set->scratch, set->context);
    return result >= 0 ? TRUTH_YES : result == PCRE2_ERROR_NOMATCH ? TRUTH_NO : TRUTH_UNCLEAR;
}
