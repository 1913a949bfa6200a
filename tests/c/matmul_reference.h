/* The orders of docs/matmul.md, for one element. */
#pragma once

#include "harness.h"

typedef struct matmul_terms {
    iso_dtype dtype;
    iso_order order;
    const double *a, *b; /* values of that dtype */
    int64_t b_stride;
} matmul_terms;

/* The sum of products `start` to `end`, in float32 or float64. */
double defined_product(const matmul_terms *terms, int64_t start, int64_t end, int64_t parts);

/* One tensor-core step: c and up to 16 of the products. */
float defined_step(const matmul_terms *terms, int64_t start, int64_t end, float c);
