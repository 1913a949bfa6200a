/* The philox, tensorflow and jax engines. Each 64-bit lane computes one block. */
#include "cpu/cursor.h"
#include "cpu/kernels/kernel.h"
#include "ops/random/cpu/kernels.h"
#include "cpu/kernels/writer.h"
#include "ops/random/formulas/jax.h"
#include "ops/random/formulas/rng_state.h"

enum {
    CHAINS = LANES > 4 ? 4 : 2, /* Philox computations side by side, to hide the multiplier delay */
    STEP = CHAINS * LANES / 2,  /* blocks per iteration */
    BUFFER = 256                /* blocks */
};

/* The blocks of a step that a chain's lanes take, such that `arrange` leaves them in order. */
ISO_MATH vu64 block_numbers(int bytes, uint64_t chain)
{
    vu64 numbers;
    for (uint64_t lane = 0; lane < LANES / 2; lane++) {
        if (bytes == 1)
            numbers[lane] = chain / 2 * LANES + 2 * lane + chain % 2;
        else
            numbers[lane] =
                chain * (LANES / 2) + (bytes == 2 ? lane : lane / 2 + lane % 2 * (LANES / 4));
    }
    return numbers;
}

/* Converts a step's blocks into the vectors to store, and counts those. */
ISO_MATH int arrange(int bytes, const vblock *blocks, vf32 *out)
{
    UNROLL
    for (size_t i = 0; i < CHAINS; i++) {
        const vu32 *v = blocks[i].v;
        if (bytes == 8) {
            out[2 * i] = (vf32)v_zip_low64((vf64)v[0], (vf64)v[1]);
            out[2 * i + 1] = (vf32)v_zip_high64((vf64)v[0], (vf64)v[1]);
        } else if (bytes == 4) {
            out[2 * i] = v_zip_low(v_float(v[0]), v_float(v[1]));
            out[2 * i + 1] = v_zip_high(v_float(v[0]), v_float(v[1]));
        } else if (bytes == 2) {
            out[i] = v_float(v[0]);
        } else if (i % 2) {
            const vu64 even = (vu64)blocks[i - 1].v[0];
            const vu64 odd = (vu64)v[0];
            out[i / 2] = v_float(v_low_words(even | even >> 16, odd | odd >> 16));
        }
    }
    return CHAINS * (bytes == 8 ? 4 : bytes) / 2;
}

/* Philox's chains go side by side. */
ISO_MATH void philox_blocks(iso_formula formula, iso_dtype dtype, const iso_distribution *d,
                            uint64_t key, const philox_words *counters, vblock *blocks)
{
    philox_words words[CHAINS];
    UNROLL
    for (int i = 0; i < CHAINS; i++)
        words[i] = counters[i];
    UNROLL
    for (int round = 0; round < PHILOX_ROUNDS; round++) {
        UNROLL
        for (int i = 0; i < CHAINS; i++)
            words[i] = philox_round(words[i], key, round);
    }
    UNROLL
    for (int i = 0; i < CHAINS; i++)
        blocks[i] = distribute(formula, dtype, d, key, counters[i], words[i]);
}

ISO_MATH void draw_steps(iso_formula formula, iso_dtype dtype, const iso_distribution *distribution,
                         iso_rng_state state, writer w, int64_t steps)
{
    const iso_distribution d = *distribution;
    const int bytes = dtype_bytes(dtype);
    const jax_keys keys = jax_keys_of(formula, state.key);
    for (vu64 first = v_splat_u64(0); steps; steps--, first += STEP) {
        philox_words counters[CHAINS];
        UNROLL
        for (int i = 0; i < CHAINS; i++)
            counters[i] = block_counter(state, block_stride(formula, dtype),
                                        first + block_numbers(bytes, (uint64_t)i));
        vblock blocks[CHAINS];
        if (IS_JAX(formula)) {
            NO_UNROLL
            for (int i = 0; i < CHAINS; i++)
                blocks[i] = jax_distribute(formula, dtype, &d, &keys, counters[i]);
        } else {
            philox_blocks(formula, dtype, &d, state.key, counters, blocks);
        }
        vf32 values[2 * CHAINS];
        writer_put(&w, values, arrange(bytes, blocks, values));
    }
    writer_close(&w);
}

