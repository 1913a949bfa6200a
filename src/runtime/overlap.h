/* Whether views share memory. They are valid and not empty. */
#pragma once

#include <isobit/runtime.h>

/* The question is NP-hard, so a search that runs too long ends as UNKNOWN. */
typedef enum iso_overlap { ISO_OVERLAP_NO, ISO_OVERLAP_YES, ISO_OVERLAP_UNKNOWN } iso_overlap;

iso_overlap iso_self_overlap(const iso_tensor *tensor);
iso_overlap iso_mutual_overlap(const iso_tensor *a, const iso_tensor *b);
