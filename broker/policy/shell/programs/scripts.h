/* The little languages of sed, awk and jq, which can start programs and use files of their own. */
#pragma once

#include "broker/policy/shell/walk/walker.h"

void read_sed_script(const Run *run, Text script);
void read_awk_script(const Run *run, Text script);
void read_jq_script(const Run *run, Text script);
