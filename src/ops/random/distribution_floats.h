/* What philox's floats share with the libraries'. `p` holds a distribution's parameters as doubles.
 */
#pragma once

#include "ops/random/distribution.h"

/* No standard normal lies further out. A radius is at most sqrt(-2 ln 2^-33) = 6.77, or 9.50 from
 * 64 bits. */
static inline int normal_reach(iso_dtype dtype) { return dtype == ISO_F64 ? 10 : 7; }

/* A zero has the one sign for which every device's minimum and maximum agree. */
static inline void set_bounds(double *p, double bottom, double top)
{
    p[REAL_BOTTOM] = bottom == 0 ? 0.0 : bottom;
    p[REAL_TOP] = top == 0 ? -0.0 : top;
}

iso_status iso_check_bounds(iso_dtype dtype, double low, double high);

/* That the dtype holds the values from `least` to `most` standard deviations. */
iso_status iso_check_reach(iso_dtype dtype, const iso_request *r, double least, double most);

/* These set `p`, for philox and for any other engine. d has its formula and dtype, and the scale
 * and shift start as the request's std and mean. Both need the standard floating-point mode. */
iso_status iso_prepare_philox_floats(iso_distribution *d, double *p, const iso_request *r);
iso_status iso_prepare_library_floats(iso_distribution *d, double *p, iso_engine engine,
                                      const iso_request *r);
