/* Values of any real dtype, and what converting them should give. */
#pragma once

#include "arrays.h"

#define REAL_DTYPES                                                                                \
    ISO_BOOL, ISO_I8, ISO_U8, ISO_I16, ISO_U16, ISO_I32, ISO_U32, ISO_I64, ISO_U64, ISO_F16,       \
        ISO_BF16, ISO_F32, ISO_F64

bool is_float_dtype(iso_dtype dtype);
uint64_t bits_at(const void *values, iso_dtype dtype, int64_t index);
void set_bits_at(void *values, iso_dtype dtype, int64_t index, uint64_t bits);

/* A long double holds every value of every dtype. */
long double exact_value(iso_dtype dtype, uint64_t bits);

/* What a dtype makes of a float: the nearest float, or the integer toward zero, within its range.
 */
uint64_t bits_for(iso_dtype dtype, long double value);

uint64_t converted_bits(iso_dtype to, iso_dtype from, uint64_t bits);

/* Any bits; or values near a tie of a narrower float, or near the end of an integer type. */
void *hard_values(iso_dtype dtype, int64_t count);

/* An input for y with some axes broadcast or left out. Unless `tangled`, it is row-major. */
array broadcast_input(const target *t, iso_dtype dtype, const iso_tensor *y, bool tangled);

/* The element of x, in row-major order, that element `index` of y takes. */
int64_t broadcast_index(const iso_tensor *x, const iso_tensor *y, int64_t index);

/* Where element `index` of x goes, if the rows along `axes` are laid one after another. */
int64_t row_place(const iso_tensor *x, unsigned axes, int64_t index);
