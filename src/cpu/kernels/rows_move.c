#include "cpu/kernels/rows_move.h"

#include "cpu/kernels/convert.h"
#include "math/floats.h"

void PER_ISA(iso_cpu_read_line)(const iso_rows *plan, int k, void *to, int64_t offset,
                                int64_t stride, int64_t count)
{
    const iso_dtype dtype = plan->dtypes[k];
    const int64_t size = dtype_bytes(dtype);
    if (!dtype) {
        const float narrow = k == ROW_FIRST_EXTRA ? 1 : -0.0F;
        const double wide = narrow;
        copy_elements(to, 1, plan->as[k] == ISO_F32 ? (const void *)&narrow : &wide, 0, count,
                      dtype_bytes(plan->as[k]));
        return;
    }
    const char *from = (const char *)plan->rows.data[k] + offset * size;
    if (dtype == plan->as[k]) {
        copy_elements(to, 1, from, stride, count, size);
        return;
    }
    vf32 gathered[2 * ROW_TILE_VECTORS];
    if (stride != 1)
        copy_elements(gathered, 1, from, stride, count, size);
    PER_ISA(iso_cpu_convert)(to, plan->as[k], stride == 1 ? from : (char *)gathered, dtype, count);
}

/* Up to the end of the last vector. */
static void make_nans_canonical(char *values, iso_dtype dtype, int64_t bytes)
{
    for (char *at = values; at < values + bytes; at += sizeof(vf32))
        v_store(at,
                dtype == ISO_F32 ? v_canonical(v_load(at)) : (vf32)v_canonical((vf64)v_load(at)));
}

void PER_ISA(iso_cpu_write_line)(const iso_rows *plan, int k, writer *w, void *from, int64_t offset,
                                 int64_t stride, int64_t count)
{
    const iso_dtype dtype = plan->dtypes[k];
    const int64_t size = dtype_bytes(dtype);
    vf32 converted[2 * ROW_TILE_VECTORS];
    if (dtype != plan->as[k]) {
        PER_ISA(iso_cpu_convert)(converted, dtype, from, plan->as[k], count);
        from = converted;
    } else if (iso_is_float(dtype)) {
        make_nans_canonical(from, dtype, count * size);
    }
    char *to = (char *)plan->rows.data[k] + offset * size;
    const bool streams = w && stride == 1 && (uintptr_t)to % 4 == 0;
    const int64_t streamed = streams ? count * size & -(int64_t)sizeof(vf32) : 0;
    if (streamed && w->at != to) {
        writer_close(w);
        *w = writer_open(to, true);
    }
    for (int64_t at = 0; at < streamed; at += sizeof(vf32)) {
        const vf32 value = v_load((char *)from + at);
        writer_put(w, &value, 1);
    }
    copy_elements(to + streamed, stride, (char *)from + streamed, 1, count - streamed / size, size);
}
