/* The routines on matrices, but for gemm.
 *
 * For an output that lies by rows, the whole equation is transposed. An input that then lies in an
 * order which the library cannot take is packed, which costs little beside the product. */
#include "blas/job.h"

/* Transposes the inputs along with the output, and exchanges the sides and the triangles. */
static void follow_output(blas_job *job)
{
    const bool transposed = iso_blas_lay_out_output(job);
    for (int slot = 0; transposed && slot < BLAS_SLOT_C; slot++)
        if (job->operands[slot].name)
            iso_blas_transpose(&job->operands[slot]);
    job->call.lower ^= transposed;
    job->call.right ^= transposed;
    job->call.m = blas_rows(&job->operands[BLAS_SLOT_C]);
    job->call.n = blas_columns(&job->operands[BLAS_SLOT_C]);
}

static bool fits_side(const blas_job *job)
{
    const blas_operand *a = &job->operands[BLAS_SLOT_A];
    const blas_operand *c = &job->operands[BLAS_SLOT_C];
    return blas_rows(a) == blas_columns(a) &&
           blas_rows(a) == (job->call.right ? blas_columns(c) : blas_rows(c));
}

static bool same_extents(const blas_operand *a, const blas_operand *b)
{
    return blas_rows(a) == blas_rows(b) && blas_columns(a) == blas_columns(b);
}

static iso_status symmetric(iso_stream *stream, iso_blas_routine routine, const iso_tensor *c,
                            const iso_tensor *a, const iso_tensor *b, iso_scalar alpha,
                            iso_scalar beta, unsigned flags)
{
    blas_job job;
    blas_operand *operands = job.operands;
    ISO_TRY(iso_blas_begin(&job, stream, routine, flags, ISO_BLAS_LOWER | ISO_BLAS_RIGHT));
    ISO_TRY(iso_blas_add(&job, BLAS_SLOT_A, "a", a, 2));
    ISO_TRY(iso_blas_add(&job, BLAS_SLOT_B, "b", b, 2));
    ISO_TRY(iso_blas_add(&job, BLAS_SLOT_C, "c", c, 2));
    ISO_TRY(iso_blas_add_alpha_beta(&job, alpha, beta, a->dtype));
    ISO_TRY(iso_blas_check_shapes(
        &job, fits_side(&job) && same_extents(&operands[BLAS_SLOT_B], &operands[BLAS_SLOT_C]),
        job.call.right ? "(n, n), (m, n) and (m, n)" : "(m, m), (m, n) and (m, n)"));
    follow_output(&job);
    const bool is_own_transpose = routine == ISO_BLAS_SYMM || !iso_is_complex(a->dtype);
    iso_blas_lay_out(&operands[BLAS_SLOT_A], is_own_transpose ? BLAS_ANY_ORDER : BLAS_BY_COLUMNS);
    iso_blas_lay_out(&operands[BLAS_SLOT_B], BLAS_BY_COLUMNS);
    job.call.lower ^= operands[BLAS_SLOT_A].by_rows;
    return iso_blas_run(&job);
}

/* The transpose of a Hermitian c takes the conjugates of a and b, in the other order. A library
 * conjugates exactly those that it transposes. */
static iso_status update(iso_stream *stream, iso_blas_routine routine, const iso_tensor *c,
                         const iso_tensor *a, const iso_tensor *b, iso_scalar alpha,
                         iso_scalar beta, unsigned flags)
{
    const bool two = routine >= ISO_BLAS_HER2K;
    const bool hermitian = routine == ISO_BLAS_HERK || routine == ISO_BLAS_HER2K;
    blas_job job;
    blas_operand *first = &job.operands[BLAS_SLOT_A];
    blas_operand *second = &job.operands[BLAS_SLOT_B];
    const blas_operand *square = &job.operands[BLAS_SLOT_C];
    ISO_TRY(iso_blas_begin(&job, stream, routine, flags,
                           ISO_BLAS_LOWER | (hermitian ? ISO_BLAS_CONJUGATE : 0)));
    ISO_TRY(iso_blas_add(&job, BLAS_SLOT_A, "a", a, 2));
    if (two)
        ISO_TRY(iso_blas_add(&job, BLAS_SLOT_B, "b", b, 2));
    ISO_TRY(iso_blas_add(&job, BLAS_SLOT_C, "c", c, 2));
    const iso_dtype own = hermitian ? iso_real_part(a->dtype) : a->dtype;
    ISO_TRY(iso_blas_add_scalar(&job, 0, "alpha", alpha, two ? a->dtype : own));
    ISO_TRY(iso_blas_add_scalar(&job, 1, "beta", beta, own));
    job.call.n = blas_rows(first);
    job.call.k = blas_columns(first);
    ISO_TRY(iso_blas_check_shapes(&job,
                                  blas_rows(square) == job.call.n &&
                                      blas_columns(square) == job.call.n &&
                                      (!two || same_extents(first, second)),
                                  two ? "(n, k), (n, k) and (n, n)" : "(n, k) and (n, n)"));
    const bool transposed = iso_blas_lay_out_output(&job);
    const bool conjugating = hermitian && iso_is_complex(a->dtype);
    job.call.lower ^= transposed;
    if (two && transposed)
        iso_blas_swap_operands(first, second);
    iso_blas_lay_out(first, !conjugating                                   ? BLAS_ANY_ORDER
                            : transposed != !!(flags & ISO_BLAS_CONJUGATE) ? BLAS_BY_ROWS
                                                                           : BLAS_BY_COLUMNS);
    if (two)
        iso_blas_lay_out(second, first->by_rows ? BLAS_BY_ROWS : BLAS_BY_COLUMNS);
    job.call.op_a = first->by_rows ? 1 + conjugating : 0;
    return iso_blas_run(&job);
}

