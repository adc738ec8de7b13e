/* Keeps what was masked in a call's arguments out of its error, which often quotes them. */
#pragma once

#include "broker/audit/mask/mask.h"

#define ERROR_WITHHELD "[withheld: it may repeat a secret of the call, and this broker no longer knows them]"

/*
 * The secrets of the latest calls, in memory only, since anything stored could be used to test guesses. A
 * call is known by the salt of its row, which unlike its id is final from the start. Zero it to begin.
 */
typedef struct RecentSecrets {
    struct RecentCall *calls; /* a ring */
    size_t first, count;
    size_t bytes;
} RecentSecrets;

void recent_secrets_deinit(RecentSecrets *recent);
/* Forgets the oldest to make room. */
void recent_secrets_add(RecentSecrets *recent, Text salt, const Secrets *secrets);
/* As in Secrets.joined, until the next change; absent if they are not known. */
Text recent_secrets_find(const RecentSecrets *recent, Text salt);

bool text_repeats_a_secret(Text text, Text secrets);
/* Masks the secrets, whole or in part and however they are quoted or escaped, and then as mask_text() does.
 */
Text mask_error(const MaskRules *rules, Text error, Text secrets, Arena *arena);
