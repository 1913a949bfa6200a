/* The normal distribution's CDF on the host, for the cuts of a truncated normal. It decides
 * result bits, so it uses no inexact libm call. Errors are a few units in the last place. */
#pragma once

/* ln Q(x), where Q is the mass above x, for |x| <= 2^30. Near 0 its error is absolute. */
double iso_log_upper_mass(double x);

/* erf(x / sqrt(2)), which is 1 - 2 Q(x). */
double iso_central_mass(double x);

/* e^x, for x <= 0. */
double iso_portable_exp(double x);
