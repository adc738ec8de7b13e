#include "client/mcp/listing.h"

#include "client/mcp/page.h"
#include "proto/wire/pack.h"

#include <stdlib.h>

struct Listing {
    TAILQ_ENTRY(Listing) link;
    Guard *guard;
    Arena arena;
    Text id;
    Page page;
    size_t unjudged;
};

typedef struct Question {
    Listing *listing;
    PageTool *tool;
} Question;

/* The refusals that no argument, count or approval can change. */
static const char *const ALWAYS_REFUSED[] = {"TOOL_NAME_INVALID", "TOOL_NOT_ALLOWED", "TOOL_DENIED",
                                             "POLICY_NO_MATCHING_PERMISSION"};

void listing_expect(Guard *guard, Text id) {
    Listing *listing = memory_new(sizeof *listing);
    arena_init(&listing->arena);
    listing->guard = guard;
    listing->id = text_copy(&listing->arena, id);
    TAILQ_INSERT_TAIL(&guard->listings, listing, link);
}

static void listing_free(Listing *listing) {
    arena_deinit(&listing->arena);
    free(listing);
}

Listing *listing_find(const Guard *guard, Text id) {
    Listing *listing;
    TAILQ_FOREACH (listing, &guard->listings, link)
        if (text_equal(listing->id, id))
            return listing;
    return NULL;
}

void listing_forget(Listing *listing) {
    if (!listing)
        return;
    TAILQ_REMOVE(&listing->guard->listings, listing, link);
    listing_free(listing);
}

static void pass_on_when_judged(Listing *listing) {
    if (listing->unjudged)
        return;
    page_write(&listing->page, &listing->guard->to_host->queue);
    listing_free(listing);
}

/* With no answer the tool stays: hosts keep the list, and its calls are checked anyway. */
static void on_judged(void *context, const callwarden_result *result) {
    Question *question = context;
    for (size_t i = 0; i < COUNT_OF(ALWAYS_REFUSED); i++)
        question->tool->hidden |= strcmp(callwarden_result_code(result), ALWAYS_REFUSED[i]) == 0;
    question->listing->guard->questions--;
    question->listing->unjudged--;
    pass_on_when_judged(question->listing);
}

static void ask_about(Listing *listing, PageTool *tool) {
    CLEANUP(buffer_deinit) Buffer params = {0};
    Group map = group_begin_map(&params);
    tool_names_learn(&listing->guard->names, tool->name);
    tool_names_add(&listing->guard->names, tool->name, &map);
    group_bool(&map, "dry_run", true);
    group_bool(&map, "open_approval", false);
    group_end(&map);

    Question *question = arena_new(&listing->arena, sizeof *question);
    *question = (Question){listing, tool};
    listing->unjudged++;
    listing->guard->questions++;
    client_start(listing->guard->broker, "check", buffer_text(&params), on_judged, question);
}

void listing_filter(Listing *listing, Text line) {
    TAILQ_REMOVE(&listing->guard->listings, listing, link);
    listing->page = page_read(text_copy(&listing->arena, line), &listing->arena);
    for (size_t i = 0; i < listing->page.count; i++)
        if (listing->page.tools[i].name.data)
            ask_about(listing, &listing->page.tools[i]);
    pass_on_when_judged(listing);
}
