/* The type that an operator of the Rows engine works in. The includer defines SUM_BITS as 32 or 64,
 * and SUM_FLOAT as true or false. With floats, the names of real.h are there too. */
#pragma once

#define REAL_BITS SUM_BITS
#include "math/real.h"

#if SUM_FLOAT
typedef real sum;
typedef vreal vsum;
#elif SUM_BITS == 32
typedef uint32_t sum;
typedef vu32 vsum;
#else
typedef uint64_t sum;
typedef vu64 vsum;
#endif

/* A place in a row, modulo 2^SUM_BITS. */
typedef vuint vposition;

/* The heads of an operator's two functions, which runtime/rows.h describes. */
#define ROW_UNUSED __attribute__((unused))
#define ROW_TERMS(name)                                                                            \
    ISO_MATH void name##_terms(ROW_UNUSED int pass, vsum *terms, vsum *x,                          \
                               ROW_UNUSED const vsum *stats, ROW_UNUSED vposition position,        \
                               ROW_UNUSED const sum *parameters)
#define ROW_FINISH(name)                                                                           \
    ISO_MATH void name##_finish(ROW_UNUSED int pass, vsum *stats, const vsum *totals,              \
                                ROW_UNUSED const sum *parameters)
