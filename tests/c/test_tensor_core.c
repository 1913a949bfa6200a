/* The tensor-core step in software, against steps that a card computed. */
#include "math/tensor_core.h"
#include "harness.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* False if the quick way does not hold. */
static bool quick_step(iso_dtype dtype, const uint16_t *a, const uint16_t *b, float *c)
{
    int top = tensor_core_exponent(ISO_F32, *c);
    for (int i = 0; i < TENSOR_CORE_STEP; i++) {
        const int exponent = tensor_core_exponent(dtype, tensor_core_value(dtype, a[i])) +
                             tensor_core_exponent(dtype, tensor_core_value(dtype, b[i]));
        top = exponent > top ? exponent : top;
    }
    if (!tensor_core_is_ordinary(top))
        return false;
    int32_t products = 0;
    for (int i = 0; i < TENSOR_CORE_STEP; i++)
        products +=
            tensor_core_cut(tensor_core_value(dtype, a[i]) * tensor_core_value(dtype, b[i]), top);
    *c = tensor_core_finish(products, *c, top);
    return true;
}

static void read_factors(uint16_t *to, const char *digits)
{
    for (int i = 0; i < TENSOR_CORE_STEP; i++, digits += 4) {
        const char word[] = {digits[0], digits[1], digits[2], digits[3], 0};
        to[i] = (uint16_t)strtoul(word, NULL, 16);
    }
}

TEST(tensor_core_steps_equal_an_h200s)
{
    FILE *file = fopen(VECTORS "/tensor-core.txt", "r");
    EXPECT(file);
    int steps = 0;
    int quick = 0;
    for (char line[256]; fgets(line, sizeof line, file);) {
        char words[5][65];
        if (line[0] == '#' || sscanf(line, "%64s %64s %64s %64s %64s", words[0], words[1], words[2],
                                     words[3], words[4]) != 5)
            continue;
        test_case("step %d", ++steps);
        const iso_dtype dtype = strcmp(words[0], "f16") ? ISO_BF16 : ISO_F16;
        uint16_t a[TENSOR_CORE_STEP];
        uint16_t b[TENSOR_CORE_STEP];
        read_factors(a, words[1]);
        read_factors(b, words[2]);
        float c = float_of((uint32_t)strtoul(words[3], NULL, 16));
        const float card = float_of((uint32_t)strtoul(words[4], NULL, 16));
        const float want = isnan(card) ? float_of(0x7fc00000) : card;
        const float got = tensor_core_step(dtype, a, 1, b, 1, c);
        EXPECT_BITS(&got, &want, 1);
        if (quick_step(dtype, a, b, &c)) {
            EXPECT_BITS(&c, &want, 1);
            quick++;
        }
    }
    fclose(file);
    EXPECT(steps == 1602 && quick > steps / 2 && quick < steps);
}
