/* Values wait in shared memory, so that many loads are in flight and the formulas need not be
 * unrolled over them. */
#include "gpu/kernels/map.h"
#include "ops/pow/formula.h"
#include "ops/pow/gpu/arguments.h"

/* In shared memory, a column of 32 words serves a warp's lookups in one access. The caller needs
 * fetch_wait and a barrier. */
template <iso_dtype DTYPE> DEVICE pow_tables share_tables()
{
    if constexpr (DTYPE == ISO_F16 || DTYPE == ISO_BF16) {
        return nullptr;
    } else {
        constexpr uint32_t WORDS =
            (DTYPE == ISO_F32 ? sizeof pow_table_f32 : sizeof pow_table_f64) / 4;
        SHARED __attribute__((aligned(16))) uint32_t tables[WORDS / 32][32];
        const auto *from = (const bytes16 *)(DTYPE == ISO_F32 ? pow_table_f32 : pow_table_f64);
        if (thread_id() < WORDS / 4)
            fetch<sizeof(bytes16)>((bytes16 *)tables + thread_id(), from + thread_id());
        return tables;
    }
}

template <iso_dtype DTYPE>
DEVICE bytes16 raised(bytes16 x, const iso_exponent &e, pow_tables tables)
{
    if constexpr (DTYPE == ISO_F64) {
        auto values = same_bits<pack<double, 2>>(x);
        pow_values_f64(values.v, 2, false, &e.f64, tables);
        return same_bits<bytes16>(values);
    } else {
        auto words = same_bits<pack<float, 4>>(x);
        pow_words(DTYPE, words.v, &e.f32, tables);
        return same_bits<bytes16>(words);
    }
}

template <iso_dtype DTYPE, class Word> DEVICE void raise_tiles(const gpu_pow_args &args, Word one)
{
    const pow_tables tables = share_tables<DTYPE>();
    fetch_wait();
    map_tiles(args.map, one, [&](bytes16 *slots, uint32_t count) {
        NO_UNROLL
        for (uint32_t i = thread_id(); i < count; i += GPU_THREADS)
            slots[i] = raised<DTYPE>(slots[i], args.exponent, tables);
        barrier();
    });
}

/* For aligned x and y without gaps. Each block takes one piece. */
template <iso_dtype DTYPE> DEVICE void raise_piece(const gpu_pow_dense_args &args)
{
    SHARED bytes16 slots[GPU_POW_PIECE];
    const int64_t start = (int64_t)block_id() * GPU_POW_PIECE;
    const uint32_t count = args.count - start < GPU_POW_PIECE ? (uint32_t)(args.count - start)
                                                              : (uint32_t)GPU_POW_PIECE;
    const bytes16 *x = (const bytes16 *)args.x + start + thread_id();
    bytes16 *y = (bytes16 *)args.y + start + thread_id();
    if (count == GPU_POW_PIECE) {
        UNROLL
        for (uint32_t at = 0; at < GPU_POW_PIECE; at += GPU_THREADS)
            fetch<sizeof(bytes16)>(slots + thread_id() + at, x + at);
    } else {
        NO_UNROLL
        for (uint32_t at = 0; at + thread_id() < count; at += GPU_THREADS)
            fetch<sizeof(bytes16)>(slots + thread_id() + at, x + at);
    }
    const pow_tables tables = share_tables<DTYPE>();
    fetch_wait();
    if (tables)
        barrier();
    NO_UNROLL
    for (const bytes16 *slot = slots + thread_id(); slot < slots + count;
         slot += GPU_THREADS, y += GPU_THREADS)
        *y = raised<DTYPE>(*slot, args.exponent, tables);
}

#define DEFINE(dtype, one)                                                                         \
    KERNEL(pow_##dtype, gpu_pow_args, 5) { raise_tiles<ISO_##dtype>(args, one); }                  \
    KERNEL(pow_dense_##dtype, gpu_pow_dense_args, 6) { raise_piece<ISO_##dtype>(args); }

DEFINE(F16, uint16_t(0x3c00))
DEFINE(BF16, uint16_t(F32_ONE >> 16))
DEFINE(F32, uint32_t(F32_ONE))
DEFINE(F64, uint64_t(F64_ONE))
