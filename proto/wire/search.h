/* A folder in a `look` may stand for a search below one: see "Looking at files" in docs/protocol.md. */
#pragma once

/* Between the folder and the names that are sought. */
#define SEARCH_MARK "//**/"
/* As the first name: links are listed too, and followed. */
#define SEARCH_LINKS "@"
