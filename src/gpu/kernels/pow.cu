#include "gpu/kernels/locate.h"
#include "math/pow.h"

/* In shared memory, a column of 32 floats serves a warp's lookups in one access. */
DEVICE pow_tables share_tables()
{
    SHARED float tables[POW_COLUMNS][32];
    const uint32_t column = thread_id() / 32;
    const uint32_t row = thread_id() % 32;
    if (column < POW_COLUMNS)
        tables[column][row] = pow_table[column][row];
    barrier();
    return tables;
}

template <int COUNT> DEVICE void raise(float *values, const iso_exponent &e, pow_tables tables)
{
    switch (e.method) {
#define X(method)                                                                                  \
    case method:                                                                                   \
        pow_f32(method, values, COUNT, &e, tables);                                                \
        break;
        ISO_POW_METHODS(X)
#undef X
    }
}

/* GPU_STRIDED_PIECE elements from `start` on, or as many as there are. */
DEVICE void raise_strided(const iso_pow_plan &plan, int64_t start, pow_tables tables)
{
    enum { COUNT = GPU_STRIDED_PIECE / GPU_THREADS };
    const iso_layout &layout = plan.layout;
    float values[COUNT];
    int64_t y_at[COUNT];
    UNROLL
    for (int64_t i = 0; i < COUNT; i++) {
        const int64_t index = start + i * GPU_THREADS + thread_id();
        const offsets at = locate(layout, index < layout.count ? index : start);
        y_at[i] = at.y;
        values[i] = index < layout.count ? ((const float *)layout.x)[at.x] : 1;
    }
    raise<COUNT>(values, plan.exponent, tables);
    UNROLL
    for (int64_t i = 0; i < COUNT; i++)
        if (start + i * GPU_THREADS + thread_id() < layout.count)
            ((float *)layout.y)[y_at[i]] = values[i];
}

KERNEL(pow_strided, gpu_pow_args, 1)
{
    const pow_tables tables = share_tables();
    for (int64_t start = (int64_t)block_id() * GPU_STRIDED_PIECE; start < args.plan.layout.count;
         start += (int64_t)args.blocks * GPU_STRIDED_PIECE)
        raise_strided(args.plan, start, tables);
}

/* For x and y without gaps. Each block takes one piece. */
KERNEL(pow_dense, gpu_pow_args, 4)
{
    enum { COUNT = GPU_POW_PIECE / GPU_THREADS };
    const iso_layout &layout = args.plan.layout;
    const int64_t start = (int64_t)block_id() * GPU_POW_PIECE;
    const uint32_t count = layout.count - start < GPU_POW_PIECE ? (uint32_t)(layout.count - start)
                                                                : (uint32_t)GPU_POW_PIECE;
    const bool quads =
        count == GPU_POW_PIECE && ((uintptr_t)layout.x | (uintptr_t)layout.y) % sizeof(quad) == 0;
    const int64_t first = start + (int64_t)thread_id() * (quads ? 4 : 1);
    const float *x = (const float *)layout.x + first;
    float *y = (float *)layout.y + first;
    float values[COUNT];
    if (quads) {
        UNROLL
        for (int64_t i = 0; i < COUNT; i += 4) {
            const quad q = load_quad(x + i * GPU_THREADS);
            __builtin_memcpy(values + i, &q, sizeof q);
        }
    } else {
        UNROLL
        for (uint32_t i = 0, at = 0; i < COUNT; i++, at += GPU_THREADS)
            values[i] = at + thread_id() < count ? x[at] : 1;
    }
    raise<COUNT>(values, args.plan.exponent, share_tables());
    if (quads) {
        UNROLL
        for (int64_t i = 0; i < COUNT; i += 4)
            store_quad(y + i * GPU_THREADS,
                       {{values[i], values[i + 1], values[i + 2], values[i + 3]}});
    } else {
        UNROLL
        for (uint32_t i = 0, at = 0; i < COUNT; i++, at += GPU_THREADS)
            if (at + thread_id() < count)
                y[at] = values[i];
    }
}
