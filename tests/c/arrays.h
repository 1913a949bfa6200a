/* Views on a target, each inside a block whose other bytes must not change. Where no dtype is
 * given, it is float32. */
#pragma once

#include "harness.h"

typedef struct array {
    iso_tensor view;
    iso_stream *stream;
    int64_t count;
    iso_tensor block;
    char *mirror; /* what the block is known to hold */
} array;

/* Row-major, `offset` values past an aligned address. */
array dense_array_of(const target *t, iso_dtype dtype, int ndim, const int64_t *shape,
                     int64_t offset);
array dense_array(const target *t, int ndim, const int64_t *shape, int64_t offset);
array vector_of(const target *t, int64_t count, const float *values);

/* Without gaps. `order` lists the axes as they lie in memory, from the slowest. */
array permuted_array_of(const target *t, iso_dtype dtype, int ndim, const int64_t *shape,
                        const int *order);

/* A random layout: axes in any order, with gaps, flips and offsets. An input may broadcast. */
array random_array_of(const target *t, iso_dtype dtype, int ndim, const int64_t *shape, bool input);
array random_array(const target *t, int ndim, const int64_t *shape, bool input);

/* A shape of up to ISO_MAX_DIMS axes and about `most` elements at most. Gives its rank. */
int random_shape(int64_t *shape, int64_t most);

/* Values go in row-major order. */
void array_write(array *a, const void *values);

/* Waits, and checks that nothing outside the view has changed. */
void *array_values(array *a);
static inline float *array_read(array *a) { return array_values(a); }

/* Waits, and checks that nothing at all has changed. */
void expect_untouched(const array *a);

float *host_floats(int64_t count);

/* Rows of up to 2^bits values or a few more, and about `count` values in all. Their length is near
 * a multiple of a power of two, where a kernel's pieces end. */
void random_rows(int64_t *shape, int bits, int64_t count);

/* How many parts of this size make an input that a GPU does not treat as small. */
int64_t count_to_fill(const target *t, int64_t size);

/* The offset of an element from a view's data. */
int64_t offset_of(const iso_tensor *view, int64_t index);

/* For test_case. The text lasts until the fourth call after. */
const char *describe_view(const iso_tensor *view);
