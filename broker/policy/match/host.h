/* The host of a URL, where every URL library would agree on it. */
#pragma once

#include "proto/base/text.h"

enum {
    HOST_TEXT_SIZE = 256,
    /* No more of a URL than this is looked at. */
    HOST_URL_REACH = 512,
};

/*
 * In lower case, without port or trailing dot; an IPv6 address in its shortest form, without brackets.
 * Absent if the host is unclear.
 */
Text host_of_url(Text url, char room[static HOST_TEXT_SIZE]);
/* A pattern on hosts, in that same form. Absent if it could match none. */
Text host_pattern(Text pattern, char room[static HOST_TEXT_SIZE]);
