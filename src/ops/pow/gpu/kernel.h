/* x^c as a formula of the Map engine. The includer defines REAL_BITS. */
#pragma once

#include "gpu/kernels/map.h"
#include "ops/pow/formula.h"

template <iso_dtype DTYPE> struct power {
    static constexpr bool HALF = DTYPE == ISO_F16 || DTYPE == ISO_BF16;
    using Word = unsigned_of<HALF ? 2 : sizeof(real)>;
    static constexpr int MOST_INPUTS = 1;
    static constexpr bool CONVERTS = false, HAS_TABLES = !HALF;

    pow_tables tables = nullptr;

    /* In shared memory, a column of 32 words serves a warp's lookups in one access. */
    MEMBER explicit power(const gpu_map_common & /*common*/)
    {
        if constexpr (HAS_TABLES) {
            SHARED __attribute__((aligned(16))) uint32_t copy[sizeof pow_table / 128][32];
            if (thread_id() < sizeof pow_table / sizeof(bytes16))
                fetch<sizeof(bytes16)>((bytes16 *)copy + thread_id(),
                                       (const bytes16 *)pow_table + thread_id());
            tables = copy;
        }
    }

    template <class Each> MEMBER void run(const gpu_map_common &common, Each each) const
    {
        each([&](auto input) {
            auto words = same_bits<pack<real, 16 / sizeof(real)>>(input(0));
            pow_words(DTYPE, words.v, 16 / sizeof(real), (const pow_exponent *)common.parameters,
                      tables);
            return same_bits<bytes16>(words);
        });
    }
};
