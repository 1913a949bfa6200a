/* Checks a distribution's parameters against an engine and a dtype, and rounds them to it. */
#pragma once

#include "ops/random/rng.h"

#define ISO_TYPE(name) (1U << ISO_##name)
#define ISO_FLOAT_TYPES (ISO_TYPE(F16) | ISO_TYPE(BF16) | ISO_TYPE(F32) | ISO_TYPE(F64))
#define ISO_MASK_TYPES (ISO_TYPE(BOOL) | ISO_TYPE(U8))
#define ISO_INDEX_TYPES (ISO_TYPE(I32) | ISO_TYPE(I64))
#define ISO_WORD_TYPES (ISO_INDEX_TYPES | ISO_TYPE(U32) | ISO_TYPE(U64))
#define ISO_INTEGER_TYPES                                                                          \
    (ISO_WORD_TYPES | ISO_TYPE(I8) | ISO_TYPE(U8) | ISO_TYPE(I16) | ISO_TYPE(U16))

/* A call's arguments. The formula is one of philox's. */
typedef struct iso_request {
    iso_formula formula;
    double mean, std;
    double low, high;
    double p;
    iso_integer min, max;
    int64_t count; /* of the whole draw */
} iso_request;

/* That y's dtype is one of `dtypes`, which has bit t set for each dtype t that the engine offers.
 */
iso_status iso_check_drawn_dtype(iso_engine engine, const char *values, unsigned dtypes,
                                 iso_dtype dtype);

iso_text iso_integer_text(iso_integer value);

iso_status iso_prepare_distribution(iso_distribution *d, iso_engine engine, iso_dtype dtype,
                                    const iso_request *request);
