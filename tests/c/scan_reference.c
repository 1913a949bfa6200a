#include "scan_reference.h"

#include "floats.h"

static int64_t parts_of(iso_dtype dtype) { return dtype >= ISO_C64 ? 2 : 1; }

static iso_dtype part_dtype(iso_dtype dtype)
{
    return dtype == ISO_C64 ? ISO_F32 : dtype == ISO_C128 ? ISO_F64 : dtype;
}

void *scan_inputs(iso_dtype dtype, int64_t count, bool special)
{
    count *= parts_of(dtype);
    dtype = part_dtype(dtype);
    const size_t size = iso_dtype_size(dtype);
    const int m = fraction_bits(dtype);
    const uint64_t sign = UINT64_C(1) << (8 * size - 1);
    char *x = test_memory(cpu, (size_t)count * size);
    for (size_t i = 0; i < (size_t)count; i++) {
        uint64_t bits = test_random() << 32 ^ test_random();
        if (dtype >= ISO_F16)
            bits = (bits & (sign | ((UINT64_C(8) << m) - 1))) +
                   ((uint64_t)(exponent_bias(dtype) - 7) << m);
        bits &= dtype == ISO_BOOL ? 0x41 : bits; /* a byte that is not 0 or 1 is true too */
        copy_value(x + i * size, &bits, size);
    }
    const uint64_t infinity = nearest_bits(dtype, INFINITY);
    const uint64_t rare[] = {
        infinity, infinity + 0x14, infinity - 9, infinity - 9, infinity - 9, 77, 0};
    for (int i = 0; special && count > 0 && i < 12; i++)
        memcpy(x + (size_t)random_below(count) * size,
               &(uint64_t){rare[random_below(COUNT(rare))] | sign * (uint64_t)random_below(2)},
               size);
    return x;
}

typedef union sum {
    float f32;
    double f64;
    uint64_t integer;
} sum;

static sum as_sum(iso_dtype y, iso_dtype x, uint64_t bits)
{
    if (y >= ISO_F16)
        return y == ISO_F64 ? (sum){.f64 = value_of(x, bits)}
                            : (sum){.f32 = (float)value_of(x, bits)};
    const int64_t value = x == ISO_I8    ? (int8_t)bits
                          : x == ISO_I16 ? (int16_t)bits
                          : x == ISO_I32 ? (int32_t)bits
                                         : (int64_t)bits;
    return (sum){.integer = x == ISO_BOOL ? bits != 0 : (uint64_t)value};
}

/* The order that defines the result. */
#define ADD_IN_ORDER(field)                                                                        \
    for (int64_t h = 1; h < n; h *= 2)                                                             \
        for (int64_t s = h; s < n; s += 2 * h)                                                     \
            for (int64_t i = s; i < s + h && i < n; i++)                                           \
                y[i].field += y[s - 1].field;

static void scan_line(iso_dtype dtype, sum *y, int64_t n)
{
    if (dtype == ISO_F64) {
        ADD_IN_ORDER(f64)
    } else if (dtype >= ISO_F16) {
        ADD_IN_ORDER(f32)
    } else {
        ADD_IN_ORDER(integer)
    }
}

void *scan_reference(const array *y, iso_dtype x_dtype, const void *x, int axis, unsigned flags)
{
    const iso_dtype to = part_dtype(y->view.dtype);
    const iso_dtype from = part_dtype(x_dtype);
    const int64_t size = (int64_t)iso_dtype_size(to);
    const int64_t x_size = (int64_t)iso_dtype_size(from);
    const int64_t count = y->count * parts_of(x_dtype);
    const int64_t n = y->view.ndim ? y->view.shape[axis] : 1;
    int64_t inner = parts_of(x_dtype);
    for (int d = axis + 1; d < y->view.ndim; d++)
        inner *= y->view.shape[d];
    char *result = test_memory(cpu, (size_t)(count * size));
    sum *line = test_memory(cpu, (size_t)(n + 1) * sizeof *line);
    line[0].integer = 0;
    for (int64_t l = 0; l < count / n; l++) {
        const int64_t step = flags & ISO_SCAN_REVERSE ? -inner : inner;
        const int64_t start = l / inner * n * inner + l % inner + (step < 0 ? (n - 1) * inner : 0);
        for (int64_t i = 0; i < n; i++) {
            uint64_t bits = 0;
            copy_value(&bits, (const char *)x + (start + i * step) * x_size, (size_t)x_size);
            line[1 + i] = as_sum(to, from, bits);
        }
        scan_line(to, line + 1, n);
        for (int64_t i = 0; i < n; i++) {
            const sum s = line[flags & ISO_SCAN_EXCLUSIVE ? i : 1 + i];
            const uint64_t bits =
                to < ISO_F16 ? s.integer : nearest_bits(to, to == ISO_F64 ? s.f64 : s.f32);
            copy_value(result + (start + i * step) * size, &bits, (size_t)size);
        }
    }
    return result;
}