typedef void draw_function(const iso_distribution *d, iso_rng_state state, void *y, bool streaming,
                           int64_t steps);

#define DEFINE(X, formula, dtype)                                                                  \
    static void draw_##formula##_##dtype(const iso_distribution *d, iso_rng_state state, void *y,  \
                                         bool streaming, int64_t steps)                            \
    {                                                                                              \
        draw_steps(FORMULA_##formula, ISO_##dtype, d, state, writer_open(y, streaming), steps);    \
    }
ISO_BLOCK_RECIPES(DEFINE, )

#define ENTRY(X, formula, dtype)                                                                   \
    [ISO_RECIPE(FORMULA_##formula, ISO_##dtype)] = draw_##formula##_##dtype,
static draw_function *const recipes[] = {ISO_BLOCK_RECIPES(ENTRY, )};

char *PER_ISA(iso_cpu_random_run)(const iso_distribution *d, iso_rng_state state, uint64_t index,
                                  int64_t count, char *buffer)
{
    _Static_assert(16 * (STEP + 1) <= RUN_SLACK, "a step may pass the end");
    const int64_t size = dtype_bytes(d->dtype);
    const int64_t per_block = block_values(d->dtype);
    const int64_t skip = (int64_t)(index % (uint64_t)per_block);
    const int64_t blocks = ceil_div(skip + count, per_block);
    state.position += index / (uint64_t)per_block;
    for (int64_t done = 0, some = 0; done < blocks;
         done += some, state.position += (uint64_t)some) {
        some = min_i64(blocks - done, (int64_t)(UINT32_MAX - (uint32_t)state.position) + 1);
        recipes[ISO_RECIPE(d->formula, d->dtype)](d, state, buffer + done * per_block * size, false,
                                                  ceil_div(some, STEP));
    }
    return buffer + skip * size;
}

/* Draws up to `most` values of one run, moves the cursor past them, and counts them. */
static int64_t draw_some(const iso_random_plan *plan, iso_rng_state state, cursor *c, int64_t most)
{
    const iso_layout *layout = &plan->layout;
    const iso_distribution *d = &plan->distribution;
    draw_function *draw = recipes[ISO_RECIPE(d->formula, d->dtype)];
    const int64_t size = dtype_bytes(d->dtype);
    const int64_t per_block = block_values(d->dtype);

    uint64_t index = (uint64_t)(plan->first + c->x);
    if (!plan->cell)
        state = state_of_row(&plan->keyed, &index);
    const uint32_t stride = block_stride(d->formula, d->dtype);
    state = state_within(plan, state, index / (uint64_t)per_block * stride);
    const int64_t skip = (int64_t)index % per_block;
    const int64_t before_carry = (int64_t)((UINT32_MAX - (uint32_t)state.position) / stride) + 1;
    most = min_i64(most, before_carry * per_block - skip);

    const int64_t steps =
        layout->dims[0].y == 1 && !skip ? cursor_run(c, most) / (STEP * per_block) : 0;
    if (steps) {
        const int64_t count = steps * STEP * per_block;
        char *y = (char *)layout->y + c->y * size;
        draw(d, state, y,
             (uintptr_t)y % 4 == 0 && should_stream(layout, layout->count * size, count * size),
             steps);
        cursor_advance(c, count);
        return count;
    }
    char buffer[16 * BUFFER];
    const int64_t count = min_i64(BUFFER * per_block - skip, most);
    draw(d, state, buffer, false, ceil_div(skip + count, STEP * per_block));
    cursor_scatter(c, buffer + skip * size, count, size);
    return count;
}

void PER_ISA(iso_cpu_random_part)(const iso_random_plan *plan, iso_rng_state state, int64_t first,
                                  int64_t end)
{
    const iso_layout *layout = &plan->layout;
    int64_t run = 1; /* each `run` elements have consecutive indices */
    for (int d = 0; d < layout->ndim && layout->dims[d].x == run; d++)
        run *= layout->dims[d].size;
    cursor c = cursor_at(layout, first);
    for (int64_t at = first; at < end;)
        at += draw_some(plan, state, &c, min_i64(end - at, run - at % run));
}
