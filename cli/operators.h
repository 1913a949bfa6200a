/* The table of operators, through which any of them is called in one way. `isobit verify`,
 * `isobit bench`, the tests' tour and the descriptor fuzzer all run its rows. */
#pragma once

#include <isobit/isobit.h>
#include <stdbool.h>

enum { MOST_VIEWS = 5 };

/* An operator takes those that it needs. */
typedef struct operator_arguments {
    iso_tensor views[MOST_VIEWS]; /* the output, then the inputs */
    int axis;
    unsigned axes; /* bit d stands for axis d */
    unsigned flags;
    double reals[4];
    int64_t min, max;
    iso_rng *rng;
    const iso_shard *shard;
} operator_arguments;

/* `patterns` has a word for each view, with a character for each part of its shape:
 *
 *   *        the batch, which is any number of axes
 *   -        the batch, with 1 in place of each of `axes`
 *   m, n, k  an extent that the views share
 *
 * A word that starts with O has the output's dtype, which may differ from the inputs'. One that
 * starts with I is int64. One that starts with W is float32, or float64 if the inputs are. */
typedef struct operator_row {
    const char *name;   /* without "iso_" */
    const char *family; /* its folder in src/ops */
    const char *patterns;
    iso_status (*run)(iso_stream *stream, const operator_arguments *a);
    /* NULL if it needs no scratch. */
    iso_status (*workspace_size)(iso_stream *stream, const operator_arguments *a, size_t *bytes);
} operator_row;

extern const operator_row operators[];
extern const size_t operator_count;

/* NULL if none has this name. */
const operator_row *operator_named(const char *name);

bool is_in_family(const operator_row *op, const char *family);
int operator_view_count(const operator_row *op);

/* Makes dense views without data, for a call whose first input is a matrix of this shape. k is the
 * number of its columns, and m and n that of its rows. Reads `a->axes`. */
void shape_views(const operator_row *op, operator_arguments *a, iso_device device, iso_dtype dtype,
                 iso_dtype out_dtype, const int64_t shape[2]);

int64_t element_count(const iso_tensor *view);
size_t byte_count(const iso_tensor *view);
