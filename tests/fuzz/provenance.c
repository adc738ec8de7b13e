/* Any text: its tokens cover it, it is seen in itself, and a result that only repeats it vouches for nothing.
 */
#include "broker/policy/provenance/search.h"
#include "broker/policy/provenance/tokens.h"
#include "tests/fuzz/fuzz.h"

static const DigestKey KEY = {{1}};

void fuzz(Text input, Arena *arena) {
    if (!text_is_utf8(input))
        return;
    Token token;
    const char *end = input.data;
    for (Tokenizer tokenizer = {input}; tokenizer_next(&tokenizer, &token);
         end = token.whole.data + token.whole.size)
        MUST(token.whole.size && token.whole.data >= end && tokenizer.at <= input.size &&
             text_is_utf8(token.whole));

    /* The first word keeps it from being read as JSON. */
    Value raw = value_of_text(input), prose = value_of_text(text_format(arena, "w %.*s", TEXT_ARGS(input)));
    CLEANUP(buffer_deinit) Buffer shaped = {0};
    CLEANUP(buffer_deinit) Buffer result = {0};
    CLEANUP(buffer_deinit) Buffer arguments = {0};
    digests_of_value(&shaped, &KEY, &raw);
    MUST(digests_of_value(&result, &KEY, &prose) && digests_of_arguments(&arguments, &KEY, &prose));
    Search *search = search_new(&(Phrase){value_text(&prose)}, 1, &KEY, arena);
    Observation call = {
        .key = 1, .source = TEXT("tool:t"), .kind = OBSERVED_ARGUMENTS, .digests = buffer_text(&arguments)};
    search_read(search, &call);
    search_read(search, &(Observation){.source = TEXT("other"), .call = -1, .digests = buffer_text(&shaped)});
    search_read(search, &(Observation){.source = call.source, .call = 1, .digests = buffer_text(&result)});
    const Origin *origin = &search_origins(search)->items[0];
    MUST(origin->is_partial || (origin->first && origin->first->may_be_echo));
}
