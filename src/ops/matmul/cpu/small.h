/* Panels in the fma order whose matrices are too small to fill a vector. Each lane then has a
 * product of its own: another matrix of the batch, or another run of the same one. */
#pragma once

#include "ops/matmul/cpu/sums.h"

/* The rows of a, or the columns of b, in every lane. */
typedef struct lane_side {
    const char *data;
    int64_t size, stride, k_stride, lane_stride;
} lane_side;

/* Value k of line i is data[i * pitch + k * k_pitch]. */
typedef struct lane_values {
    const vreal *data;
    int64_t pitch, k_pitch;
} lane_values;

static lane_values pack_lanes(vreal *to, iso_dtype dtype, const lane_side *side, int64_t lanes,
                              int64_t k, int64_t depth)
{
    const int64_t size = dtype_bytes(dtype);
    const char *from = side->data + k * side->k_stride * size;
    /* Lines that follow each other, or that alternate, are read as one. */
    const bool alternate = depth == 1 || side->k_stride == side->size * side->stride;
    const bool whole = alternate || side->stride == depth * side->k_stride;
    for (int64_t i = 0; i < (whole ? 1 : side->size); i++) {
        const strided_matrix x = {from + i * side->stride * size,
                                  dtype,
                                  alternate ? side->stride : side->k_stride,
                                  side->lane_stride,
                                  whole ? side->size * depth : depth,
                                  lanes};
        PER_ISA(iso_cpu_read_matrix)((vf32 *)to + i * depth, 1, 0, &x);
    }
    return alternate ? (lane_values){to, 1, side->size} : (lane_values){to, depth, 1};
}

/* Starts a run of dot products whose factors are sums already, and have no gaps. It takes as many
 * whole squares as `count` holds, without packing them, and gives their length. */
static int64_t start_dots(vreal *run, const lane_side sides[2], int64_t lanes, int64_t first,
                          int64_t count)
{
    const int64_t size = sizeof(real);
    vreal sum = v_real(0);
    for (int64_t k = first; k + WIDTH <= first + count; k += WIDTH) {
        vf32 squares[2][LANES];
        UNROLL
        for (int i = 0; i < 2; i++) {
            const int64_t stride = sides[i].lane_stride * size;
            /* Lines that lie close are asked for in the order of memory, which is quicker. */
            const bool close = stride <= MATMUL_RUN * size;
            const char *from = sides[i].data + k * size;
            const int64_t ahead =
                close ? WIDTH * stride + (k - first) * (WIDTH - 1) * size : SQUARE_AHEAD;
            UNROLL
            for (int line = 0; line < WIDTH; line++)
                __builtin_prefetch(
                    address_ahead(from, ahead + line * (close ? (int64_t)sizeof(vf32) : stride)));
            load_square(squares[i], REAL_DTYPE, from, stride, lanes, sizeof(vf32), 0);
        }
        UNROLL
        for (int i = 0; i < WIDTH; i++)
            sum = v_fma((vreal)squares[0][i], (vreal)squares[1][i], sum);
    }
    *run = sum;
    return count - count % WIDTH;
}

/* One run, from `first` on, for each element of the matrices. */
static void multiply_lanes(vreal *runs, const matmul_panel *p, const lane_side sides[2],
                           int64_t lanes, int64_t first, int64_t count)
{
    const iso_dtype dtype = p->work->plan.dtype;
    const int64_t m = sides[0].size;
    const int64_t n = sides[1].size;
    const bool dots =
        dtype == REAL_DTYPE && m * n == 1 && sides[0].k_stride == 1 && sides[1].k_stride == 1;
    for (int64_t k = dots ? start_dots(runs, sides, lanes, first, count) : 0; k < count;
         k += MATMUL_SMALL_DEPTH) {
        const int64_t depth = min_i64(MATMUL_SMALL_DEPTH, count - k);
        const lane_values a = pack_lanes(p->room, dtype, &sides[0], lanes, first + k, depth);
        const lane_values b =
            pack_lanes((vreal *)p->room + m * depth, dtype, &sides[1], lanes, first + k, depth);
        for (int64_t i = 0; i < m; i++) {
            for (int64_t j = 0; j < n; j++) {
                vreal run = k ? runs[i * n + j] : v_real(0);
                for (int64_t at = 0; at < depth; at++)
                    run = v_fma(a.data[i * a.pitch + at * a.k_pitch],
                                b.data[j * b.pitch + at * b.k_pitch], run);
                runs[i * n + j] = run;
            }
        }
    }
}

/* For work that is `small`. */
static void multiply_matrices_in_lanes(const matmul_panel *p)
{
    const iso_matmul_plan *plan = &p->work->plan;
    const int64_t *strides = p->work->axis.strides;
    const int64_t size = dtype_bytes(plan->dtype);
    vreal runs[MATMUL_SMALL_ELEMENTS];
    for (int64_t j = 0; j < p->columns; j += WIDTH) {
        const lane_side sides[] = {{p->a + j * strides[BATCH_A] * size, plan->a.size,
                                    plan->a.stride, plan->a.k_stride, strides[BATCH_A]},
                                   {p->b + j * strides[BATCH_B] * size, plan->b.size,
                                    plan->b.stride, plan->b.k_stride, strides[BATCH_B]}};
        for (int64_t k = 0; k < p->depth; k += MATMUL_RUN) {
            multiply_lanes(runs, p, sides, min_i64(WIDTH, p->columns - j), k,
                           min_i64(MATMUL_RUN, p->depth - k));
            for (int64_t i = 0; i < p->rows; i++)
                add_run((real *)p->sums + i * p->pitch + j, runs[i], WIDTH, k == 0);
        }
    }
}

static void multiply_runs_in_lanes(const matmul_panel *p)
{
    const iso_matmul_side *a = &p->work->plan.a;
    const iso_matmul_side *b = &p->work->plan.b;
    const lane_side sides[] = {
        {p->a, p->rows, a->stride, a->k_stride, MATMUL_RUN * a->k_stride},
        {p->b, p->columns, b->stride, b->k_stride, MATMUL_RUN * b->k_stride}};
    vreal runs[MATMUL_SMALL_ELEMENTS];
    for (int64_t k = 0, lanes = 0; k < p->depth; k += lanes * MATMUL_RUN) {
        lanes = max_i64(1, min_i64(WIDTH, (p->depth - k) / MATMUL_RUN));
        multiply_lanes(runs, p, sides, lanes, k, min_i64(MATMUL_RUN, p->depth - k));
        for (int64_t i = 0; i < p->rows; i++) {
            for (int64_t j = 0; j < p->columns; j++) {
                real *to = (real *)p->sums + i * p->pitch + j;
                const vreal *run = &runs[i * p->columns + j];
                real sum = k ? *to + (*run)[0] : (*run)[0];
                for (int64_t lane = 1; lane < lanes; lane++)
                    sum += (*run)[lane];
                add_run(to, v_real(sum), 1, true);
            }
        }
    }
}
