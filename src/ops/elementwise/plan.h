/* What a kernel is told besides its operands. */
#pragma once

#include "ops/elementwise/list.h"
#include "runtime/layout.h"

#define FUNCTION_NUMBER(name, inputs) FUNCTION_##name,
typedef enum iso_function { ISO_ELEMENTWISE(FUNCTION_NUMBER) FUNCTION_COUNT } iso_function;

typedef struct iso_elementwise_plan {
    iso_function function;
    iso_dtype precision; /* that the formula rounds to */
    /* 16-bit arrays are moved as they are, so the float32 scalars beside them come this way. */
    uint32_t is_scalar; /* a bit for each input */
    uint32_t is_wide; /* on a GPU, those of them that are not in `scalars`, and fill their words */
    float scalars[ISO_MAX_INPUTS];
} iso_elementwise_plan;
