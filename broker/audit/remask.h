/* Today's masking, applied to what is stored already. */
#pragma once

#include "broker/audit/mask/errors.h"

/* Each gives back the same text if nothing more is masked, and takes an absent one. `secrets` may be NULL. */
Text remask_json(const MaskRules *rules, Text json, Secrets *secrets, Arena *arena);
/* An outcome's details. Its error is withheld if its call had secrets that are not given. */
Text remask_outcome(const MaskRules *rules, Text details, bool had_secrets, Text secrets, Arena *arena);

/* Whether a check's details say that something was masked. */
bool details_say_masked(Text details);
/* For a check in which more has been masked: its details, saying so, and without what they quote of it. */
Text details_with_masked(Text details, Arena *arena);
