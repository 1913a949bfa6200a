/* The routines on a matrix and vectors.
 *
 * A library sees a matrix that lies by rows as its transpose, and cannot conjugate one without
 * transposing it. For that, the whole equation is conjugated, which copies only the vectors. */
#include "blas/job.h"

#include <isobit/gemm.h>

enum { ANY_OP = ISO_BLAS_TRANSPOSE | ISO_BLAS_CONJUGATE };

typedef enum storage { FULL, BAND, PACKED } storage;

/* A routine on one triangle of a square matrix. */
typedef struct form {
    iso_blas_routine routine;
    storage storage;
    int64_t k;
    unsigned flags;
    bool symmetric;
} form;

static iso_status check_bandwidth(const char *name, int64_t value)
{
    if (value < 0 || value >= INT32_MAX)
        return ISO_FAIL(ISO_ERR_ARGUMENT, "%s is %" PRId64 "; it must be from 0 to %d", name, value,
                        INT32_MAX - 1);
    return ISO_OK;
}

static iso_status begin_triangle(blas_job *job, iso_stream *stream, const form *f, unsigned allowed,
                                 blas_slot slot, const iso_tensor *a)
{
    ISO_TRY(iso_blas_begin(job, stream, f->routine, f->flags, ISO_BLAS_LOWER | allowed));
    ISO_TRY(iso_blas_add(job, slot, "a", a, f->storage == PACKED ? 1 : 2));
    job->call.k = f->k;
    ISO_TRY(check_bandwidth("k", f->k));
    return f->symmetric ? iso_blas_check_real(job, "the Hermitian one") : ISO_OK;
}

/* Every vector has the size of the matrix in `slot`. */
static iso_status check_triangle(blas_job *job, const form *f, blas_slot slot)
{
    static const char *const patterns[] = {"(n, n) for a, and (n) for the rest",
                                           "(k + 1, n) for a, and (n) for the rest",
                                           "(n (n + 1) / 2) for a, and (n) for the rest"};
    const blas_operand *a = &job->operands[slot];
    const int64_t n = blas_rows(&job->operands[BLAS_SLOT_C - slot]);
    const blas_operand *b = &job->operands[BLAS_SLOT_B];
    const int64_t rows[] = {n, f->k + 1, n * (n + 1) / 2};
    job->call.n = n;
    return iso_blas_check_shapes(job,
                                 blas_rows(a) == rows[f->storage] &&
                                     (f->storage == PACKED || blas_columns(a) == n) &&
                                     (!b->name || blas_rows(b) == n),
                                 patterns[f->storage]);
}

/* Lays out a and the vectors for a product, given what the library is to do to a's storage. */
static void lay_out_product(blas_job *job, bool transposes, bool conjugates)
{
    conjugates = conjugates && iso_is_complex(job->call.dtype);
    job->call.op_a = transposes ? 1 + conjugates : 0;
    job->conjugates_scalars = conjugates && !transposes;
    for (blas_slot slot = BLAS_SLOT_B; slot < BLAS_SLOTS; slot++)
        if (job->operands[slot].name)
            iso_blas_lay_out_vector(&job->operands[slot], job->conjugates_scalars);
}

static bool lay_out_matrix(blas_job *job, storage kind)
{
    blas_operand *a = &job->operands[BLAS_SLOT_A];
    iso_blas_lay_out(a, kind == FULL ? BLAS_ANY_ORDER : BLAS_BY_COLUMNS);
    job->call.lower ^= a->by_rows;
    return a->by_rows;
}

