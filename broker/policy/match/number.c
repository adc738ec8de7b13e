#include "broker/policy/match/number.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

enum {
    MAX_NUMERIC_TEXT = 64
};

/* A number as a sum of two doubles, the second of which holds what the first lost to rounding. */
typedef struct Exact {
    double rounded;
    double rest;
} Exact;

static Exact exact_of(const Value *number) {
    bool is_negative = number->type == MSGPACK_OBJECT_NEGATIVE_INTEGER;
    if (!is_negative && number->type != MSGPACK_OBJECT_POSITIVE_INTEGER)
        return (Exact){number->via.f64, 0};
    uint64_t size = is_negative ? -number->via.u64 : number->via.u64;
    /* Either half fits a double, so the subtraction finds just what the addition lost. */
    double high = (double)(size & ~(uint64_t)UINT32_MAX), low = (double)(size & UINT32_MAX);
    double rounded = high + low, rest = low - (rounded - high);
    return is_negative ? (Exact){-rounded, -rest} : (Exact){rounded, rest};
}

int number_compare(const Value *a, const Value *b) {
    Exact x = exact_of(a), y = exact_of(b);
    if (x.rounded != y.rounded)
        return x.rounded < y.rounded ? -1 : 1;
    return (x.rest > y.rest) - (x.rest < y.rest);
}

static Value float_of(double number) {
    return (Value){MSGPACK_OBJECT_FLOAT64, {.f64 = number}};
}

static Value whole_number_of(const char *digits) {
    errno = 0;
    Value number = *digits == '-'
                       ? (Value){MSGPACK_OBJECT_NEGATIVE_INTEGER, {.i64 = strtoll(digits, NULL, 10)}}
                       : (Value){MSGPACK_OBJECT_POSITIVE_INTEGER, {.u64 = strtoull(digits, NULL, 10)}};
    if (errno != ERANGE)
        return number;
    /* It is past every 64-bit integer, and must not round to the lowest of them. */
    double rounded = strtod(digits, NULL);
    return float_of(rounded == (double)INT64_MIN ? nextafter(rounded, -INFINITY) : rounded);
}

bool number_from_text(Text text, Value *number) {
    if (!text.size || text.size > MAX_NUMERIC_TEXT)
        return false;
    size_t sign = text.data[0] == '-', point = sign + text_count_digits(text, sign);
    size_t decimals = point < text.size && text.data[point] == '.' ? text_count_digits(text, point + 1) : 0;
    if (point == sign || point + (decimals ? 1 + decimals : 0) != text.size)
        return false;
    char digits[MAX_NUMERIC_TEXT + 1] = "";
    memcpy(digits, text.data, text.size);
    bool is_whole = !decimals || strspn(digits + point + 1, "0") == decimals;
    *number = is_whole ? whole_number_of(digits) : float_of(strtod(digits, NULL));
    return true;
}
