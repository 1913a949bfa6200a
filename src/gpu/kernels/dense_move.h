/* Moves values for the Rows engine's dense kernels. A value has 32 bits, or is a 16-bit float. */
#pragma once

#include "gpu/dense_args.h"
#include "gpu/kernels/elements.h"
#include "gpu/kernels/dense_totals.h"

/* COUNT values of a thread as they lie in memory, in SIZE bytes each. */
template <int SIZE, int COUNT> struct dense_values {
    uint32_t words[COUNT * SIZE / 4];

    /* Vector v has 16 bytes. */
    MEMBER void set_vector(int v, bytes16 vector)
    {
        UNROLL
        for (int i = 0; i < 4; i++)
            words[4 * v + i] = vector.v[i];
    }

    MEMBER void fill(uint32_t word)
    {
        UNROLL
        for (uint32_t &each : words)
            each = word;
    }

    /* Of 16-bit floats, passing over NaN. The compiler must know the dtype. */
    MEMBER float greatest(iso_dtype dtype) const
    {
        uint32_t pair = words[0];
        UNROLL
        for (int i = 1; i < COUNT / 2; i++)
            pair = greater_halves(dtype, pair, words[i]);
        return v_at_least(half_first(dtype, pair), half_second(dtype, pair));
    }

    /* With a dtype that the compiler knows. */
    template <class Sum> MEMBER void widen(iso_dtype dtype, Sum *values) const
    {
        UNROLL
        for (int i = 0; i < COUNT; i++)
            values[i] = SIZE == 4 ? same_bits<Sum>(words[i * SIZE / 4])
                                  : same_bits<Sum>(i % 2 ? half_second(dtype, words[i / 2])
                                                         : half_first(dtype, words[i / 2]));
    }
};

/* Calls visit with a constant in place of a 16-bit dtype. */
template <int SIZE, class Visit> DEVICE void with_known(iso_dtype dtype, Visit visit)
{
    SIZE == 4 || dtype == ISO_BF16 ? visit(ISO_BF16) : visit(ISO_F16);
}

/* A word of the weights that stand in for extra operand e. */
DEVICE uint32_t absent_weights(int e, int size, iso_dtype dtype)
{
    const uint32_t bits = e ? F32_SIGN : size == 2 && dtype == ISO_F16 ? 0x3c000000 : F32_ONE;
    return size == 2 ? bits | bits >> 16 : bits;
}

template <class Sum> DEVICE Sum load_value(const char *from, const gpu_dense_operand &operand)
{
    return operand.size == 2 ? same_bits<Sum>(half_first(operand.dtype, *(const uint16_t *)from))
                             : *(const Sum *)from;
}

/* An index may be stored in 64 bits. */
template <class Sum> DEVICE void store_value(char *to, const gpu_dense_operand &operand, Sum value)
{
    const auto bits = same_bits<uint32_t>(value);
    if (operand.size == 2)
        *(uint16_t *)to = (uint16_t)half_pack_canonical(operand.dtype, v_float(bits), 0);
    else if (is_float<Sum> || operand.size == 4)
        *(uint32_t *)to = bits;
    else
        *(uint64_t *)to = bits;
}

/* Stores a row's result or its record. row_start(k) says where an operand has it. */
template <class Operator, class Sum, class Start>
DEVICE void store_stats(const gpu_dense_args &args, const Sum *stats, Start row_start)
{
    constexpr int RECORD = ROW_FIRST_EXTRA + 1;
    if (row_traits<Operator>::EXTRA_1 == ROW_RECORD_OUTPUT && args.operands[RECORD].size)
        *(pack<Sum, ROW_RECORD> *)row_start(RECORD) = {{stats[0], stats[1], stats[2], stats[3]}};
    if (!row_traits<Operator>::MAPS)
        store_value(row_start(0), args.operands[0], stats[0]);
}

/* Makes the NaNs of a pair the positive quiet one. They were packed from these two. */
DEVICE uint32_t half_canonical(iso_dtype dtype, uint32_t pair, float first, float second)
{
    const uint32_t nans = dtype == ISO_F16 ? 0x7e007e00 : 0x7fc07fc0;
    pair = v_is_nan(first) ? (pair & 0xffff0000) | (nans & 0xffff) : pair;
    return v_is_nan(second) ? (pair & 0xffff) | (nans & 0xffff0000) : pair;
}

