/* Attention's two kinds of matrix product, in either order.
 *
 * A score is a chain along a head's size. A weighted sum is a chain across the rows of a matrix. */
#pragma once

#include "cpu/kernels/prefetch.h"
#include "cpu/kernels/tensor_core.h"
#include "ops/attention/cpu/lines.h"

enum {
    STEP = TENSOR_CORE_STEP,
    ROWS = REGISTERS == 32 ? 12 : 6, /* of a tile of sums, which fills the registers */
    FEW_ROWS = ROWS / 3, /* a tile of up to so many is twice as wide, so that no chain waits */
    ROWS_AHEAD = 16
};

ISO_MATH bool uses_tensor_cores(const iso_attention_plan *plan)
{
    return REAL_BITS == 32 && plan->tensor_core;
}

/* The keys from `from` up to `to`, in a block. `from` is a multiple of GRAIN. */
typedef struct span {
    int from, to;
} span;

/* ---- The fma order ---- */

/* sums = a b, or that chain continued. The rows of a, or if it is transposed its columns, are PITCH
 * apart. Vector v of b's row k is at b[k * down + v * across]. */
typedef struct product {
    real *sums;
    int64_t pitch;
    const real *a, *b;
    int64_t down, across;
    int64_t rows, columns, depth;
    bool continues;
} product;

/* A strip is one vector wide, and has each row of m. Gives the vectors from one to the next. */
static int64_t strip_of(int64_t rows) { return rows + 1; }

static void pack_strips(void *to, strided_matrix m)
{
    PER_ISA(iso_cpu_read_matrix)(to, 1, strip_of(m.rows), &m);
}

ISO_MATH int vectors_for(int height) { return height > FEW_ROWS ? 2 : 4; }

/* A vector past b's last column repeats the tile's first. */
ISO_MATH void multiply_tile(int height, const product *p, int64_t column, bool is_transposed)
{
    const int vectors = vectors_for(height);
    const int64_t pitch = p->pitch;
    const int64_t down = height > FEW_ROWS ? WIDTH : p->down;
    const real *a = p->a;
    const real *b[4];
    real *sums[4];
    vreal run[ROWS][4];
    UNROLL
    for (int64_t v = 0; v < vectors; v++) {
        const int64_t at = column + v * WIDTH < p->columns ? column + v * WIDTH : column;
        b[v] = p->b + at / WIDTH * p->across;
        sums[v] = p->sums + at;
        UNROLL
        for (int i = 0; i < height; i++)
            run[i][v] = p->continues ? load(sums[v] + i * pitch) : v_real(0);
    }
    for (int64_t k = 0, depth = p->depth; k < depth; k++) {
        vreal row[4];
        UNROLL
        for (int v = 0; v < vectors; v++) {
            if (height <= FEW_ROWS && v * sizeof(vreal) % 64 == 0)
                prefetch(b[v] + k * down, ROWS_AHEAD * down, 1);
            row[v] = load(b[v] + k * down);
        }
        UNROLL
        for (int64_t i = 0; i < height; i++) {
            const vreal x = v_real(a[is_transposed ? k * PITCH + i : i * PITCH + k]);
            UNROLL
            for (int v = 0; v < vectors; v++)
                run[i][v] = v_fma(x, row[v], run[i][v]);
        }
    }
    UNROLL
    for (int v = 0; v < vectors; v++) {
        UNROLL
        for (int i = 0; i < height; i++)
            store(sums[v] + i * pitch, run[i][v]);
    }
}

/* Takes as many rows as make whole tiles of this height. */
ISO_MATH void multiply_tiles(int height, product *p, bool is_transposed)
{
    for (; p->rows >= height; p->rows -= height) {
        for (int64_t j = 0; j < p->columns; j += (int64_t)vectors_for(height) * WIDTH)
            multiply_tile(height, p, j, is_transposed);
        p->sums += height * p->pitch;
        p->a += is_transposed ? height : height * PITCH;
    }
}

/* Unless there are fewer than ROWS rows, b is in strips. */
static __attribute__((noinline)) void multiply(product *p)
{
    multiply_tiles(ROWS, p, false);
    UNROLL
    for (int height = FEW_ROWS; height > 0; height--)
        multiply_tiles(height, p, false);
}

static __attribute__((noinline)) void multiply_transposed(product *p)
{
    multiply_tiles(ROWS, p, true);
    multiply_tiles(FEW_ROWS, p, true);
    multiply_tiles(1, p, true);
}