static iso_status triangular(iso_stream *stream, iso_blas_routine routine, const iso_tensor *y,
                             const iso_tensor *a, const iso_tensor *x, iso_scalar alpha,
                             unsigned flags)
{
    blas_job job;
    blas_operand *triangle = &job.operands[BLAS_SLOT_A];
    ISO_TRY(iso_blas_begin(&job, stream, routine, flags,
                           ISO_BLAS_LOWER | ISO_BLAS_UNIT | ISO_BLAS_RIGHT | ISO_BLAS_TRANSPOSE |
                               ISO_BLAS_CONJUGATE));
    ISO_TRY(iso_blas_add(&job, BLAS_SLOT_A, "a", a, 2));
    ISO_TRY(iso_blas_add(&job, BLAS_SLOT_C, "y", y, 2));
    ISO_TRY(iso_blas_add_source(&job, x));
    ISO_TRY(iso_blas_add_scalar(&job, 0, "alpha", alpha, a->dtype));
    ISO_TRY(iso_blas_check_shapes(&job, fits_side(&job),
                                  job.call.right ? "(n, n) and (m, n)" : "(m, m) and (m, n)"));
    follow_output(&job);
    if (flags & ISO_BLAS_TRANSPOSE) {
        iso_blas_transpose(triangle);
        job.call.lower ^= 1;
    }
    job.call.op_a = iso_blas_lay_out_factor(triangle, flags & ISO_BLAS_CONJUGATE);
    job.call.lower ^= triangle->by_rows;
    return iso_blas_run(&job);
}

iso_status iso_blas_hemm(iso_stream *stream, const iso_tensor *c, const iso_tensor *a,
                         const iso_tensor *b, iso_scalar alpha, iso_scalar beta, unsigned flags)
{
    iso_begin(__func__);
    return symmetric(stream, ISO_BLAS_HEMM, c, a, b, alpha, beta, flags);
}

iso_status iso_blas_symm(iso_stream *stream, const iso_tensor *c, const iso_tensor *a,
                         const iso_tensor *b, iso_scalar alpha, iso_scalar beta, unsigned flags)
{
    iso_begin(__func__);
    return symmetric(stream, ISO_BLAS_SYMM, c, a, b, alpha, beta, flags);
}

iso_status iso_blas_herk(iso_stream *stream, const iso_tensor *c, const iso_tensor *a,
                         iso_scalar alpha, iso_scalar beta, unsigned flags)
{
    iso_begin(__func__);
    return update(stream, ISO_BLAS_HERK, c, a, a, alpha, beta, flags);
}

iso_status iso_blas_syrk(iso_stream *stream, const iso_tensor *c, const iso_tensor *a,
                         iso_scalar alpha, iso_scalar beta, unsigned flags)
{
    iso_begin(__func__);
    return update(stream, ISO_BLAS_SYRK, c, a, a, alpha, beta, flags);
}

iso_status iso_blas_her2k(iso_stream *stream, const iso_tensor *c, const iso_tensor *a,
                          const iso_tensor *b, iso_scalar alpha, iso_scalar beta, unsigned flags)
{
    iso_begin(__func__);
    return update(stream, ISO_BLAS_HER2K, c, a, b, alpha, beta, flags);
}

iso_status iso_blas_syr2k(iso_stream *stream, const iso_tensor *c, const iso_tensor *a,
                          const iso_tensor *b, iso_scalar alpha, iso_scalar beta, unsigned flags)
{
    iso_begin(__func__);
    return update(stream, ISO_BLAS_SYR2K, c, a, b, alpha, beta, flags);
}

iso_status iso_blas_trmm(iso_stream *stream, const iso_tensor *y, const iso_tensor *a,
                         const iso_tensor *x, iso_scalar alpha, unsigned flags)
{
    iso_begin(__func__);
    return triangular(stream, ISO_BLAS_TRMM, y, a, x, alpha, flags);
}

iso_status iso_blas_trsm(iso_stream *stream, const iso_tensor *y, const iso_tensor *a,
                         const iso_tensor *x, iso_scalar alpha, unsigned flags)
{
    iso_begin(__func__);
    return triangular(stream, ISO_BLAS_TRSM, y, a, x, alpha, flags);
}
