/* c = a b in the orders of docs/matmul.md, for one type of sums. The includer defines REAL_BITS
 * (see math/real.h) and MATMUL_ENTRY, the function's name.
 *
 * A task gives each panel of its block to the kernel that suits its shape, adds the panels and the
 * parts pairwise, and writes the block to c. */
#include "cpu/elements.h"
#include "cpu/kernels/halves.h"
#include "ops/matmul/cpu/few_rows.h"
#include "ops/matmul/cpu/small.h"
#include "ops/matmul/cpu/tiles.h"

#include <stdatomic.h>

static void multiply_panel(const matmul_panel *p)
{
    const iso_matmul_plan *plan = &p->work->plan;
    if (p->depth == 0) {
        for (int64_t i = 0; i < p->rows; i++)
            memset((real *)p->sums + i * p->pitch, 0, (size_t)p->columns * sizeof(real));
    } else if (plan->order == ISO_ORDER_TENSOR_CORE) {
        PER_ISA(iso_cpu_matmul_steps)(p);
    } else if (p->work->small) {
        multiply_matrices_in_lanes(p);
    } else if (p->rows + p->columns <= WIDTH / 2 + 1 && p->depth / MATMUL_RUN >= WIDTH / 2) {
        multiply_runs_in_lanes(p);
    } else if (iso_matmul_has_few_rows(plan, p->rows)) {
        multiply_few_rows(p);
    } else {
        multiply_tiles(p);
    }
}

/* Both have whole vectors. */
static void add_sums(real *to, const real *from, int64_t count)
{
    for (int64_t i = 0; i < count; i += WIDTH)
        add_run(to + i, (vreal)v_load(from + i), WIDTH, false);
}

/* Where a row of a block starts in c and in the bias. */
ISO_MATH iso_dim row_offsets(const iso_cpu_matmul_work *w, iso_dim at, int64_t row)
{
    const iso_matmul_plan *plan = &w->plan;
    const int64_t i = w->small ? row / plan->b.size : row;
    const int64_t j = w->small ? row % plan->b.size : 0;
    at.strides[BATCH_C] += i * plan->a.c_stride + j * plan->b.c_stride;
    at.strides[BATCH_BIAS] += i * plan->a.bias_stride + j * plan->b.bias_stride;
    return at;
}

static void write_block(const matmul_panel *p, iso_dim at)
{
    const iso_cpu_matmul_work *w = p->work;
    const iso_matmul_plan *plan = &w->plan;
    const int64_t size = dtype_bytes(plan->c_dtype);
    const char *last = NULL;
    for (int64_t i = 0; plan->bias && i < p->rows; i++) {
        const char *bias = (const char *)plan->bias + row_offsets(w, at, i).strides[BATCH_BIAS] *
                                                          dtype_bytes(plan->bias_dtype);
        const strided_matrix x = {bias, plan->bias_dtype, 0, w->axis.strides[BATCH_BIAS],
                                  1,    p->columns};
        if (bias != last)
            PER_ISA(iso_cpu_read_matrix)(p->room, 0, 1, &x);
        last = bias;
        add_sums((real *)p->sums + i * p->pitch, p->room, p->pitch);
    }
    if (size == 2)
        convert_halves(p->sums, p->sums, plan->c_dtype, false,
                       round_up(p->rows * p->pitch, (int64_t)2 * LANES));
    for (int64_t i = 0; i < p->rows; i++)
        copy_elements((char *)plan->c + row_offsets(w, at, i).strides[BATCH_C] * size,
                      w->axis.strides[BATCH_C], (char *)p->sums + i * p->pitch * size, 1,
                      p->columns, size);
}

/* A matrix of the batch, or a group's stretch of one. */
typedef struct matrix {
    int64_t index, first_block;
    int64_t row, rows, k, depth;
} matrix;

/* Of one part after another. */
ISO_MATH void multiply_piece(matmul_panel p, const matrix *x, int64_t part, int64_t panel)
{
    const iso_matmul_plan *plan = &p.work->plan;
    const int64_t length = x->depth >> __builtin_ctzll((uint64_t)plan->parts);
    const int64_t k = x->k + part * length + panel * MATMUL_PANEL;
    p.depth = min_i64(MATMUL_PANEL, length - panel * MATMUL_PANEL);
    if (p.depth) {
        p.a += k * plan->a.k_stride * dtype_bytes(plan->dtype);
        p.b += k * plan->b.k_stride * dtype_bytes(plan->dtype);
    }
    multiply_panel(&p);
}

/* The blocks of sums are a stack. It has a total for each set bit of the parts that are done, and
 * then one for each set bit of this part's panels that are done. */
static void sum_pieces(matmul_panel *p, const matrix *x, const real *shared)
{
    const iso_cpu_matmul_work *w = p->work;
    const int64_t count = p->rows * p->pitch;
    const int64_t parts = x->depth ? w->plan.parts : 1;
    const int64_t panels =
        x->depth == w->plan.k ? w->panels : max_i64(1, ceil_div(x->depth, MATMUL_PANEL));
    real *top = p->sums;
    for (int64_t part = 0; part < parts; part++) {
        for (int64_t panel = 0; panel < panels; panel++) {
            p->sums = top;
            if (shared)
                memcpy(top, shared + (part * panels + panel) * w->rows * w->columns,
                       (size_t)count * sizeof *top);
            else
                multiply_piece(*p, x, part, panel);
            int merges = panel + 1 < panels ? __builtin_ctzll(~(uint64_t)panel)
                                            : __builtin_popcountll((uint64_t)panel) +
                                                  __builtin_ctzll(~(uint64_t)part);
            for (; merges; merges--, top -= count)
                add_sums(top - count, top, count);
            p->sums = top;
            top += w->levels ? count : 0;
        }
    }
}