/* ---- Scores ---- */

/* For each row of the first factor. */
static size_t left_bytes(const iso_attention_plan *plan, int width)
{
    return uses_tensor_cores(plan) ? (size_t)ceil_div(width, STEP) * sizeof(tensor_core_row)
                                   : PITCH * sizeof(real);
}

/* For `count` rows of the second factor, of either kind of product. */
static size_t right_bytes(const iso_attention_plan *plan, int count, int width)
{
    const int64_t columns = round_up(width, GRAIN);
    return uses_tensor_cores(plan)
               ? (size_t)(count * columns / LANES / STEP) * sizeof(tensor_core_columns)
               : (size_t)round_up(strip_of(count) * strip_of(columns), WIDTH) * sizeof(real);
}

static void pack_left(const iso_attention_plan *plan, void *to, strided_matrix m)
{
    if (uses_tensor_cores(plan))
        PER_ISA(iso_tensor_core_pack_rows)
    (to, plan->q.dtype, m.dtype, m.data, m.down, m.across, m.rows, m.columns);
    else read_matrix(to, PITCH, m);
}

/* For a product with m itself. */
static void pack_right(const iso_attention_plan *plan, void *to, strided_matrix m)
{
    if (uses_tensor_cores(plan))
        PER_ISA(iso_tensor_core_pack_columns)
    (to, plan->q.dtype, m.dtype, m.data, m.across, m.down, m.columns, m.rows);
    else pack_strips(to, m);
}

/* scores[i * PITCH + j] = the chain of row i of `left` and column j of `right`, for j in the span.
 */
static void score(const iso_attention_plan *plan, real *scores, const char *left, int rows,
                  const void *right, span keys, int width)
{
    const int columns = keys.to - keys.from;
    if (!uses_tensor_cores(plan)) {
        multiply(&(product){scores + keys.from, PITCH, (const real *)left,
                            (const real *)right + keys.from * strip_of(width), WIDTH,
                            WIDTH * strip_of(width), rows, columns, width, false});
        return;
    }
    const int64_t steps = ceil_div(width, STEP);
    for (int64_t i = 0; i < rows; i++)
        clear(scores + i * PITCH + keys.from, round_up(columns, GRAIN));
    PER_ISA(iso_tensor_core_multiply)
    ((float *)(scores + keys.from), PITCH, plan->q.dtype, (const tensor_core_row *)left, rows,
     (const tensor_core_columns *)right + keys.from / LANES * steps, columns, steps);
}

/* Whether m is better read where it lies, for products with so many rows in all. */
static bool needs_no_packing(const iso_attention_plan *plan, strided_matrix m, int rows)
{
    return !uses_tensor_cores(plan) && rows < ROWS && m.dtype == WORK_DTYPE && m.across == 1 &&
           m.columns % WIDTH == 0 && m.rows >= WIDTH;
}

/* The scores for all the rows of `keys`, which needs no packing. Squares of it are transposed in
 * registers. Two vectors of keys take turns, and the last may overlap the one before it. */
static void score_unpacked(real *scores, const real *left, int rows, strided_matrix keys)
{
    const int64_t stride = keys.down * (int64_t)sizeof(real);
    for (int64_t first = 0; first < keys.rows; first += COLUMNS) {
        const int64_t firsts[] = {min_i64(first, keys.rows - WIDTH),
                                  min_i64(first + WIDTH, keys.rows - WIDTH)};
        vreal chains[2][ROWS];
        for (int64_t turn = 0; turn < keys.columns / WIDTH * 2; turn++) {
            const int64_t k = turn / 2 * WIDTH;
            const real *from = (const real *)keys.data + firsts[turn % 2] * keys.down + k;
            vf32 square[LANES];
            load_square(square, WORK_DTYPE, (const char *)from, stride, WIDTH, sizeof(vf32),
                        COLUMNS * stride);
            for (int64_t i = 0; i < rows; i++) {
                vreal chain = k ? chains[turn % 2][i] : v_real(0);
                UNROLL
                for (int j = 0; j < WIDTH; j++)
                    chain = v_fma(v_real(left[i * PITCH + k + j]), (vreal)square[j], chain);
                chains[turn % 2][i] = chain;
            }
        }
        for (int64_t i = 0; i < rows; i++) {
            store(scores + i * PITCH + firsts[0], chains[0][i]);
            store(scores + i * PITCH + firsts[1], chains[1][i]);
        }
    }
}

/* ---- Weighted sums ---- */