/* Eight results in y's dtype, which has SIZE bytes. */
template <int SIZE> DEVICE void narrow(iso_dtype dtype, const float *results, bytes16 *vectors)
{
    if constexpr (SIZE == 4) {
        UNROLL
        for (int i = 0; i < 8; i++)
            vectors[i / 4].v[i % 4] = v_bits(v_canonical(results[i]));
    } else {
        uint32_t *pairs = vectors->v;
        with_known<SIZE>(dtype, [&](iso_dtype known) {
            UNROLL
            for (size_t i = 0; i < 4; i++)
                pairs[i] = half_pack(known, results[2 * i], results[2 * i + 1]);
        });
        if (!v_rare((may_have_nan(pairs[0], pairs[1]) | may_have_nan(pairs[2], pairs[3])) != 0))
            return;
        UNROLL
        for (size_t i = 0; i < 4; i++)
            pairs[i] = half_canonical(dtype, pairs[i], results[2 * i], results[2 * i + 1]);
    }
}

/* Where a byte lies in lines of shared memory. A line has 128 of the bytes, or 64 if they are
 * spread out to be widened in place. */
DEVICE uint32_t dense_apart(uint32_t byte, bool is_spread)
{
    return byte +
           (is_spread ? byte / 64 * (GPU_DENSE_LINE - 64) : byte / 128 * (GPU_DENSE_LINE - 128));
}

/* A stretch of a row that a warp keeps in shared memory. The whole warp calls each function. */
struct dense_stretch {
    const gpu_dense_operand &operand;
    char *lines;
    char *first; /* in global memory */
    uint32_t bytes;
    bool is_spread; /* then the bytes lie in the second half of each line */

    MEMBER uint32_t apart(uint32_t byte) const { return dense_apart(byte, is_spread); }
    MEMBER char *place(uint32_t byte) const { return lines + (is_spread ? 64 : 0) + apart(byte); }
    MEMBER uint32_t lead() const { return (uint32_t)(uintptr_t)first % 4; }

    /* Calls visit(the place, the address) for each SIZE bytes of a lane, up to byte `end`. */
    template <int SIZE, class Visit>
    MEMBER void each(uint32_t begin, uint32_t end, char *origin, Visit visit) const
    {
        constexpr int BATCH = SIZE == 4 ? 8 : 4;
        constexpr int STEP = 32 * SIZE;
        begin += lane_id() * SIZE;
        char *here = place(begin);
        char *there = opaque(origin + begin);
        const uint32_t step = apart(STEP);
        int left = (int)(end - begin);
        NO_UNROLL
        for (; SIZE == 4 && left >= (BATCH - 1) * STEP + SIZE; left -= BATCH * STEP) {
            UNROLL
            for (int i = 0; i < BATCH; i++, here += step, there += STEP)
                visit(true, here, there);
        }
        constexpr int REST = SIZE == 4 ? 1 : BATCH;
        NO_UNROLL
        for (; left >= SIZE; left -= REST * STEP) {
            UNROLL
            for (int i = 0; i < REST; i++, here += step, there += STEP)
                visit(left >= i * STEP + SIZE, here, there);
        }
    }

    /* A stretch that starts within a word is fetched two bytes late, for `settle` to move. */
    MEMBER void start_fetch() const
    {
        if (operand.is_aligned)
            return each<16>(0, bytes, first, [](bool wanted, char *to, const char *from) {
                fetch_if<16>(wanted, to, from);
            });
        each<4>(2 * lead(), lead() + bytes, first - lead(),
                [](bool, char *to, const char *from) { fetch<4>(to, from); });
        const uint32_t edge = lane_id() ? bytes - 2 : 0;
        if (lane_id() < 2 && bytes && (lane_id() ? (lead() + bytes) % 4 : lead()))
            *(uint16_t *)place(lead() + edge) = *(const uint16_t *)(first + edge);
    }

    /* Moves the bytes two places down, if the stretch starts within a word. */
    MEMBER void settle() const
    {
        if (!lead())
            return;
        char *here = place(lane_id() * 16);
        const char *next = place(lane_id() * 16 + 16);
        NO_UNROLL
        for (uint32_t done = 0; done < bytes; done += 512, here += apart(512), next += apart(512)) {
            bytes16 words = *(const bytes16 *)here;
            const uint32_t more = *(const uint32_t *)next;
            UNROLL
            for (int i = 0; i < 4; i++)
                words.v[i] = words.v[i] >> 16 | (i < 3 ? words.v[i + 1] : more) << 16;
            warp_barrier();
            *(bytes16 *)here = words;
        }
        warp_barrier();
    }

    /* Stores the whole vectors. */
    MEMBER void store_vectors() const
    {
        const uint32_t end = bytes & ~15U;
        const uint32_t edge = lane_id() ? end - 2 : 0;
        warp_barrier();
        if (lane_id() < 2 && end && lead())
            *(uint16_t *)(first + edge) = *(const uint16_t *)place(edge);
        settle();
        each<4>(0, end - lead(), first + lead(), [](bool, const char *from, char *to) {
            store_global((uint32_t *)to, *(const uint32_t *)from);
        });
    }
};
