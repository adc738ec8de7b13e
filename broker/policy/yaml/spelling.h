/* What someone may have meant to type. */
#pragma once

#include "proto/base/text.h"

/* The closest of the choices, or an absent text if none is close. */
Text suggest_nearest(Text typed, TextList choices);