/* The rows that a weighted sum adds up. */
typedef struct terms {
    strided_matrix rows;
    void *packed; /* NULL if they are read where they lie */
    bool checked, finite;
} terms;

/* In the tensor-core order, each run of GRAIN rows is packed on its own. */
static tensor_core_columns *run_of(const terms *t, int row)
{
    return (tensor_core_columns *)t->packed + row / STEP * ceil_div(t->rows.columns, LANES);
}

static terms pack_terms(const iso_attention_plan *plan, void *to, strided_matrix m)
{
    const terms t = {m, to, false, false};
    const int run = uses_tensor_cores(plan) ? GRAIN : BLOCK;
    for (int k = 0; k < m.rows; k += run)
        pack_right(plan, run_of(&t, k), rows_of(m, k, min_i64(run, m.rows - k)));
    return t;
}

/* Weight (i, k) is data[i * PITCH + k], or data[k * PITCH + i] if they are transposed. */
typedef struct weights {
    const real *data;
    const real *bias; /* laid out alike, with -inf for each hidden pair; NULL if there is none */
    bool transposed;
    int rows;
    span depth;
} weights;

/* What a worker needs for its weighted sums. */
typedef struct spare_room {
    tensor_core_row *weights; /* of a run of GRAIN terms */
    real *rows;
    void *packed;
} spare_room;

static void add_all_terms(const iso_attention_plan *plan, const spare_room *spare, real *sums,
                          int64_t pitch, weights w, const terms *t)
{
    const int64_t down = w.transposed ? 1 : PITCH;
    const int64_t along = w.transposed ? PITCH : 1;
    if (!uses_tensor_cores(plan)) {
        const real *b = t->packed ? t->packed : t->rows.data;
        const int64_t b_down = t->packed ? WIDTH : t->rows.down;
        const int64_t b_across = t->packed ? WIDTH * strip_of(t->rows.rows) : WIDTH;
        (w.transposed ? multiply_transposed : multiply)(
            &(product){sums, pitch, w.data + w.depth.from * along, b + w.depth.from * b_down,
                       b_down, b_across, w.rows, t->rows.columns, w.depth.to - w.depth.from, true});
        return;
    }
    for (int k = w.depth.from; k < w.depth.to; k += GRAIN) {
        const int64_t depth = min_i64(GRAIN, w.depth.to - k);
        pack_left(plan, spare->weights,
                  (strided_matrix){w.data + k * along, ISO_F32, down, along, w.rows, depth});
        PER_ISA(iso_tensor_core_multiply)
        ((float *)sums, pitch, plan->q.dtype, spare->weights, w.rows, run_of(t, k), t->rows.columns,
         ceil_div(depth, STEP));
    }
}

/* Continues the chains in `sums`. A hidden pair has a weight of 0, which leaves its term out only
 * if that is finite. If one is not, each row of sums gets its own copy of the terms that it sees.
 */
static void add_terms(const iso_attention_plan *plan, const spare_room *spare, real *sums,
                      int64_t pitch, weights w, terms *t)
{
    if (w.bias && !t->checked) {
        t->finite = is_finite(t->rows);
        t->checked = true;
    }
    if (!w.bias || t->finite) {
        add_all_terms(plan, spare, sums, pitch, w, t);
        return;
    }
    const int64_t down = w.transposed ? 1 : PITCH;
    const int64_t along = w.transposed ? PITCH : 1;
    const strided_matrix copy = {spare->rows, WORK_DTYPE,   padded((int)t->rows.columns),
                                 1,           t->rows.rows, t->rows.columns};
    bool shown[BLOCK] = {0};
    terms seen = {0};
    for (int64_t i = 0; i < w.rows; i++) {
        bool same = i > 0;
        for (int k = 0; k < copy.rows; k++) {
            const bool shows = k >= w.depth.from && k < w.depth.to &&
                               w.bias[i * down + k * along] != -(real)__builtin_inf();
            if (i && shows == shown[k])
                continue;
            same = false;
            shown[k] = shows;
            if (shows)
                read_matrix(spare->rows + k * copy.down, 0, rows_of(t->rows, k, 1));
            else
                clear(spare->rows + k * copy.down, copy.down);
        }
        if (!same)
            seen = pack_terms(plan, spare->packed, copy);
        add_all_terms(plan, spare, sums + i * pitch, pitch,
                      (weights){w.data + i * down, NULL, w.transposed, 1, w.depth}, &seen);
    }
}
