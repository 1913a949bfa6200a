/* The plan for a cumsum: valid, not empty, and with axes merged. */
#pragma once

#include "runtime/layout.h"

typedef struct iso_scan_plan {
    iso_layout lines;           /* the first element of each line */
    iso_dim axis;               /* already flipped for a reverse scan */
    iso_dtype y_dtype, x_dtype; /* real */
    iso_dtype sum;              /* ISO_F32, ISO_F64, ISO_U32 or ISO_U64 */
    bool exclusive;
} iso_scan_plan;
