/* Small integer powers and roots, for one float type.
 *
 * Method: each finds the rounding errors of its last products with fmas, and corrects for them in a
 * last step that rounds once. So the error is a little over 1/2 ulp. A `half` result, which will
 * be rounded to 16 bits, goes without.
 *
 * x is positive, and both it and its power lie within 2^+-96, or 2^+-960 in float64, so no such
 * error underflows. */

/* x^n for |n| from 2 to 4. If half, for any x. */
ISO_MATH vreal pow_integer(int n, bool half, vreal x)
{
    const int size = n < 0 ? -n : n;
    if (half && n < 0)
        x = 1 / x;
    vreal high = x * x;
    vreal low = v_fma(x, x, -high);
    if (size > 2) {
        const vreal factor = size == 3 ? x : high;
        const vreal more = low * (size == 3 ? x : high + high);
        if (half || n > 0)
            return half ? high * factor : v_fma(high, factor, more);
        const vreal product = high * factor;
        low = v_fma(high, factor, -product) + more;
        high = product;
    }
    if (half)
        return high;
    const vreal inverse = 1 / high;
    return v_fma(inverse, v_fma(-low, inverse, v_fma(-high, inverse, 1)), inverse);
}

/* x^(-1/n) for n = 2 or 3: within 2e-5 in float32, and 1e-12 in float64. The guess treats the bits
 * as a logarithm, and is within 3.5%. A step multiplies by the series of (1 - error)^(-1/n). */
ISO_MATH vreal pow_rough_root(int n, vreal x)
{
    const vuint bits = v_bits(x);
    vreal r = v_float(n == 2 ? POW_GUESS_2 - (bits >> 1) : POW_GUESS_3 - pow_third(bits));
    const real terms[] = {(real)(1.0 / n), (real)((n + 1) / (2.0 * n * n)),
                          (real)((n + 1) * (2 * n + 1) / (6.0 * n * n * n))};
    UNROLL
    for (int step = 0; step < REAL_BITS / 32; step++) {
        const vreal error = v_fma(-(x * r), n == 2 ? r : r * r, 1);
        r = v_fma(v_polynomial(error, terms, 3 - step), error * r, r);
    }
    return r;
}

ISO_MATH vreal pow_inverse_root(int n, bool half, vreal x)
{
    const vreal r = pow_rough_root(n, x);
    if (half)
        return r;
    const vreal left = x * r;
    const vreal right = n == 2 ? r : r * r;
    vreal error = v_fma(-v_fma(x, r, -left), right, v_fma(-left, right, 1));
    if (n == 3)
        error = v_fma(-left, v_fma(r, r, -right), error);
    return v_fma(error * (real)(1.0 / n), r, r);
}

ISO_MATH vreal pow_cube_root(bool half, vreal x)
{
    const vreal r = pow_rough_root(3, x);
    const vreal root = x * (r * r);
    if (half)
        return root;
    const vreal square = root * root;
    const vreal residual = v_fma(-v_fma(root, root, -square), root, v_fma(-square, root, x));
    return v_fma(residual, r * r * (real)(1.0 / 3), root);
}
