/* A line of tests/digests.txt, which says what the fields mean. */
#pragma once

#include "operators.h"

typedef struct digest_case {
    const operator_row *op;
    char engine[32]; /* empty, unless the operator draws */
    iso_dtype dtype, out_dtype;
    int64_t shape[2];
    uint64_t seed;
    double a, b;
    uint64_t digest;
} digest_case;

/* Reads up to the end of the line. Gives NULL, or else what is wrong with it. */
const char *read_digest_case(const char *line, digest_case *c);

/* Writes the first `count` values of an input. The first input is number 0. */
void make_input(const digest_case *c, int input, void *values, uint64_t count);

/* Writes cross_entropy's targets, one for each row. Some lie just past the row's end. */
void make_targets(const digest_case *c, int64_t *targets);

/* Writes index_add's indices, one for each row. */
void make_indices(const digest_case *c, int64_t *indices);

/* Of `count` elements of `size` bytes. */
uint64_t digest_of(const void *values, size_t size, uint64_t count);
