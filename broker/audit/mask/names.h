/* What a name says about its value. A name is a map's key, an option, a header, a variable or a parameter. */
#pragma once

#include "broker/audit/mask/mask.h"

typedef enum NameKind {
    NAME_ORDINARY,
    NAME_REVEALED,    /* by the policy */
    NAME_DESCRIPTIVE, /* `host` or `token_url`: no secret, even inside `credentials` */
    NAME_ADDRESSEE,   /* the same, and its items say nothing of each other */
    NAME_DOUBTFUL,    /* `sig` or `stripe_key`: a secret if the value looks random */
    NAME_SECRET,
    NAME_PASSWORD, /* it may be several words */
    NAME_AUTHORIZATION,
    NAME_COOKIE,
    NAME_REDACTED, /* by the policy */
} NameKind;

/* Only the policy's patterns cost work. If it runs out, the name is NAME_REDACTED and no work is left. */
NameKind name_kind(const MaskRules *rules, Text name, Work *work);

static inline bool name_hides(NameKind kind) {
    return kind >= NAME_DOUBTFUL;
}

/* The two halves of a pair such as {name: "Authorization", value: "..."}. */
bool name_holds_a_name(Text name);
bool name_holds_a_value(Text name);