/* For gemv, `band` is NULL. */
static iso_status plan_general(blas_job *job, iso_stream *stream, const iso_tensor *y,
                               const iso_tensor *a, const iso_tensor *x, iso_scalar alpha,
                               iso_scalar beta, const int64_t *band, unsigned flags)
{
    ISO_TRY(iso_blas_begin(job, stream, band ? ISO_BLAS_GBMV : ISO_BLAS_GEMV, flags, ANY_OP));
    ISO_TRY(iso_blas_add(job, BLAS_SLOT_A, "a", a, 2));
    ISO_TRY(iso_blas_add(job, BLAS_SLOT_B, "x", x, 1));
    ISO_TRY(iso_blas_add(job, BLAS_SLOT_C, "y", y, 1));
    ISO_TRY(iso_blas_add_alpha_beta(job, alpha, beta, a->dtype));
    const bool transposed = flags & ISO_BLAS_TRANSPOSE;
    const int64_t m = blas_rows(&job->operands[transposed ? BLAS_SLOT_B : BLAS_SLOT_C]);
    const int64_t n = blas_rows(&job->operands[transposed ? BLAS_SLOT_C : BLAS_SLOT_B]);
    const blas_operand *matrix = &job->operands[BLAS_SLOT_A];
    static const char *const patterns[2][2] = {
        {"(m, n), (n) and (m)", "(m, n), (m) and (n)"},
        {"(kl + ku + 1, n), (n) and (m)", "(kl + ku + 1, n), (m) and (n)"}};
    ISO_TRY(iso_blas_check_shapes(
        job, blas_rows(matrix) == (band ? band[0] + band[1] + 1 : m) && blas_columns(matrix) == n,
        patterns[band != NULL][transposed]));
    const bool by_rows = lay_out_matrix(job, band ? BAND : FULL);
    lay_out_product(job, transposed != by_rows, flags & ISO_BLAS_CONJUGATE);
    job->call.m = by_rows ? n : m;
    job->call.n = by_rows ? m : n;
    job->call.kl = band ? band[0] : 0;
    job->call.ku = band ? band[1] : 0;
    return ISO_OK;
}

static iso_status hermitian(iso_stream *stream, const form *f, const iso_tensor *y,
                            const iso_tensor *a, const iso_tensor *x, iso_scalar alpha,
                            iso_scalar beta)
{
    blas_job job;
    ISO_TRY(begin_triangle(&job, stream, f, 0, BLAS_SLOT_A, a));
    ISO_TRY(iso_blas_add(&job, BLAS_SLOT_B, "x", x, 1));
    ISO_TRY(iso_blas_add(&job, BLAS_SLOT_C, "y", y, 1));
    ISO_TRY(iso_blas_add_alpha_beta(&job, alpha, beta, a->dtype));
    ISO_TRY(check_triangle(&job, f, BLAS_SLOT_A));
    lay_out_product(&job, false, lay_out_matrix(&job, f->storage));
    return iso_blas_run(&job);
}

static iso_status triangular(iso_stream *stream, const form *f, const iso_tensor *y,
                             const iso_tensor *a, const iso_tensor *x)
{
    blas_job job;
    ISO_TRY(begin_triangle(&job, stream, f, ISO_BLAS_UNIT | ANY_OP, BLAS_SLOT_A, a));
    ISO_TRY(iso_blas_add(&job, BLAS_SLOT_C, "y", y, 1));
    ISO_TRY(iso_blas_add_source(&job, x));
    ISO_TRY(check_triangle(&job, f, BLAS_SLOT_A));
    const bool transposed = f->flags & ISO_BLAS_TRANSPOSE;
    lay_out_product(&job, transposed != lay_out_matrix(&job, f->storage),
                    f->flags & ISO_BLAS_CONJUGATE);
    return iso_blas_run(&job);
}

