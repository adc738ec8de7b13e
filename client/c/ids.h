/* Randomness that the child of a fork does not share. */
#pragma once

#include <stddef.h>

/* Up to 256 bytes. */
void random_fill(void *bytes, size_t size);
