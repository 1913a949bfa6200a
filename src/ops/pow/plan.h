/* The plan for x^c. ops/pow/formula.h has the formulas. */
#pragma once

#include <stdint.h>

/* For these, one IEEE operation or none gives the answer. */
#define ISO_POW_DIRECT_METHODS(X)                                                                  \
    X(POW_ZERO) X(POW_NAN) X(POW_ONE) X(POW_SQUARE) X(POW_RECIPROCAL) X(POW_ROOT)
#define ISO_POW_INTEGER_METHODS(X)                                                                 \
    X(POW_CUBE) X(POW_FOURTH) X(POW_MINUS_2) X(POW_MINUS_3) X(POW_MINUS_4)
#define ISO_POW_ROOT_METHODS(X) X(POW_INVERSE_ROOT) X(POW_CUBE_ROOT) X(POW_INVERSE_CUBE_ROOT)

// clang-format off
typedef enum iso_pow_method {
#define X(method) method,
    ISO_POW_DIRECT_METHODS(X)
    ISO_POW_INTEGER_METHODS(X)
    ISO_POW_ROOT_METHODS(X)
#undef X
    POW_NEAR, /* any other exponent up to POW_NEAR_LIMIT in size */
    POW_FAR
} iso_pow_method;
// clang-format on

enum { POW_NEAR_LIMIT = 4 };

/* The exponent of one of ISO_POW_INTEGER_METHODS. */
#define POW_INTEGER(method)                                                                        \
    ((method) <= POW_FOURTH ? 3 + (int)(method)-POW_CUBE : -2 - ((int)(method)-POW_MINUS_2))

/* An exponent c, classified. */
#define ISO_EXPONENT(name, real, bits, terms)                                                      \
    typedef struct name {                                                                          \
        iso_pow_method method;                                                                     \
        bits base_mask; /* clears the sign, if negative bases have real powers */                  \
        bits sign_mask; /* the sign bit, if they keep it */                                        \
        bits ordinary_first, ordinary_span; /* the least ordinary base, and how far they go on */  \
        bits at_zero;                       /* 0^c */                                              \
        real high, low;                     /* c = high + low */                                   \
        real series[terms];                 /* POW_NEAR: c log2(1 + r) / r, in powers of r */      \
        real least, most;       /* small integers and roots: the ends of the ordinary bases */     \
        real at_least, at_most; /* and their powers */                                             \
    } name

ISO_EXPONENT(iso_exponent_f32, float, uint32_t, 4);
ISO_EXPONENT(iso_exponent_f64, double, uint64_t, 8);

typedef union iso_exponent {
    iso_exponent_f32 f32; /* for 16-bit floats too */
    iso_exponent_f64 f64;
} iso_exponent;

/* The plan for d k x^p, where k x^p is a derivative of x^c. ops/pow/gradient.h has the formulas. */
typedef struct iso_slope_rest {
    /* These repeat for each value in 64 bits. */
    uint64_t base_mask;   /* clears x's sign, if p does not show whether x^p is odd or even */
    uint64_t sign_mask;   /* x's sign, if it then goes to d */
    uint64_t result_mask; /* 0 if k is */
    union {
        float f32;
        double f64;
    } factor; /* k; NaN if it is not a normal number of the working type */
    /* For the wide formula: p, k and 1. In float64: p / 4, k / scale^4 and a power of two. */
    iso_exponent_f64 wide_power;
    double wide_factor, scale;
} iso_slope_rest;

typedef struct iso_slope {
    iso_exponent power; /* p */
    iso_slope_rest rest;
} iso_slope;
