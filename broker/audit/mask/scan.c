#include "broker/audit/mask/scan.h"

#include <assert.h>

enum {
    /* Judging a value's pieces costs this much more than passing over them. */
    EXTENT_COST = 4,
    MASK_COST = 60,
};

bool masker_spend(Masker *masker, size_t units) {
    if (!work_spend(&masker->work, units))
        masker->work.left = 0;
    return masker->work.left;
}

void masker_note_secret(Masker *masker, Text secret) {
    masker->too_many |= masker->secrets.size + secret.size >= MAX_SECRET_BYTES;
    buffer_add_text(&masker->secrets, masker->too_many ? TEXT("") : secret);
    if (!masker->too_many || !masker->secrets.size)
        buffer_add_char(&masker->secrets, '\0');
}

size_t scan_hide(TextScan *scan, size_t start, size_t end) {
    assert(scan->copied <= start && start <= end && end <= scan->text.size);
    if (start == end)
        return end;
    buffer_add_text(&scan->out, text_between(scan->text, scan->copied, start));
    buffer_add_text(&scan->out, TEXT(MASK));
    masker_note_secret(scan->masker, text_between(scan->text, start, end));
    masker_spend(scan->masker, MASK_COST);
    return scan->copied = end;
}

size_t scan_hide_extent(TextScan *scan, size_t start, size_t end, Ending ending) {
    Text value = text_between(scan->text, start, end);
    if (text_starts_with(value, TEXT(MASK)))
        return start + strlen(MASK);
    size_t breaks = 0;
    for (size_t i = 0; i < value.size; i++)
        breaks += !is_alphanumeric(value.data[i]);
    if (!masker_spend(scan->masker, EXTENT_COST * value.size + MASK_COST * (breaks + 1)))
        return start;
    Span span = secret_extent(value, ending);
    return span.start < span.end ? scan_hide(scan, start + span.start, start + span.end) : start;
}

Text scan_result(TextScan *scan) {
    if (!scan->copied)
        return scan->text;
    buffer_add_text(&scan->out, text_between(scan->text, scan->copied, scan->text.size));
    Text result = text_copy(scan->masker->arena, buffer_text(&scan->out));
    buffer_deinit(&scan->out);
    return text_equal(result, scan->text) ? scan->text : result;
}