static iso_status outer(iso_stream *stream, const iso_tensor *a, const iso_tensor *x,
                        const iso_tensor *y, iso_scalar alpha, bool conjugates)
{
    blas_job job;
    blas_operand *left = &job.operands[BLAS_SLOT_A];
    blas_operand *right = &job.operands[BLAS_SLOT_B];
    const blas_operand *matrix = &job.operands[BLAS_SLOT_C];
    ISO_TRY(iso_blas_begin(&job, stream, ISO_BLAS_GERU, 0, 0));
    ISO_TRY(iso_blas_add(&job, BLAS_SLOT_A, "x", x, 1));
    ISO_TRY(iso_blas_add(&job, BLAS_SLOT_B, "y", y, 1));
    ISO_TRY(iso_blas_add(&job, BLAS_SLOT_C, "a", a, 2));
    ISO_TRY(iso_blas_add_scalar(&job, 0, "alpha", alpha, a->dtype));
    ISO_TRY(iso_blas_check_shapes(
        &job, blas_rows(left) == blas_rows(matrix) && blas_rows(right) == blas_columns(matrix),
        "(m), (n) and (m, n)"));
    const bool transposed = iso_blas_lay_out_output(&job);
    if (transposed)
        iso_blas_swap_operands(left, right);
    else if (conjugates)
        job.call.routine = ISO_BLAS_GERC;
    iso_blas_lay_out_vector(left, transposed && conjugates);
    iso_blas_lay_out_vector(right, false);
    job.call.m = blas_rows(left);
    job.call.n = blas_rows(right);
    return iso_blas_run(&job);
}

/* The transpose of a takes the conjugates of the vectors, in the other order. */
static iso_status update(iso_stream *stream, const form *f, const iso_tensor *a,
                         const iso_tensor *x, const iso_tensor *y, iso_scalar alpha)
{
    const bool two = f->routine >= ISO_BLAS_HER2;
    blas_job job;
    ISO_TRY(begin_triangle(&job, stream, f, 0, BLAS_SLOT_C, a));
    ISO_TRY(iso_blas_add(&job, BLAS_SLOT_A, "x", x, 1));
    if (two)
        ISO_TRY(iso_blas_add(&job, BLAS_SLOT_B, "y", y, 1));
    ISO_TRY(iso_blas_add_scalar(&job, 0, "alpha", alpha, two ? a->dtype : iso_real_part(a->dtype)));
    ISO_TRY(check_triangle(&job, f, BLAS_SLOT_C));
    const bool transposed = iso_blas_lay_out_output(&job);
    job.call.lower ^= transposed;
    if (two && transposed)
        iso_blas_swap_operands(&job.operands[BLAS_SLOT_A], &job.operands[BLAS_SLOT_B]);
    for (int slot = 0; slot <= two; slot++)
        iso_blas_lay_out_vector(&job.operands[slot], transposed);
    return iso_blas_run(&job);
}

iso_status iso_blas_gemv(iso_stream *stream, const iso_tensor *y, const iso_tensor *a,
                         const iso_tensor *x, iso_scalar alpha, iso_scalar beta, unsigned flags)
{
    iso_begin(__func__);
    blas_job job;
    ISO_TRY(plan_general(&job, stream, y, a, x, alpha, beta, NULL, flags));
    return iso_blas_run(&job);
}

iso_status iso_blas_gemv_time(iso_stream *stream, const iso_tensor *y, const iso_tensor *a,
                              const iso_tensor *x, unsigned flags, double *seconds)
{
    iso_begin(__func__);
    blas_job job;
    ISO_TRY(plan_general(&job, stream, y, a, x, iso_real(1), iso_real(0), NULL, flags));
    return iso_blas_time(&job, seconds);
}

iso_status iso_blas_gbmv(iso_stream *stream, const iso_tensor *y, const iso_tensor *a,
                         const iso_tensor *x, iso_scalar alpha, iso_scalar beta, int64_t kl,
                         int64_t ku, unsigned flags)
{
    iso_begin(__func__);
    ISO_TRY(check_bandwidth("kl", kl));
    ISO_TRY(check_bandwidth("ku", ku));
    blas_job job;
    ISO_TRY(plan_general(&job, stream, y, a, x, alpha, beta, (const int64_t[]){kl, ku}, flags));
    return iso_blas_run(&job);
}

