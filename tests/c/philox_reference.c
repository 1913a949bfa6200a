#include "philox_reference.h"

#include "arrays.h"

#include <math.h>

void reference_block(uint64_t key, uint64_t counter_low, uint64_t counter_high, uint32_t words[4])
{
    uint32_t c[4] = {(uint32_t)counter_low, (uint32_t)(counter_low >> 32), (uint32_t)counter_high,
                     (uint32_t)(counter_high >> 32)};
    uint32_t k[2] = {(uint32_t)key, (uint32_t)(key >> 32)};
    for (int round = 0; round < 10; round++) {
        const uint64_t p = UINT64_C(0xD2511F53) * c[0];
        const uint64_t q = UINT64_C(0xCD9E8D57) * c[2];
        c[0] = (uint32_t)(q >> 32) ^ c[1] ^ k[0];
        c[1] = (uint32_t)q;
        c[2] = (uint32_t)(p >> 32) ^ c[3] ^ k[1];
        c[3] = (uint32_t)p;
        k[0] += 0x9E3779B9;
        k[1] += 0xBB67AE85;
    }
    memcpy(words, c, sizeof c);
}

uint32_t reference_word(uint64_t seed, uint64_t position, uint64_t index)
{
    uint32_t words[4];
    reference_block(seed, position + index / 4, 0, words);
    return words[index % 4];
}

float *reference_uniforms(uint64_t seed, uint64_t position, int64_t count)
{
    float *values = host_floats(count);
    for (int64_t i = 0; i < count; i++)
        values[i] = (float)(reference_word(seed, position, (uint64_t)i) >> 8) / 0x1p24F;
    return values;
}

double reference_normal(uint64_t seed, uint64_t position, uint64_t index)
{
    const uint32_t a = reference_word(seed, position, index & ~UINT64_C(1));
    const uint32_t b = reference_word(seed, position, index | 1);
    const double radius = sqrt(-2 * log(((float)a + 0.5F) / 0x1p32) + 0x1p-32);
    const double angle = M_PI * ((b & 0x7fffff) / 0x1p23 - 0.5 + (b >> 31));
    return radius * (index & 1 ? cos(angle) : sin(angle));
}

bool reference_bernoulli(uint64_t seed, uint64_t position, uint64_t index, double p)
{
    for (uint64_t k = 0; p > 0 && p < 1; k++) {
        uint32_t words[4];
        reference_block(seed, position + index / 4, k, words);
        p = p * 0x1p32 - words[index % 4]; /* exact, if the loop goes on */
    }
    return p > 0;
}

void expect_next(const target *t, iso_rng *rng, uint64_t seed, uint64_t position)
{
    array y = vector_of(t, 7, NULL);
    OK(iso_random_uniform(t->stream, &y.view, rng, 0, 1, NULL));
    EXPECT_BITS(array_read(&y), reference_uniforms(seed, position, 7), 7);
}
