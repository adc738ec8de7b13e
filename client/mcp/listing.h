/* Follows one tools/list request, and removes from the server's answer the tools that are always refused. */
#pragma once

#include "client/mcp/guard.h"

typedef struct Listing Listing;

void listing_expect(Guard *guard, Text id);
/* Among those that the server has not answered. */
Listing *listing_find(const Guard *guard, Text id);
/* Takes NULL. */
void listing_forget(Listing *listing);
/* Takes the server's answer, passes it on when the broker has judged each tool, and frees the listing. */
void listing_filter(Listing *listing, Text line);
