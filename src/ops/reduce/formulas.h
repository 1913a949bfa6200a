/* The operators of steps.h, on the lanes of math/sum.h. */
#pragma once

#include "math/sum.h"
#include "ops/reduce/steps.h"

ROW_TERMS(total) { terms[0] = x[0]; }

/* parameters[0] is added last: +0 for an empty row, and otherwise -0. */
ROW_FINISH(total)
{
    stats[0] = totals[0] + parameters[0];
#if SUM_FLOAT
    stats[0] = v_canonical(stats[0]);
#endif
}