iso_status iso_blas_hemv(iso_stream *stream, const iso_tensor *y, const iso_tensor *a,
                         const iso_tensor *x, iso_scalar alpha, iso_scalar beta, unsigned flags)
{
    iso_begin(__func__);
    return hermitian(stream, &(form){ISO_BLAS_HEMV, FULL, 0, flags, false}, y, a, x, alpha, beta);
}

iso_status iso_blas_symv(iso_stream *stream, const iso_tensor *y, const iso_tensor *a,
                         const iso_tensor *x, iso_scalar alpha, iso_scalar beta, unsigned flags)
{
    iso_begin(__func__);
    return hermitian(stream, &(form){ISO_BLAS_HEMV, FULL, 0, flags, true}, y, a, x, alpha, beta);
}

iso_status iso_blas_hbmv(iso_stream *stream, const iso_tensor *y, const iso_tensor *a,
                         const iso_tensor *x, iso_scalar alpha, iso_scalar beta, int64_t k,
                         unsigned flags)
{
    iso_begin(__func__);
    return hermitian(stream, &(form){ISO_BLAS_HBMV, BAND, k, flags, false}, y, a, x, alpha, beta);
}

iso_status iso_blas_sbmv(iso_stream *stream, const iso_tensor *y, const iso_tensor *a,
                         const iso_tensor *x, iso_scalar alpha, iso_scalar beta, int64_t k,
                         unsigned flags)
{
    iso_begin(__func__);
    return hermitian(stream, &(form){ISO_BLAS_HBMV, BAND, k, flags, true}, y, a, x, alpha, beta);
}

iso_status iso_blas_hpmv(iso_stream *stream, const iso_tensor *y, const iso_tensor *a,
                         const iso_tensor *x, iso_scalar alpha, iso_scalar beta, unsigned flags)
{
    iso_begin(__func__);
    return hermitian(stream, &(form){ISO_BLAS_HPMV, PACKED, 0, flags, false}, y, a, x, alpha, beta);
}

iso_status iso_blas_spmv(iso_stream *stream, const iso_tensor *y, const iso_tensor *a,
                         const iso_tensor *x, iso_scalar alpha, iso_scalar beta, unsigned flags)
{
    iso_begin(__func__);
    return hermitian(stream, &(form){ISO_BLAS_HPMV, PACKED, 0, flags, true}, y, a, x, alpha, beta);
}

iso_status iso_blas_trmv(iso_stream *stream, const iso_tensor *y, const iso_tensor *a,
                         const iso_tensor *x, unsigned flags)
{
    iso_begin(__func__);
    return triangular(stream, &(form){ISO_BLAS_TRMV, FULL, 0, flags, false}, y, a, x);
}

iso_status iso_blas_trsv(iso_stream *stream, const iso_tensor *y, const iso_tensor *a,
                         const iso_tensor *x, unsigned flags)
{
    iso_begin(__func__);
    return triangular(stream, &(form){ISO_BLAS_TRSV, FULL, 0, flags, false}, y, a, x);
}

iso_status iso_blas_tbmv(iso_stream *stream, const iso_tensor *y, const iso_tensor *a,
                         const iso_tensor *x, int64_t k, unsigned flags)
{
    iso_begin(__func__);
    return triangular(stream, &(form){ISO_BLAS_TBMV, BAND, k, flags, false}, y, a, x);
}

iso_status iso_blas_tbsv(iso_stream *stream, const iso_tensor *y, const iso_tensor *a,
                         const iso_tensor *x, int64_t k, unsigned flags)
{
    iso_begin(__func__);
    return triangular(stream, &(form){ISO_BLAS_TBSV, BAND, k, flags, false}, y, a, x);
}

iso_status iso_blas_tpmv(iso_stream *stream, const iso_tensor *y, const iso_tensor *a,
                         const iso_tensor *x, unsigned flags)
{
    iso_begin(__func__);
    return triangular(stream, &(form){ISO_BLAS_TPMV, PACKED, 0, flags, false}, y, a, x);
}

