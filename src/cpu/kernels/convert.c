/* Conversions among floats, in vectors. They go by way of float32 wherever that rounds once. */
#include "cpu/kernels/convert.h"

#include "cpu/kernels/halves.h"
#include "runtime/dtype.h"
#include "runtime/sizes.h"

enum { PIECE = 1024 };

/* Gives the values as float32, in `floats` unless they are already. */
static const float *to_floats(float *restrict floats, const void *restrict from, iso_dtype dtype,
                              int64_t count)
{
    if (dtype == ISO_F32)
        return from;
    if (iso_is_half(dtype))
        convert_halves((char *)floats, from, dtype, true, count);
    for (int64_t i = 0; dtype == ISO_F64 && i < count; i++)
        floats[i] = (float)((const double *)from)[i];
    return floats;
}

static bool has_nan(const float *values, int64_t count)
{
    vu32 greatest = v_splat_u32(0);
    int64_t at = 0;
    for (; at + LANES <= count; at += LANES)
        greatest = v_max(greatest, v_bits(v_load(values + at)) << 1);
    if (at < count)
        greatest = v_max(greatest, v_bits(v_load_part(values + at, (int)(count - at))) << 1);
    return v_any(v_greater(greatest, F32_EXPONENT << 1));
}

static void convert_floats(void *to, iso_dtype to_dtype, const void *from, iso_dtype from_dtype,
                           int64_t count)
{
    float buffer[PIECE];
    const float *floats = to_floats(to_dtype == ISO_F32 ? to : buffer, from, from_dtype, count);
    if (has_nan(floats, count)) {
        float *canonical = to_dtype == ISO_F32 ? to : buffer;
        for (int64_t at = 0; at < count; at += LANES) {
            const int part = (int)min_i64(LANES, count - at);
            v_store_part(canonical + at, v_canonical(v_load_part(floats + at, part)), part);
        }
        floats = canonical;
    }
    if (iso_is_half(to_dtype))
        convert_halves(to, (const char *)floats, to_dtype, false, count);
    for (int64_t i = 0; to_dtype == ISO_F64 && i < count; i++)
        ((double *)to)[i] = floats[i];
}

void PER_ISA(iso_cpu_convert)(void *to, iso_dtype to_dtype, const void *from, iso_dtype from_dtype,
                              int64_t count)
{
    if (!iso_is_float(to_dtype) || !iso_is_float(from_dtype) ||
        (from_dtype == ISO_F64 && iso_is_half(to_dtype))) {
        PER_ISA(iso_cpu_convert_each)(to, to_dtype, from, from_dtype, count);
        return;
    }
    for (int64_t at = 0; at < count; at += PIECE)
        convert_floats((char *)to + at * dtype_bytes(to_dtype), to_dtype,
                       (const char *)from + at * dtype_bytes(from_dtype), from_dtype,
                       min_i64(PIECE, count - at));
}
