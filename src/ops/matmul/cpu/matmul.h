/* c = a b in the order of docs/matmul.md, for one type of sums. The includer defines REAL_BITS (see
 * math/real.h) and MATMUL_ENTRY, the function's name.
 *
 * A worker packs one run of a block of b's columns, which stays in its second-level cache. It then
 * takes a few rows of a at a time, which stay in the first, across them. A tile's run is summed in
 * registers, and added to the panel's sums in memory. */
#include "cpu/cursor.h"
#include "cpu/kernels/kernel.h"
#include "cpu/kernels/halves.h"
#include "cpu/kernels/prefetch.h"
#include "ops/matmul/cpu/work.h"
#include "runtime/dtype.h"
#include "math/real.h"

#include <stdatomic.h>
#include <stdlib.h>

enum {
    WIDTH = sizeof(vreal) / sizeof(real),
    VECTORS = 2,
    COLUMNS = VECTORS * WIDTH,
    ROWS = REGISTERS == 32 ? 12 : 6,
    A_PITCH = MATMUL_RUN + 64 / sizeof(real), /* so that rows differ in their cache sets */
    MOST_COLUMNS = MATMUL_BLOCK_BYTES / sizeof(real)
};

/* Up to MOST_COLUMNS or MATMUL_RUN elements as sums, in `buffer` unless they are already. */
ISO_MATH const real *read_line(real *buffer, iso_dtype dtype, const char *from, int64_t stride,
                               int64_t count)
{
    uint16_t halves[MOST_COLUMNS + MATMUL_RUN];
    const bool half = dtype_bytes(dtype) == 2;
    if (stride != 1) {
        copy_elements(half ? (void *)halves : buffer, 1, from, stride, count,
                      half ? 2 : (int64_t)sizeof(real));
        from = half ? (char *)halves : (char *)buffer;
    }
    if (!half)
        return (const real *)from;
    convert_halves((char *)buffer, from, dtype, true, count);
    return buffer;
}

/* Into strips of COLUMNS by `depth`, filled up with zeros. */
static void pack_b(real *to, const iso_matmul_plan *plan, const char *from, int64_t columns,
                   int64_t depth)
{
    const iso_matmul_side *b = &plan->b;
    const int64_t size = dtype_bytes(plan->dtype);
    const int64_t whole = columns / COLUMNS * COLUMNS;
    real buffer[MOST_COLUMNS + MATMUL_RUN];
    if (whole < columns)
        memset(to + whole * depth, 0, (size_t)depth * COLUMNS * sizeof *to);
    if (llabs(b->k_stride) < llabs(b->stride)) {
        for (int64_t j = 0; j < columns; j++, from += b->stride * size) {
            prefetch_bytes(from, 2 * b->stride * size, MATMUL_RUN * sizeof(real));
            copy_each((char *)(to + j / COLUMNS * COLUMNS * depth + j % COLUMNS), COLUMNS,
                      (const char *)read_line(buffer, plan->dtype, from, b->k_stride, depth), 1,
                      depth, sizeof *to);
        }
        return;
    }
    for (int64_t k = 0; k < depth; k++, from += b->k_stride * size, to += COLUMNS) {
        const real *line = read_line(buffer, plan->dtype, from, b->stride, columns);
        for (int64_t j = 0; j < whole; j += COLUMNS) {
            prefetch_bytes(from, (4 * b->k_stride + j) * size, COLUMNS * sizeof *to);
            memcpy(to + j * depth, line + j, COLUMNS * sizeof *to);
        }
        if (whole < columns)
            memcpy(to + whole * depth, line + whole, (size_t)(columns - whole) * sizeof *to);
    }
}

static void pack_a(real to[ROWS][A_PITCH], const iso_matmul_plan *plan, const char *from,
                   int64_t rows, int64_t depth)
{
    const iso_matmul_side *a = &plan->a;
    const int64_t size = dtype_bytes(plan->dtype);
    for (int64_t i = rows; i < ROWS; i++)
        memset(to[i], 0, (size_t)depth * sizeof(real));
    if (rows > 1 && llabs(a->stride) < llabs(a->k_stride)) {
        real buffer[ROWS];
        for (int64_t k = 0; k < depth; k++, from += a->k_stride * size) {
            prefetch_bytes(from, 2 * a->stride * size * ROWS, 64);
            copy_each((char *)&to[0][k], A_PITCH,
                      (const char *)read_line(buffer, plan->dtype, from, a->stride, rows), 1, rows,
                      sizeof(real));
        }
        return;
    }
    for (int64_t i = 0; i < rows; i++, from += a->stride * size) {
        const real *line = read_line(to[i], plan->dtype, from, a->k_stride, depth);
        if (line != to[i])
            memcpy(to[i], line, (size_t)depth * sizeof(real));
    }
}

/* Where a panel's sums lie. */
typedef struct sums {
    real *data;
    int64_t pitch, rows, columns;
} sums;

ISO_MATH void add_vector(real *to, vreal run, int64_t count, bool first)
{
    const int words = (int)(min_i64(count, WIDTH) * (int64_t)sizeof(real) / 4);
    if (words <= 0)
        return;
    if (!first)
        run += (vreal)v_load_part((float *)to, words);
    v_store_part((float *)to, (vf32)v_canonical(run), words);
}

