/* Raises x to a power by squaring. A polynomial over GF(2) is a row of bits, lowest terms first. */
#include "ops/random/twister_jump.h"

#include "runtime/status.h"

#include <string.h>

enum { DEGREE = 19937, LIMBS = TWISTER_WORDS / 2 };

/* The powers of x in the characteristic polynomial of a step, besides x^DEGREE. Berlekamp and
 * Massey's algorithm finds them from any one bit of 2 DEGREE successive words. */
static const uint16_t modulus[] = {
    0,     1189,  1416,  1585,  1643,  1870,  2493,  2773,  3000,  3227,  3454,  3681,  3908,
    4135,  4362,  4753,  5661,  6337,  6569,  7129,  7477,  7525,  7583,  7752,  7979,  8206,
    9505,  9901,  9969,  10128, 10693, 10761, 10920, 11089, 11147, 11157, 11215, 11321, 11374,
    11384, 11485, 11611, 11712, 11717, 11838, 11881, 11944, 11997, 12277, 12335, 12393, 12504,
    12509, 12620, 12673, 12731, 12736, 12789, 12905, 12958, 12963, 13137, 13185, 13190, 13243,
    13301, 13412, 13528, 13533, 13639, 13697, 13760, 13813, 13866, 14093, 14151, 14209, 14320,
    14325, 14436, 14547, 14552, 14605, 14721, 14774, 14779, 14953, 15001, 15006, 15059, 15117,
    15228, 15344, 15349, 15455, 15513, 15576, 15629, 15682, 15909, 15967, 16025, 16136, 16141,
    16252, 16363, 16368, 16421, 16537, 16590, 16595, 16817, 16822, 16875, 16933, 17044, 17160,
    17271, 17329, 17445, 17498, 17725, 17783, 17841, 17952, 18068, 18179, 18237, 18406, 18633,
    18691, 18860, 19087, 19314};

/* Squaring moves term i to 2 i. */
static uint64_t squared(uint32_t terms)
{
    uint64_t spread = terms;
    for (int shift = 16; shift; shift /= 2)
        spread = (spread | spread << shift) & UINT64_MAX / ((UINT64_C(1) << shift) + 1);
    return spread;
}

/* Folds the upper LIMBS limbs into the lower, highest first. It never sets the constant term. That
 * keeps the present state out of the sum, whose first word has 31 bits that follow no rule. */
static void reduce(uint64_t *limbs)
{
    for (size_t i = 2 * LIMBS - 1; i >= LIMBS; i--) {
        const uint64_t limb = limbs[i];
        for (size_t k = 0; limb && k < ISO_COUNT(modulus); k++) {
            const size_t at = 64 * i - DEGREE + modulus[k];
            limbs[at / 64] ^= limb << at % 64;
            limbs[at / 64 + 1] ^= limb >> 1 >> (63 - at % 64);
        }
    }
}

void iso_twister_jump_by(iso_twister_jump *jump, uint64_t words)
{
    memset(jump->terms, 0, sizeof jump->terms);
    jump->terms[0] = 1;
    for (int bit = 63 - __builtin_clzll(words); bit >= 0; bit--) {
        uint64_t limbs[2 * LIMBS];
        for (size_t i = 0; i < ISO_COUNT(limbs); i++)
            limbs[i] = squared(jump->terms[i]) << (words >> bit & 1);
        reduce(limbs);
        memcpy(jump->terms, limbs, sizeof jump->terms);
    }
}
