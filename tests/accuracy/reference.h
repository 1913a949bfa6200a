/* Each elementwise function, with its definition in MPFR. */
#pragma once

#include "harness.h"

#include <mpfr.h>

enum { REFERENCE_VARIABLES = 5 };

typedef struct reference {
    const char *name;
    int inputs;
    iso_status (*call)(iso_stream *stream, const iso_tensor *y, const iso_tensor *x);
    void (*exact)(mpfr_t y, mpfr_t *x); /* x has REFERENCE_VARIABLES, and starts with the inputs */
} reference;

extern const reference references[];
extern const int reference_count;

/* These need not be correctly rounded in float32. */
bool is_activation(const reference *f);

/* Null if there is none. */
const reference *reference_named(const char *name);
