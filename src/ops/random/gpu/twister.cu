/* The torch-cpu engine. Its words come in one sequence, so one block draws, under the state's lock.
 * It extends the sequence in shared memory, TWISTER_REACH words at a time. */
#include "ops/random/gpu/rng_cell.h"
#include "ops/random/gpu/torch_values.h"
#include "ops/random/formulas/twister.h"

enum { RING = 4096, BATCH = 2 * GPU_THREADS };

struct sequence {
    uint32_t *ring;
    uint32_t next, left; /* the unused words, which end where a state does */

    MEMBER uint32_t &operator[](uint32_t at) const { return ring[at % RING]; }
};

/* Uses `count` words, and gives where they start. */
DEVICE uint32_t take(sequence &s, uint32_t count)
{
    for (; s.left < count; s.left += TWISTER_WORDS) {
        NO_UNROLL
        for (uint32_t done = 0; done < TWISTER_WORDS; done += TWISTER_REACH) {
            const uint32_t at = s.next + s.left + done + thread_id();
            if (thread_id() < TWISTER_REACH && done + thread_id() < TWISTER_WORDS)
                s[at] = twister_next(s[at - TWISTER_WORDS], s[at - TWISTER_WORDS + 1],
                                     s[at - TWISTER_REACH]);
            barrier();
        }
    }
    s.left -= count;
    s.next += count;
    return s.next - count;
}

/* The values of inputs number `a` and `b`, counted from the word `start`. */
DEVICE two_values values_of(const iso_distribution &d, const sequence &s, uint32_t start,
                            uint32_t a, uint32_t b)
{
    const bool wide = TORCH_IS_WIDE(d.formula, d.dtype);
    const auto input = [&](uint32_t number) {
        const uint32_t at = start + (number << wide);
        return v_wide(twister_output(s[at]), wide ? twister_output(s[at + 1]) : 0);
    };
    return torch_values(d.formula, d.dtype, d, input(a), input(b));
}

DEVICE void place(const iso_random_plan &plan, int64_t index, uint64_t value)
{
    const int bytes = dtype_bytes(plan.distribution.dtype);
    int64_t offset = 0;
    int64_t along = 0;
    if (plan.layout.count && output_holds(&plan, (uint64_t)index, &offset, &along))
        store_value(bytes, (char *)plan.layout.y + offset * bytes, value);
}

DEVICE void draw_segment(const iso_random_plan &plan, sequence &s, iso_twister_segment segment)
{
    const iso_distribution &d = plan.distribution;
    const uint32_t span = TWISTER_GROUP / 2;
    const uint32_t a = thread_id() / span * TWISTER_GROUP + thread_id() % span;
    for (int64_t done = 0; done < segment.drawn; done += BATCH) {
        const auto count = (uint32_t)(segment.drawn - done < BATCH ? segment.drawn - done : +BATCH);
        const uint32_t start = take(s, count << TORCH_IS_WIDE(d.formula, d.dtype));
        if (done + a >= segment.kept)
            continue;
        const bool both = done + a + span < segment.kept;
        const two_values values = values_of(d, s, start, a, a + span < count ? a + span : a);
        place(plan, segment.begin + done + a, values.v[0]);
        if (both)
            place(plan, segment.begin + done + a + span, values.v[1]);
    }
}

/* Fewer than a group of normals are made in float64. An odd one over waits in the cache. */
DEVICE void draw_scalar_normals(const iso_random_plan &plan, sequence &s, uint32_t count,
                                uint64_t cache)
{
    const iso_distribution &d = plan.distribution;
    const uint32_t cached = cache != TWISTER_NONE;
    const uint32_t pairs = (count - cached + 1) / 2;
    const uint32_t start = take(s, 4 * pairs);
    const uint32_t made = thread_id() - cached;
    uint64_t z = thread_id() < cached ? cache : TWISTER_NONE;
    if (made < 2 * pairs) {
        const two_values values = values_of(d, s, start, made & ~1U, made | 1);
        z = made % 2 ? values.v[1] : values.v[0];
    }
    if (thread_id() == count)
        atomic_write(&plan.cell->state.high, z);
    if (thread_id() >= count)
        return;
    const double y = scaled_f64(v_float(z), d.f64);
    place(plan, thread_id(),
          d.dtype == ISO_F64   ? v_bits(y)
          : d.dtype == ISO_F32 ? v_bits((float)y)
                               : half_pack(d.dtype, (float)y, 0));
}

KERNEL(twister, iso_twister_plan, 1)
{
    SHARED uint32_t ring[RING];
    SHARED iso_rng_state found;
    iso_rng_cell *cell = args.draw.cell;
    if (thread_id() == 0) {
        lock(&cell->lock);
        found = fetch_state(&cell->state, 0);
        if (found.position == TWISTER_NONE)
            twister_seed(ring, (uint32_t)found.key);
    }
    barrier();
    const bool fresh = found.position == TWISTER_NONE;
    for (uint32_t i = thread_id(); !fresh && i < TWISTER_WORDS; i += GPU_THREADS)
        ring[i] = load_global(args.words + i);
    barrier();
    const uint32_t used = fresh ? +TWISTER_WORDS : (uint32_t)found.position;
    sequence s = {ring, used, TWISTER_WORDS - used};
    if (args.draw.distribution.formula == FORMULA_twister_scalar_normal) {
        draw_scalar_normals(args.draw, s, (uint32_t)args.segments[0].kept, found.high);
    } else {
        NO_UNROLL
        for (const iso_twister_segment &segment : args.segments)
            draw_segment(args.draw, s, segment);
    }
    for (uint32_t i = thread_id(); i < TWISTER_WORDS; i += GPU_THREADS)
        args.words[i] = s[s.next + s.left - TWISTER_WORDS + i];
    barrier();
    if (thread_id() == 0) {
        atomic_write(&cell->state.position, TWISTER_WORDS - s.left);
        unlock(&cell->lock);
    }
}

/* Each thread sums a few words of the new state, which lie GPU_THREADS apart. */
KERNEL(twister_jump, iso_twister_jump, 1)
{
    constexpr uint32_t EACH = (TWISTER_WORDS + GPU_THREADS - 1) / GPU_THREADS;
    SHARED uint32_t ring[RING];
    if (thread_id() == 0)
        lock(&args.cell->lock);
    barrier();
    for (uint32_t i = thread_id(); i < TWISTER_WORDS; i += GPU_THREADS)
        ring[i] = load_global(args.words + i);
    barrier();
    sequence s = {ring, TWISTER_WORDS, 0};
    uint32_t sums[EACH] = {};
    NO_UNROLL
    for (const uint32_t terms : args.terms) {
        const uint32_t first = take(s, 32) - TWISTER_WORDS + thread_id();
        NO_UNROLL
        for (uint32_t left = terms; left; left &= left - 1) {
            const uint32_t at = first + (uint32_t)count_trailing_zeros(left);
            UNROLL
            for (uint32_t i = 0; i < EACH; i++)
                if (i * GPU_THREADS + thread_id() < TWISTER_WORDS)
                    sums[i] ^= s[at + i * GPU_THREADS];
        }
    }
    UNROLL
    for (uint32_t i = 0; i < EACH; i++)
        if (i * GPU_THREADS + thread_id() < TWISTER_WORDS)
            args.words[i * GPU_THREADS + thread_id()] = sums[i];
    barrier();
    if (thread_id() == 0)
        unlock(&args.cell->lock);
}
