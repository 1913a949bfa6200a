/* Views of any shape and strides, and memory for them in which a stray access is caught. */
#pragma once

#include "../../cli/operators.h"
#include "input.h"

/* Mostly below 6. */
int64_t next_extent(void);

iso_dtype next_dtype(iso_dtype usual);

/* The axes in any order, each with gaps, backwards, broadcast, or wild. */
void next_strides(iso_tensor *view);

/* Sets the data of a call's views. ASan poisons what lies around each, and one of its ends touches
 * a page that faults, for a BLAS's sake. A view may lie in an earlier one's memory. One that is too
 * large to run gets null, which a call must refuse. */
void place_views(iso_tensor *views, int count);

/* Makes most elements of an int64 vector lie below `limit`. Call it after place_views. */
void limit_indices(const iso_tensor *index, int64_t limit);

/* The same for the starts, lengths or pages in the first two axes of an int64 view. */
void limit_places(const iso_tensor *places);

/* That no byte has changed but in the elements of the first `written` views. */
void expect_only_written(const iso_tensor *views, int written);
