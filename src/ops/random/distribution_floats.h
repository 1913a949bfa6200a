/* What philox's floats share with the libraries'. `p` holds a distribution's parameters as doubles.
 */
#pragma once

#include "ops/random/distribution.h"

iso_status iso_check_bounds(iso_dtype dtype, double low, double high);

/* That the dtype holds the values from `least` to `most` standard deviations. */
iso_status iso_check_reach(iso_dtype dtype, const iso_request *r, double least, double most);

/* These set `p`, for philox and for any other engine. d has its formula and dtype, and the scale
 * and shift start as the request's std and mean. Both need the standard floating-point mode. */
iso_status iso_prepare_philox_floats(iso_distribution *d, double *p, const iso_request *r);
iso_status iso_prepare_library_floats(iso_distribution *d, double *p, iso_engine engine,
                                      const iso_request *r);
