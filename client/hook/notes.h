/*
 * What one run of the hook leaves for a later one, such as an allowed call's event id for its outcome.
 *
 * A note is a line of text, kept as the target of a symbolic link in the user's state folder, because a link
 * is made, read and removed in one step each. A key has numbered slots, since equal calls may run at once.
 * Nothing in a note allows a call.
 */
#pragma once

#include "proto/base/text.h"

enum {
    NOTE_SLOTS = 16
};

/* The path that stands for a key: a kind of note, and texts that may be absent. */
const char *note_key(const char *kind, TextList parts, Arena *arena);
#define NOTE_KEY(arena, kind, ...)                                                                           \
    note_key(kind, (TextList){(const Text[]){__VA_ARGS__}, COUNT_OF(((const Text[]){__VA_ARGS__}))}, arena)

/* Uses the first free slot, or else replaces the last. False, with errno, if it cannot be written. */
bool note_add(const char *key, const char *text);
bool note_replace(const char *key, int slot, const char *text);
/* NULL if the slot is empty. */
const char *note_read(const char *key, int slot, Arena *arena);
/* False if another process was first. */
bool note_remove(const char *key, int slot);
/* Removes and returns the note in the highest slot, or NULL. */
const char *note_take(const char *key, Arena *arena);

/* A call that the user refused at the host's own prompt leaves its note behind. */
void notes_remove_old(void);
