#include "tests/unit/mask_fixture.h"

#include "proto/base/buffer.h"

static const char *resolve(const char *marked, bool masks) {
    CLEANUP(buffer_deinit) Buffer out = {0};
    for (const char *open; (open = strstr(marked, "«"));) {
        const char *secret = open + strlen("«"), *close = strstr(secret, "»");
        buffer_add(&out, marked, (size_t)(open - marked));
        buffer_add_text(&out, masks ? TEXT(MASK) : (Text){secret, (size_t)(close - secret)});
        marked = close + strlen("»");
    }
    buffer_add_text(&out, text_of(marked));
    return text_copy(scratch_arena(), buffer_text(&out)).data;
}

const char *case_sent(const char *marked) {
    return resolve(marked, false);
}

const char *case_stored(const char *marked) {
    return resolve(marked, true);
}
