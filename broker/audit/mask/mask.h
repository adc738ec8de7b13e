/*
 * Masks secrets before anything is stored.
 *
 * Two aims pull against each other: no secret may reach the store, and a mask must never hide a command, a
 * host or a recipient from an approver, though a model chose every byte. So finding a secret has two steps. A
 * name or a shape says where one may be (names.c, text.c, shapes.c); then the value itself says how much of
 * it can be hidden (extent.c). Nothing here tries to parse the text as its reader will, since that reader is
 * unknown.
 */
#pragma once

#include "broker/policy/match/work.h"
#include "proto/wire/value.h"

#define MASK "[redacted]"

/* A policy's changes to the default names: patterns from mask_pattern(). `reveal` wins. */
typedef struct MaskRules {
    TextList redact;
    TextList reveal;
} MaskRules;

/* Without case or separators, as names are compared. */
Text mask_pattern(Text pattern, Arena *arena);

enum {
    MAX_SECRET_BYTES = 32 << 10
};

/* What was masked in one call. */
typedef struct Secrets {
    Text joined;   /* each ends in NUL; absent if nothing was masked */
    bool too_many; /* over MAX_SECRET_BYTES, so some are left out */
    bool gave_up;  /* the work ran out, and all text from there on was masked unread */
} Secrets;

/* Each gives back what it was given, the same pointer, if nothing is masked. `secrets` is added to, or NULL.
 */
const Value *mask_value(const MaskRules *rules, const Value *value, Secrets *secrets, Arena *arena);
Text mask_text(const MaskRules *rules, Text text, Secrets *secrets, Arena *arena);

/* Whether any part of the text is a mask. */
bool text_has_mask(Text text);