/* One run of a tile of up to `height` rows. */
ISO_MATH void multiply(int height, sums to, real a[ROWS][A_PITCH], const real *b, int64_t depth,
                       bool first)
{
    vreal run[ROWS][VECTORS];
    UNROLL
    for (int i = 0; i < height; i++) {
        prefetch_bytes(to.data, i * to.pitch * (int64_t)sizeof(real), COLUMNS * sizeof(real) + 1);
        run[i][0] = run[i][1] = v_real(0);
    }
    _Pragma("GCC unroll 4") for (int64_t k = 0; k < depth; k++, b += COLUMNS)
    {
        const vreal left = (vreal)v_load(b);
        const vreal right = (vreal)v_load(b + WIDTH);
        UNROLL
        for (int i = 0; i < height; i++) {
            run[i][0] = v_fma(v_real(a[i][k]), left, run[i][0]);
            run[i][1] = v_fma(v_real(a[i][k]), right, run[i][1]);
        }
    }
    UNROLL
    for (int i = 0; i < height; i++) {
        if (i < to.rows) {
            add_vector(to.data + i * to.pitch, run[i][0], to.columns, first);
            add_vector(to.data + i * to.pitch + WIDTH, run[i][1], to.columns - WIDTH, first);
        }
    }
}

static void add_run(const iso_matmul_plan *plan, sums to, const char *a, const real *b,
                    int64_t depth, bool first)
{
    const int64_t size = dtype_bytes(plan->dtype);
    const int64_t down = plan->a.stride * size;
    _Alignas(64) real rows[ROWS][A_PITCH];
    for (int64_t i = 0; i < to.rows; i += ROWS, a += ROWS * down) {
        pack_a(rows, plan, a, min_i64(ROWS, to.rows - i), depth);
        for (int64_t j = 0; j < to.columns; j += COLUMNS) {
            if (j / COLUMNS < ROWS)
                prefetch_bytes(a, (ROWS + j / COLUMNS) * down, MATMUL_RUN * sizeof(real));
            const sums tile = {to.data + i * to.pitch + j, to.pitch, to.rows - i, to.columns - j};
            if (tile.rows > ROWS / 3)
                multiply(ROWS, tile, rows, b + j * depth, depth, first);
            else
                multiply(ROWS / 3, tile, rows, b + j * depth, depth, first);
        }
    }
}

static void add_block(sums to, const real *from)
{
    for (int64_t i = 0; i < to.rows; i++)
        for (int64_t j = i * to.pitch; j < i * to.pitch + to.columns; j += WIDTH)
            add_vector(to.data + j, (vreal)v_load(from + j), i * to.pitch + to.columns - j, false);
}

static void write_block(const iso_matmul_plan *plan, char *c, sums from)
{
    const int64_t size = dtype_bytes(plan->c_dtype);
    for (int64_t i = 0; i < from.rows; i++) {
        char *line = (char *)(from.data + i * from.pitch);
        if (size == 2)
            convert_halves(line, line, plan->c_dtype, false, from.columns);
        copy_elements(c + i * plan->a.c_stride * size, plan->b.c_stride, line, 1, from.columns,
                      size);
    }
}

static void run_task(const iso_cpu_matmul_work *w, int64_t task, real *packed)
{
    const iso_matmul_plan *plan = w->plan;
    const int64_t size = dtype_bytes(plan->dtype);
    const int64_t row = task / w->across % w->down * w->rows;
    const int64_t column = task % w->across * w->columns;
    const iso_dim at = iso_layout_offsets(&plan->batch, BATCH_OPERANDS, task / w->across / w->down);
    const char *a =
        (const char *)plan->a.data + (at.strides[BATCH_A] + row * plan->a.stride) * size;
    const char *b =
        (const char *)plan->b.data + (at.strides[BATCH_B] + column * plan->b.stride) * size;
    char *c = (char *)plan->c +
              (at.strides[BATCH_C] + row * plan->a.c_stride + column * plan->b.c_stride) *
                  dtype_bytes(plan->c_dtype);
    sums to = {w->levels ? packed + min_i64(plan->k, MATMUL_RUN) * w->columns : (real *)c,
               w->levels ? w->columns : plan->a.c_stride, min_i64(w->rows, plan->a.size - row),
               min_i64(w->columns, plan->b.size - column)};

    /* Kept blocks are a stack, with a total for each set bit of the panels that are done. */
    const int64_t block = w->rows * w->columns;
    const int64_t runs = max_i64(1, ceil_div(plan->k, MATMUL_RUN));
    for (int64_t run = 0; run < runs; run++) {
        const int64_t k = run * MATMUL_RUN;
        const int64_t depth = min_i64(MATMUL_RUN, plan->k - k);
        pack_b(packed, plan, b + k * plan->b.k_stride * size, to.columns, depth);
        add_run(plan, to, a + k * plan->a.k_stride * size, packed, depth,
                run % MATMUL_PANEL_RUNS == 0);
        const bool last = run + 1 == runs;
        if (!last && (run + 1) % MATMUL_PANEL_RUNS)
            continue;
        const uint64_t panel = (uint64_t)run / MATMUL_PANEL_RUNS;
        for (int merges = last ? __builtin_popcountll(panel) : __builtin_ctzll(~panel); merges;
             merges--) {
            to.data -= block;
            add_block(to, to.data + block);
        }
        to.data += last ? 0 : block;
    }
    if (w->levels)
        write_block(plan, c, to);
}

void PER_ISA(MATMUL_ENTRY)(void *context, int64_t worker)
{
    iso_cpu_matmul_work *w = context;
    char *room = w->scratch + (size_t)worker * w->worker_bytes;
    const int64_t tasks = w->down * w->across * w->plan->batch.count;
    for (int64_t task; (task = atomic_fetch_add(&w->claimed, 1)) < tasks;)
        run_task(w, task, (real *)(room + -(uintptr_t)room % 64));
}
