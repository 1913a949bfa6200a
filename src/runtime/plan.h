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
