/* powc's gradient as a formula of the Map engine. The includer defines REAL_BITS, and a namespace
 * `wide` with the float64 formulas. */
#pragma once

/* The wide formula, for one value's bits. */
DEVICE uint64_t wide_slope(iso_dtype dtype, uint64_t d, uint64_t x, uint64_t power,
                           const iso_slope_rest *s)
{
    double root = dtype == ISO_F64 ? v_abs(v_float(x)) : double_of(dtype, x);
    if (!wide::pow_all_direct(&root, 1, false, s->wide_power.method))
        root = wide::pow_any(false, root, &s->wide_power, wide::pow_table);
    return bits_from_double(dtype,
                            wide::slope_wide(dtype, double_of(dtype, d), root, v_float(power), s));
}

/* `Args` is the kernel's, which begin with the common part. */
template <iso_dtype DTYPE, class Args> struct power_gradient : power<DTYPE> {
    using Word = typename power<DTYPE>::Word;
    using words = pack<vuint, 16 / sizeof(real)>;
    static constexpr int MOST_INPUTS = 2;
    static constexpr uint32_t BITS = 8 * sizeof(Word), COUNT = 16 / sizeof(real);

    MEMBER explicit power_gradient(const gpu_map_common &common) : power<DTYPE>(common) {}

    /* These two reach a value by selecting, since an index would send the words to memory. */
    static MEMBER Word value_at(words all, uint32_t bit)
    {
        const auto halves = same_bits<pack<uint64_t, 2>>(all);
        return (Word)(either(bit < 64, halves.v[0], halves.v[1]) >> bit % 64);
    }

    static MEMBER words flipped_at(words all, uint32_t bit, Word flips)
    {
        auto halves = same_bits<pack<uint64_t, 2>>(all);
        halves.v[0] ^= bit < 64 ? (uint64_t)flips << bit % 64 : 0;
        halves.v[1] ^= bit < 64 ? 0 : (uint64_t)flips << bit % 64;
        return same_bits<words>(halves);
    }

    template <class Each> MEMBER void run(const gpu_map_common &common, Each each) const
    {
        const auto *s = (const iso_slope_rest *)&((const Args &)common).more;
        each([&](auto input) {
            auto x = same_bits<words>(input(0));
            auto d = same_bits<words>(input(1));
            UNROLL
            for (uint32_t i = 0; i < COUNT; i++) {
                d.v[i] ^= x.v[i] & (vuint)s->sign_mask;
                x.v[i] &= (vuint)s->base_mask;
            }
            auto raised = same_bits<pack<real, COUNT>>(x);
            pow_words(DTYPE, raised.v, COUNT, (const pow_exponent *)common.parameters,
                      this->tables);
            const auto powers = same_bits<words>(raised);
            words results;
            words left;
            vuint any_left = 0;
            UNROLL
            for (uint32_t i = 0; i < COUNT; i++) {
                results.v[i] = slope_words(DTYPE, d.v[i], x.v[i], powers.v[i], s, &left.v[i]);
                any_left |= left.v[i];
            }
            NO_UNROLL
            for (uint32_t bit = 0; any_left && bit < 128; bit += BITS) {
                if (!value_at(left, bit))
                    continue;
                const auto slope = (Word)wide_slope(DTYPE, value_at(d, bit), value_at(x, bit),
                                                    value_at(powers, bit), s);
                results = flipped_at(results, bit, slope ^ value_at(results, bit));
            }
            return same_bits<bytes16>(results);
        });
    }
};

#define GRADIENT_KERNELS(dtype)                                                                    \
    KERNEL(pow_gradient_##dtype##_vectors, gpu_map_vectors_args, 4)                                \
    {                                                                                              \
        map_vectors<power_gradient<ISO_##dtype, gpu_map_vectors_args>>(args);                      \
    }                                                                                              \
    KERNEL(pow_gradient_##dtype##_tiles, gpu_map_tiles_args, 3)                                    \
    {                                                                                              \
        map_tiles<power_gradient<ISO_##dtype, gpu_map_tiles_args>>(args);                          \
    }
