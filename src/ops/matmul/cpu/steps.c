/* A panel in the tensor-core order. Many steps of a's rows are packed at once. b is packed a few
 * steps at a time, in pieces that are long in the direction of its memory. */
#include "cpu/kernels/tensor_core.h"
#include "ops/matmul/cpu/work.h"
#include "runtime/sizes.h"

#include <stdlib.h>

enum { STEP = TENSOR_CORE_STEP, SIZE = sizeof(uint16_t) };

void PER_ISA(iso_cpu_matmul_steps)(const matmul_panel *p)
{
    const iso_matmul_side *a = &p->work->plan.a;
    const iso_matmul_side *b = &p->work->plan.b;
    const iso_dtype dtype = p->work->plan.dtype;
    const bool deep = llabs(b->k_stride) < llabs(b->stride) || p->columns <= LANES;
    const int64_t width = deep ? LANES : p->columns;
    /* With few rows, the piece should stay in the first-level cache. */
    const int64_t steps = deep || p->rows > 4 ? MATMUL_B_STEPS : 1;
    const int64_t piece = steps * STEP;
    const int64_t span = MATMUL_A_STEPS / (p->rows * steps) * piece;
    tensor_core_columns *columns = p->room;
    tensor_core_row *rows = (tensor_core_row *)(columns + ceil_div(width, LANES) * steps);
    float *sums = p->sums;
    memset(sums, 0, (size_t)(p->rows * p->pitch) * sizeof *sums);

    for (int64_t first = 0; first < p->depth; first += span) {
        const int64_t end = min_i64(first + span, p->depth);
        for (int64_t j = 0; j < p->columns; j += width) {
            const int64_t count = min_i64(width, p->columns - j);
            for (int64_t k = first; k < end; k += piece) {
                const int64_t depth = min_i64(piece, end - k);
                tensor_core_row *packed = rows + (k - first) / STEP * p->rows;
                if (j == 0)
                    PER_ISA(iso_tensor_core_pack_rows)
                (packed, dtype, dtype, p->a + k * a->k_stride * SIZE, a->stride, a->k_stride,
                 p->rows, depth);
                PER_ISA(iso_tensor_core_pack_columns)
                (columns, dtype, dtype, p->b + (j * b->stride + k * b->k_stride) * SIZE, b->stride,
                 b->k_stride, count, depth);
                PER_ISA(iso_tensor_core_multiply)
                (sums + j, p->pitch, dtype, packed, p->rows, columns, count, ceil_div(depth, STEP));
            }
        }
    }
}
