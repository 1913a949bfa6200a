/* Checks a distribution's parameters against an engine and a dtype, and rounds them to it. */
#pragma once

#include "ops/random/rng.h"

/* A call's arguments. The formula is one of philox's. */
typedef struct iso_request {
    iso_formula formula;
    double mean, std;
    double low, high;
    double p;
    int64_t min, max;
    int64_t count; /* of the whole draw */
} iso_request;

iso_status iso_prepare_distribution(iso_distribution *d, iso_engine engine, iso_dtype dtype,
                                    const iso_request *request);
