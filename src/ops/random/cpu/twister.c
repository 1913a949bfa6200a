/* The torch-cpu engine. Its words come in one sequence, so one thread draws. */
#include "cpu/cursor.h"
#include "ops/random/cpu/torch_convert.h"
#include "ops/random/formulas/twister.h"

typedef struct twister {
    const iso_random_plan *draw;
    uint32_t row[2 * TWISTER_WORDS]; /* the state, and room for the next */
    int64_t used;
    cursor next; /* of the output */
    int64_t left;
} twister;

/* Writes the next state after the one that starts the row. */
ISO_MATH void extend(uint32_t *row)
{
    for (uint32_t *at = row; at < row + TWISTER_WORDS; at += LANES)
        v_store_u32(at + TWISTER_WORDS,
                    twister_next(v_load_u32(at), v_load_u32(at + 1),
                                 v_load_u32(at + TWISTER_WORDS - TWISTER_REACH)));
}

/* It may write a vector past the end. */
static void take(twister *t, uint32_t *to, int64_t count)
{
    for (int64_t run = 0; count; count -= run, to += run, t->used += run) {
        if (t->used == TWISTER_WORDS) {
            extend(t->row);
            memcpy(t->row, t->row + TWISTER_WORDS, sizeof t->row / 2);
            t->used = 0;
        }
        run = min_i64(count, TWISTER_WORDS - t->used);
        const uint32_t *from = t->row + t->used;
        for (int64_t i = 0; i < run; i += LANES)
            v_store_u32(to + i, twister_output(v_load_u32(from + i)));
    }
}

static bool is_wanted(const twister *t, int64_t end)
{
    return t->left && t->draw->first + t->next.x < end;
}

/* Stores those of the values, from index `begin` to `end`, that the output holds. */
static void place(twister *t, const iso_distribution *d, char *values, int64_t begin, int64_t end)
{
    const iso_layout *layout = &t->draw->layout;
    while (is_wanted(t, end)) {
        const int64_t index = t->draw->first + t->next.x;
        const int64_t count = cursor_run(&t->next, layout->dims[0].x == 1 ? end - index : 1);
        PER_ISA(iso_cpu_torch_store)
        (d, layout, t->next.y, values + (index - begin) * torch_input_bytes(d), count);
        cursor_advance(&t->next, count);
        t->left -= count;
    }
}

/* Pairs each stretch of `span` bytes with the next, in a whole number of such pairs. */
ISO_MATH void convert_pairs(const iso_distribution *d, char *values, int64_t span, int64_t pairs)
{
    _Alignas(64) char sides[2][4 * TORCH_BUFFER];
    for (int64_t i = 0; i < pairs; i++) {
        memcpy(sides[0] + i * span, values + 2 * i * span, (size_t)span);
        memcpy(sides[1] + i * span, values + (2 * i + 1) * span, (size_t)span);
    }
    PER_ISA(iso_cpu_torch_convert)(d, sides[0], sides[1], pairs * span / torch_input_bytes(d));
    for (int64_t i = 0; i < pairs; i++) {
        memcpy(values + 2 * i * span, sides[0] + i * span, (size_t)span);
        memcpy(values + (2 * i + 1) * span, sides[1] + i * span, (size_t)span);
    }
}

static void draw_segment(twister *t, const iso_twister_segment *segment)
{
    const iso_distribution *d = &t->draw->distribution;
    const int64_t size = torch_input_bytes(d);
    _Alignas(64) uint32_t words[2 * TORCH_BUFFER + LANES];
    char *values = (char *)words;
    for (int64_t done = 0; done < segment->drawn; done += TORCH_BUFFER) {
        const int64_t count = min_i64(segment->drawn - done, TORCH_BUFFER);
        const int64_t end = segment->begin + min_i64(done + count, segment->kept);
        take(t, words, count * size / 4);
        if (!is_wanted(t, end))
            continue;
        const int64_t half = ceil_div(count, 2 * (int64_t)LANES) * LANES;
        if (d->formula != FORMULA_twister_normal)
            PER_ISA(iso_cpu_torch_convert)(d, values, values + half * size, half);
        else if (size == 4)
            convert_pairs(d, values, (int64_t)TWISTER_GROUP / 2 * 4, count / TWISTER_GROUP);
        else
            convert_pairs(d, values, (int64_t)TWISTER_GROUP / 2 * 8, count / TWISTER_GROUP);
        place(t, d, values, segment->begin + done, end);
    }
}

/* Fewer than a group of normals are made in float64. An odd one over waits in the cache. */
static void draw_scalar_normals(twister *t, int64_t count, uint64_t *cache)
{
    const iso_distribution *d = &t->draw->distribution;
    const int64_t cached = *cache != TWISTER_NONE;
    const int64_t pairs = (count - cached + 1) / 2;
    double z[1 + TWISTER_GROUP + LANES / 2];
    memcpy(z, cache, sizeof *z);
    take(t, (uint32_t *)(z + cached), 4 * pairs);
    convert_pairs(d, (char *)(z + cached), sizeof *z, pairs);
    *cache = TWISTER_NONE;
    if (cached + 2 * pairs > count)
        memcpy(cache, z + count, sizeof *z);
    float rounded[TWISTER_GROUP];
    for (int64_t i = 0; i < count; i++) {
        z[i] = __builtin_fma(z[i], d->f64[REAL_SCALE], d->f64[REAL_SHIFT]);
        rounded[i] = (float)z[i];
    }
    place(t, &(iso_distribution){FORMULA_twister_normal, .dtype = d->dtype},
          d->dtype == ISO_F64 ? (char *)z : (char *)rounded, 0, count);
}

void PER_ISA(iso_cpu_twister)(void *context, int64_t task)
{
    (void)task;
    const iso_twister_plan *plan = context;
    iso_rng_state *state = &plan->draw.cell->state;
    if (state->position == TWISTER_NONE) {
        twister_seed(plan->words, (uint32_t)state->key);
        state->position = TWISTER_WORDS;
    }
    twister t = {&plan->draw, .used = (int64_t)state->position,
                 .next = cursor_at(&plan->draw.layout, 0), .left = plan->draw.layout.count};
    memcpy(t.row, plan->words, sizeof t.row / 2);
    if (plan->draw.distribution.formula == FORMULA_twister_scalar_normal)
        draw_scalar_normals(&t, plan->segments[0].kept, &state->high);
    else
        for (size_t i = 0; i < ISO_COUNT(plan->segments); i++)
            draw_segment(&t, plan->segments + i);
    memcpy(plan->words, t.row, sizeof t.row / 2);
    state->position = (uint64_t)t.used;
}

void PER_ISA(iso_cpu_twister_jump)(const iso_twister_jump *jump)
{
    uint32_t row[2 * TWISTER_WORDS];
    _Alignas(64) uint32_t sum[TWISTER_WORDS] = {0};
    memcpy(row + TWISTER_WORDS, jump->words, sizeof sum);
    for (size_t term = 0; term < 8 * sizeof jump->terms; term++) {
        if (term % TWISTER_WORDS == 0) {
            memcpy(row, row + TWISTER_WORDS, sizeof sum);
            extend(row);
        }
        if (!(jump->terms[term / 32] >> term % 32 & 1))
            continue;
        const uint32_t *state = row + term % TWISTER_WORDS;
        for (size_t i = 0; i < TWISTER_WORDS; i += LANES)
            v_store_u32(sum + i, v_load_u32(sum + i) ^ v_load_u32(state + i));
    }
    memcpy(jump->words, sum, sizeof sum);
}