iso_status iso_blas_tpsv(iso_stream *stream, const iso_tensor *y, const iso_tensor *a,
                         const iso_tensor *x, unsigned flags)
{
    iso_begin(__func__);
    return triangular(stream, &(form){ISO_BLAS_TPSV, PACKED, 0, flags, false}, y, a, x);
}

iso_status iso_blas_ger(iso_stream *stream, const iso_tensor *a, const iso_tensor *x,
                        const iso_tensor *y, iso_scalar alpha)
{
    iso_begin(__func__);
    return outer(stream, a, x, y, alpha, false);
}

iso_status iso_blas_geru(iso_stream *stream, const iso_tensor *a, const iso_tensor *x,
                         const iso_tensor *y, iso_scalar alpha)
{
    iso_begin(__func__);
    return outer(stream, a, x, y, alpha, false);
}

iso_status iso_blas_gerc(iso_stream *stream, const iso_tensor *a, const iso_tensor *x,
                         const iso_tensor *y, iso_scalar alpha)
{
    iso_begin(__func__);
    return outer(stream, a, x, y, alpha, true);
}

iso_status iso_blas_her(iso_stream *stream, const iso_tensor *a, const iso_tensor *x,
                        iso_scalar alpha, unsigned flags)
{
    iso_begin(__func__);
    return update(stream, &(form){ISO_BLAS_HER, FULL, 0, flags, false}, a, x, x, alpha);
}

iso_status iso_blas_syr(iso_stream *stream, const iso_tensor *a, const iso_tensor *x,
                        iso_scalar alpha, unsigned flags)
{
    iso_begin(__func__);
    return update(stream, &(form){ISO_BLAS_HER, FULL, 0, flags, true}, a, x, x, alpha);
}

iso_status iso_blas_hpr(iso_stream *stream, const iso_tensor *a, const iso_tensor *x,
                        iso_scalar alpha, unsigned flags)
{
    iso_begin(__func__);
    return update(stream, &(form){ISO_BLAS_HPR, PACKED, 0, flags, false}, a, x, x, alpha);
}

iso_status iso_blas_spr(iso_stream *stream, const iso_tensor *a, const iso_tensor *x,
                        iso_scalar alpha, unsigned flags)
{
    iso_begin(__func__);
    return update(stream, &(form){ISO_BLAS_HPR, PACKED, 0, flags, true}, a, x, x, alpha);
}

iso_status iso_blas_her2(iso_stream *stream, const iso_tensor *a, const iso_tensor *x,
                         const iso_tensor *y, iso_scalar alpha, unsigned flags)
{
    iso_begin(__func__);
    return update(stream, &(form){ISO_BLAS_HER2, FULL, 0, flags, false}, a, x, y, alpha);
}

iso_status iso_blas_syr2(iso_stream *stream, const iso_tensor *a, const iso_tensor *x,
                         const iso_tensor *y, iso_scalar alpha, unsigned flags)
{
    iso_begin(__func__);
    return update(stream, &(form){ISO_BLAS_HER2, FULL, 0, flags, true}, a, x, y, alpha);
}

iso_status iso_blas_hpr2(iso_stream *stream, const iso_tensor *a, const iso_tensor *x,
                         const iso_tensor *y, iso_scalar alpha, unsigned flags)
{
    iso_begin(__func__);
    return update(stream, &(form){ISO_BLAS_HPR2, PACKED, 0, flags, false}, a, x, y, alpha);
}

iso_status iso_blas_spr2(iso_stream *stream, const iso_tensor *a, const iso_tensor *x,
                         const iso_tensor *y, iso_scalar alpha, unsigned flags)
{
    iso_begin(__func__);
    return update(stream, &(form){ISO_BLAS_HPR2, PACKED, 0, flags, true}, a, x, y, alpha);
}
