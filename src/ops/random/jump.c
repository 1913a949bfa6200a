#include "ops/random/jump.h"

#include "runtime/status.h"

#include <pthread.h>

/* The characteristic polynomial of a step, less its x^160, lowest terms first. Berlekamp and
 * Massey's algorithm finds it from any one bit of 320 successive states. */
static const uint32_t modulus[XORWOW_WORDS] = {0x00060001, 0x08610030, 0x00062121, 0x0f3c0035,
                                               0x00000f0e};

static pthread_once_t once = PTHREAD_ONCE_INIT;
static iso_jump_table table;

/* The product of the polynomials, by Horner's rule. */
iso_jump iso_jump_sum(iso_jump a, iso_jump b)
{
    iso_jump sum = {.steps = a.steps + b.steps};
    for (int bit = 32 * XORWOW_WORDS - 1; bit >= 0; bit--) {
        const uint32_t overflow = 0 - (sum.terms[XORWOW_WORDS - 1] >> 31);
        const uint32_t present = 0 - (a.terms[bit / 32] >> bit % 32 & 1);
        for (int i = XORWOW_WORDS - 1; i >= 0; i--) {
            const uint32_t shifted = sum.terms[i] << 1 | (i ? sum.terms[i - 1] >> 31 : 0);
            sum.terms[i] = shifted ^ (modulus[i] & overflow) ^ (b.terms[i] & present);
        }
    }
    return sum;
}

static void fill_table(void)
{
    table.powers[0] = (iso_jump){{2}, 1};
    for (size_t i = 1; i < ISO_COUNT(table.powers); i++)
        table.powers[i] = iso_jump_sum(table.powers[i - 1], table.powers[i - 1]);
}

const iso_jump_table *iso_jump_powers(void)
{
    pthread_once(&once, fill_table);
    return &table;
}

iso_jump iso_jump_by(uint64_t steps)
{
    if (!steps)
        return (iso_jump){{1}, 0};
    const iso_jump *powers = iso_jump_powers()->powers;
    iso_jump jump = powers[__builtin_ctzll(steps)];
    while (steps &= steps - 1)
        jump = iso_jump_sum(jump, powers[__builtin_ctzll(steps)]);
    return jump;
}
