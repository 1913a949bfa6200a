#include "values.h"

#include "floats.h"

bool is_float_dtype(iso_dtype dtype) { return strstr(iso_dtype_name(dtype), "float") != NULL; }

static bool is_signed(iso_dtype dtype) { return iso_dtype_name(dtype)[0] == 'i'; }

uint64_t bits_at(const void *values, iso_dtype dtype, int64_t index)
{
    uint64_t bits = 0;
    const size_t size = iso_dtype_size(dtype);
    copy_value(&bits, (const char *)values + (size_t)index * size, size);
    return bits;
}

void set_bits_at(void *values, iso_dtype dtype, int64_t index, uint64_t bits)
{
    const size_t size = iso_dtype_size(dtype);
    copy_value((char *)values + (size_t)index * size, &bits, size);
}

long double exact_value(iso_dtype dtype, uint64_t bits)
{
    if (is_float_dtype(dtype))
        return value_of(dtype, bits);
    const int unused = 64 - 8 * (int)iso_dtype_size(dtype);
    if (is_signed(dtype))
        return (long double)((int64_t)(bits << unused) >> unused);
    return dtype == ISO_BOOL ? bits != 0 : (long double)bits;
}

uint64_t bits_for(iso_dtype dtype, long double value)
{
    if (dtype == ISO_BOOL)
        return value != 0;
    if (is_float_dtype(dtype)) {
        if (isfinite(value) && value != 0) {
            const int exponent = (int)fmaxl(logbl(value), 1 - exponent_bias(dtype));
            const int last = exponent - fraction_bits(dtype);
            value = ldexpl(rintl(ldexpl(value, -last)), last);
        }
        return nearest_bits(dtype, (double)value);
    }
    const long double end = ldexpl(1, 8 * (int)iso_dtype_size(dtype) - is_signed(dtype));
    value = isnan(value) ? 0 : fminl(fmaxl(truncl(value), is_signed(dtype) ? -end : 0), end - 1);
    return value < 0 ? (uint64_t)(int64_t)value : (uint64_t)value;
}

uint64_t converted_bits(iso_dtype to, iso_dtype from, uint64_t bits)
{
    const long double value = exact_value(from, bits);
    if (to == from)
        return bits;
    if (is_float_dtype(from) || is_float_dtype(to) || to == ISO_BOOL)
        return bits_for(to, value);
    return value < 0 ? (uint64_t)(int64_t)value : (uint64_t)value;
}

void *hard_values(iso_dtype dtype, int64_t count)
{
    static const int digits[] = {0, 8, 11, 24, 53};
    static const long double specials[] = {0, -0.0, INFINITY, -INFINITY, NAN, 0.5, -0.5, 65520};
    void *values = test_memory(cpu, (size_t)count * 8);
    for (int64_t i = 0; i < count; i++) {
        const int kept = digits[random_below(COUNT(digits))];
        const long double tie = (long double)(test_random() >> (63 - kept) | 1);
        const int scale = (int)(random_below(4) ? random_below(66) - 1 : -random_below(150)) - kept;
        const long double value = ldexpl(random_below(2) ? tie : -tie, scale);
        const int64_t kind = random_below(8);
        set_bits_at(values, dtype, i,
                    kind == 0  ? bits_for(dtype, specials[random_below(COUNT(specials))])
                    : kind < 3 ? test_random()
                               : bits_for(dtype, value) + (uint64_t)random_below(3) - 1);
    }
    return values;
}

array broadcast_input(const target *t, iso_dtype dtype, const iso_tensor *y, bool tangled)
{
    const bool whole = random_below(2);
    const int ndim = whole ? y->ndim : (int)random_below(y->ndim + 1);
    int64_t shape[ISO_MAX_DIMS];
    for (int d = 0; d < ndim; d++)
        shape[d] = whole || random_below(3) ? y->shape[y->ndim - ndim + d] : 1;
    return tangled ? random_array_of(t, dtype, ndim, shape, true)
                   : dense_array_of(t, dtype, ndim, shape, 0);
}

int64_t broadcast_index(const iso_tensor *x, const iso_tensor *y, int64_t index)
{
    int64_t found = 0;
    int64_t stride = 1;
    for (int back = 1; back <= x->ndim; back++) {
        const int64_t extent = x->shape[x->ndim - back];
        found += index % y->shape[y->ndim - back] % extent * stride;
        index /= y->shape[y->ndim - back];
        stride *= extent;
    }
    return found;
}

int64_t row_place(const iso_tensor *x, unsigned axes, int64_t index)
{
    int64_t places[] = {0, 0};
    int64_t counts[] = {1, 1};
    for (int d = x->ndim - 1; d >= 0; index /= x->shape[d--]) {
        places[axes >> d & 1] += index % x->shape[d] * counts[axes >> d & 1];
        counts[axes >> d & 1] *= x->shape[d];
    }
    return places[0] * counts[1] + places[1];
}
