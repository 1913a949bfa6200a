/* What a back end gets for a copy. */
#pragma once

#include "runtime/layout.h"

typedef struct iso_copy_plan {
    iso_layout layout;
    uint32_t element_bytes;
} iso_copy_plan;
