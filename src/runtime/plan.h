/* What an operator hands to a back end: valid, not empty, and with axes merged.
 * GPU kernels take these structs as they are. */
#pragma once

#include <isobit/runtime.h>
#include <stdbool.h>

/* One axis of an output y and an input x. Strides count elements. */
typedef struct iso_dim {
    int64_t size, y, x;
} iso_dim;

/* Elements of y and x that correspond. dims[0] varies fastest. */
typedef struct iso_layout {
    void *y;
    const void *x;
    int64_t count;
    int32_t ndim; /* at least 1 */
    iso_dim dims[ISO_MAX_DIMS];
} iso_layout;

typedef struct iso_copy_plan {
    iso_layout layout;
    uint32_t element_bytes;
} iso_copy_plan;

/* ---- Cumsum ---- */

typedef struct iso_scan_plan {
    iso_layout lines;           /* the first element of each line */
    iso_dim axis;               /* already flipped for a reverse scan */
    iso_dtype y_dtype, x_dtype; /* real */
    iso_dtype sum;              /* ISO_F32, ISO_F64, ISO_U32 or ISO_U64 */
    bool exclusive;
} iso_scan_plan;

/* ---- Powc ---- */

#define ISO_POW_METHODS(X)                                                                         \
    X(POW_ZERO)       /* c = 0 */                                                                  \
    X(POW_NAN)        /* NaN */                                                                    \
    X(POW_ONE)        /* 1 */                                                                      \
    X(POW_SQUARE)     /* 2 */                                                                      \
    X(POW_RECIPROCAL) /* -1 */                                                                     \
    X(POW_ROOT)       /* 1/2 */                                                                    \
    X(POW_NEAR)       /* any other up to POW_NEAR_LIMIT in size */                                 \
    X(POW_FAR)        /* the rest */

typedef enum iso_pow_method {
#define X(method) method,
    ISO_POW_METHODS(X)
#undef X
} iso_pow_method;

/* An exponent c, classified. See math/pow.h. */
typedef struct iso_exponent {
    iso_pow_method method;
    float high, low;                   /* c = high + low */
    float series[4];                   /* POW_NEAR: c log2(1 + r) / r, in powers of r */
    uint32_t base_mask;                /* clears the sign bit, if negative bases have real powers */
    uint32_t sign_mask;                /* the sign bit, if they keep it */
    uint32_t plain_first, plain_count; /* bits of bases that are normal, as are their powers */
} iso_exponent;

typedef struct iso_pow_plan {
    iso_layout layout;
    iso_exponent exponent;
} iso_pow_plan;