static void run_task(const iso_cpu_matmul_work *w, const matrix *x, int64_t block, int64_t piece,
                     void *scratch)
{
    const iso_matmul_plan *plan = &w->plan;
    const int64_t size = dtype_bytes(plan->dtype);
    const int64_t row = (block - x->first_block) / w->across * w->rows;
    const int64_t column = (block - x->first_block) % w->across * w->columns;
    iso_dim at = iso_layout_offsets(&plan->batch, BATCH_OPERANDS, x->index);
    for (int operand = 0; operand < BATCH_OPERANDS; operand++)
        at.strides[operand] += column * w->axis.strides[operand];
    at.strides[BATCH_A] += (x->row + row) * plan->a.stride;
    at.strides[BATCH_C] += (x->row + row) * plan->a.c_stride;
    at.strides[BATCH_BIAS] += (x->row + row) * plan->a.bias_stride;

    const int64_t columns = min_i64(w->columns, w->axis.size - column);
    matmul_panel p = {w,
                      (const char *)plan->a.data + at.strides[BATCH_A] * size,
                      (const char *)plan->b.data + at.strides[BATCH_B] * size,
                      min_i64(w->rows, x->rows - row),
                      columns,
                      0,
                      w->levels ? (real *)((char *)scratch + w->room_bytes)
                                : (real *)plan->c + at.strides[BATCH_C],
                      w->levels ? round_up(columns, WIDTH) : plan->a.c_stride,
                      scratch};
    real *shared = w->shared_bytes ? (real *)w->shared + (block * plan->parts * w->panels + piece) *
                                                             w->rows * w->columns
                                   : NULL;
    if (w->first_round) {
        p.sums = shared;
        multiply_piece(p, x, piece / w->panels, piece % w->panels);
        return;
    }
    sum_pieces(&p, x, shared);
    if (w->levels)
        write_block(&p, at);
}

/* Moves on to the matrix that has this block, if there is one. A group's place depends on all those
 * before it. The rows after the last group are one more matrix, with no products. */
static bool find_matrix(const iso_cpu_matmul_work *w, matrix *x, int64_t *group, int64_t block)
{
    const iso_matmul_plan *plan = &w->plan;
    if (!plan->groups.cut) {
        x->index = block / (w->down * w->across);
        x->first_block = x->index * w->down * w->across;
        return x->index < plan->batch.count;
    }
    const bool cuts_k = plan->groups.cut == MATMUL_CUTS_K;
    for (;;) {
        const int64_t end = x->first_block + ceil_div(x->rows, w->rows) * w->across;
        if (block < end)
            return true;
        if (*group == plan->batch.count + !cuts_k)
            return false;
        const int64_t start = cuts_k ? x->k + x->depth : x->row + x->rows;
        const bool rest = *group == plan->batch.count;
        const int64_t count =
            (rest ? plan->a.size : iso_matmul_group_end(plan, *group, start)) - start;
        *x = cuts_k ? (matrix){*group, end, 0, plan->a.size, start, count}
                    : (matrix){rest ? 0 : *group, end, start, count, 0, rest ? 0 : plan->k};
        ++*group;
    }
}

/* Gives a worker that has not started: if it can, the one that this thread was in the last call.
 * Then the same factor's pieces may still be in this core's cache. */
static int64_t usual_worker(iso_cpu_matmul_work *w, int64_t worker)
{
    static _Atomic uint64_t threads;
    static _Thread_local uint64_t number;
    if (w->workers == 1 || w->workers > 64)
        return worker;
    if (!number)
        number = ++threads;
    for (uint64_t seen = 0;;) {
        worker = (int64_t)(number % (uint64_t)w->workers);
        if (seen >> worker & 1)
            worker = __builtin_ctzll(~seen);
        seen = atomic_fetch_or(&w->started, UINT64_C(1) << worker);
        if (!(seen >> worker & 1))
            return worker;
    }
}

void PER_ISA(MATMUL_ENTRY)(void *context, int64_t worker)
{
    iso_cpu_matmul_work *w = context;
    const iso_matmul_plan *plan = &w->plan;
    const int64_t pieces = w->first_round ? plan->parts * w->panels : 1;
    matrix x = {0};
    if (!plan->groups.cut)
        x = (matrix){.rows = w->small ? w->rows : plan->a.size, .depth = plan->k};
    worker = usual_worker(w, worker);
    for (int64_t group = 0, first = worker * w->grain;;) {
        for (int64_t task = first; task < first + w->grain; task++) {
            const int64_t block = pieces > 1 ? task / pieces : task;
            if (!find_matrix(w, &x, &group, block))
                return;
            run_task(w, &x, block, task - block * pieces,
                     w->scratch + (size_t)worker * w->worker_bytes);
        }
        if (!plan->groups.cut && w->workers * w->grain >= w->tasks)
            return;
        first = (w->workers + atomic_fetch_add(&w->claimed, 1)) * w->grain;
    }
}
