#include "input.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const uint8_t *next, *end;

void fuzz_fail(const char *file, int line, const char *condition)
{
    fprintf(stderr, "FAILED at %s:%d: %s\nlast error: %s\n", file, line, condition,
            iso_last_error());
    abort();
}

void input_begin(const uint8_t *data, size_t size)
{
    next = data;
    end = data + size;
}

bool input_remains(void) { return next < end; }

uint8_t next_byte(void) { return input_remains() ? *next++ : 0; }

uint64_t next_word(void)
{
    uint64_t word = 0;
    for (int i = 0; i < 8; i++)
        word |= (uint64_t)next_byte() << 8 * i;
    return word;
}

int64_t next_integer(void)
{
    const uint8_t form = next_byte();
    if (form >= 192)
        return (int64_t)next_word();
    const uint64_t near = (UINT64_C(1) << form % 64) + next_byte() % 3 - 1;
    return (int64_t)(form < 128 ? near : 0 - near);
}

double next_real(void)
{
    static const double edges[] = {
        1.0 / 3,  65504, 0x1p-24, 0x1.fffffep127, 0x1p-149, 0x1.fffffffffffffp1023, 0x1p-1074,
        INFINITY, NAN,   0};
    const uint8_t form = next_byte();
    if (form < 160)
        return (form % 2 ? -1 : 1) * (double)(form / 2 % 16) / 4;
    if (form < 240)
        return (form % 2 ? -1 : 1) * edges[form / 2 % COUNT(edges)];
    const uint64_t bits = next_word();
    double value = 0;
    memcpy(&value, &bits, sizeof value);
    return value;
}
