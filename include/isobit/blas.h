/* BLAS on streams, run by the device's vendor library. The bits of these results
 * depend on that library, so they may differ between devices.
 *
 * One function serves float32, float64, complex64 and complex128: all of a call's
 * views have the same dtype, unless it says otherwise. Order, increments and, in
 * general, transposition come from the views. One that the library cannot take is
 * packed through scratch. Each extent is at most 2^31 - 1.
 *
 * In levels 2 and 3, leading axes are a batch: those of the inputs broadcast to
 * the output's. The output may not overlap an input. On real views, conjugation
 * has no effect, and a Hermitian routine is the symmetric one.
 *
 * With beta 0, the output's earlier values are ignored. With alpha 0 or k 0, the
 * inputs are ignored and the output is only scaled. Both hold for NaNs too. */
#ifndef ISOBIT_BLAS_H
#define ISOBIT_BLAS_H

#include <isobit/runtime.h>

#ifdef __cplusplus
extern "C" {
#endif

/** A coefficient: real + i imag or, if `address` is set, the value of `dtype`
 * that lies there, on the stream's device, when the work runs. That dtype must
 * be the routine's, or its real part's where the coefficient is real. */
typedef struct iso_scalar {
    double real, imag;
    const void *address;
    iso_dtype dtype;
} iso_scalar;

static inline iso_scalar iso_complex(double real, double imag)
{
    iso_scalar scalar = {real, imag, NULL, ISO_C128};
    return scalar;
}

static inline iso_scalar iso_real(double value) { return iso_complex(value, 0); }

static inline iso_scalar iso_scalar_at(const void *address, iso_dtype dtype)
{
    iso_scalar scalar = {0, 0, address, dtype};
    return scalar;
}

/** Flags. A routine refuses those that it does not list. */
enum {
    ISO_BLAS_LOWER = 1,      /**< The view's lower triangle is the one in use, not its upper. */
    ISO_BLAS_UNIT = 2,       /**< a's diagonal is all ones, and is not read. */
    ISO_BLAS_RIGHT = 4,      /**< a is the right factor, not the left. */
    ISO_BLAS_TRANSPOSE = 8,  /**< The matrix that a holds is transposed before use. */
    ISO_BLAS_CONJUGATE = 16, /**< It is conjugated; in a rank update, so is b. */
    ISO_BLAS_CONJUGATE_B = 32
};

/** Loads the BLAS for a kind of device and gives its name and version, which
 * last until another table is registered. If it is missing, the status is
 * ISO_ERR_UNAVAILABLE and the message names what to install. */
ISO_API iso_status iso_blas_library(iso_device_kind kind, const char **description);

/** The most scratch that any routine but gemm takes for these views: enough to
 * pack them all and save one. `data` is not looked at, and the library's own memory is not counted.
 */
ISO_API iso_status iso_blas_workspace_size(iso_stream *stream, size_t count,
                                           const iso_tensor *const *views, size_t *bytes);

/* ---- Level 1: vectors ----
 *
 * A `result` has one element, on the stream's device or on the CPU. For one on
 * the CPU, the call waits for a GPU, and is refused during capture. */

/** result = the sum of |Re x| + |Im x|. It is real. */
ISO_API iso_status iso_blas_asum(iso_stream *stream, const iso_tensor *result, const iso_tensor *x);

/** result = the 2-norm of x, which is real. Its squares neither overflow nor underflow. */
ISO_API iso_status iso_blas_nrm2(iso_stream *stream, const iso_tensor *result, const iso_tensor *x);

/** result = the index, from 0, of the first NaN, or else of the first largest or
 * smallest |Re x| + |Im x|. It is int64, and -1 if x is empty. */
ISO_API iso_status iso_blas_iamax(iso_stream *stream, const iso_tensor *result,
                                  const iso_tensor *x);
ISO_API iso_status iso_blas_iamin(iso_stream *stream, const iso_tensor *result,
                                  const iso_tensor *x);

/** result = the sum of x y. dotu is the same, and dotc conjugates x. */
ISO_API iso_status iso_blas_dot(iso_stream *stream, const iso_tensor *result, const iso_tensor *x,
                                const iso_tensor *y);
ISO_API iso_status iso_blas_dotu(iso_stream *stream, const iso_tensor *result, const iso_tensor *x,
                                 const iso_tensor *y);
ISO_API iso_status iso_blas_dotc(iso_stream *stream, const iso_tensor *result, const iso_tensor *x,
                                 const iso_tensor *y);

/** y += alpha x */
ISO_API iso_status iso_blas_axpy(iso_stream *stream, const iso_tensor *y, const iso_tensor *x,
                                 iso_scalar alpha);

/** x *= alpha. An alpha of 0 multiplies too, so NaN and infinity give NaN. One
 * that is real, on the host or by its dtype, multiplies each part alone. */
ISO_API iso_status iso_blas_scal(iso_stream *stream, const iso_tensor *x, iso_scalar alpha);

ISO_API iso_status iso_blas_copy(iso_stream *stream, const iso_tensor *y, const iso_tensor *x);
ISO_API iso_status iso_blas_swap(iso_stream *stream, const iso_tensor *x, const iso_tensor *y);

/** (x, y) = (c x + s y, c y - s x), for real c and s. */
ISO_API iso_status iso_blas_rot(iso_stream *stream, const iso_tensor *x, const iso_tensor *y,
                                iso_scalar c, iso_scalar s);

/** Applies the modified rotation that rotmg made. For real views. `parameters` are 5
 * without gaps, on the stream's device or on the CPU. */
ISO_API iso_status iso_blas_rotm(iso_stream *stream, const iso_tensor *x, const iso_tensor *y,
                                 const iso_tensor *parameters);

/** These construct rotations, as BLAS defines. Each view has one element, but for the 5
 * parameters. All lie on the stream's device, or all on the CPU. c is real, as is all of rotmg.
 * They return for any input, and give the same numbers on every device. */
ISO_API iso_status iso_blas_rotg(iso_stream *stream, const iso_tensor *a, const iso_tensor *b,
                                 const iso_tensor *c, const iso_tensor *s);
ISO_API iso_status iso_blas_rotmg(iso_stream *stream, const iso_tensor *d1, const iso_tensor *d2,
                                  const iso_tensor *x1, const iso_tensor *y1,
                                  const iso_tensor *parameters);

/* ---- Level 2: a matrix and vectors ----
 *
 * A band with kl diagonals below the main one and ku above has the shape
 * (kl + ku + 1, columns), and holds A[i, j] at [ku + i - j, j]. A triangle's k is
 * its kl or its ku. A packed triangle is a vector of its columns, one after another.
 * The symmetric routines are for real views alone. */

/** y = alpha a x + beta y. Flags: TRANSPOSE, CONJUGATE. */
ISO_API iso_status iso_blas_gemv(iso_stream *stream, const iso_tensor *y, const iso_tensor *a,
                                 const iso_tensor *x, iso_scalar alpha, iso_scalar beta,
                                 unsigned flags);
ISO_API iso_status iso_blas_gbmv(iso_stream *stream, const iso_tensor *y, const iso_tensor *a,
                                 const iso_tensor *x, iso_scalar alpha, iso_scalar beta, int64_t kl,
                                 int64_t ku, unsigned flags);

/** The same for a Hermitian or symmetric a: full, a band, or packed. Flags: LOWER. */
ISO_API iso_status iso_blas_hemv(iso_stream *stream, const iso_tensor *y, const iso_tensor *a,
                                 const iso_tensor *x, iso_scalar alpha, iso_scalar beta,
                                 unsigned flags);
ISO_API iso_status iso_blas_symv(iso_stream *stream, const iso_tensor *y, const iso_tensor *a,
                                 const iso_tensor *x, iso_scalar alpha, iso_scalar beta,
                                 unsigned flags);
ISO_API iso_status iso_blas_hbmv(iso_stream *stream, const iso_tensor *y, const iso_tensor *a,
                                 const iso_tensor *x, iso_scalar alpha, iso_scalar beta, int64_t k,
                                 unsigned flags);
ISO_API iso_status iso_blas_sbmv(iso_stream *stream, const iso_tensor *y, const iso_tensor *a,
                                 const iso_tensor *x, iso_scalar alpha, iso_scalar beta, int64_t k,
                                 unsigned flags);
ISO_API iso_status iso_blas_hpmv(iso_stream *stream, const iso_tensor *y, const iso_tensor *a,
                                 const iso_tensor *x, iso_scalar alpha, iso_scalar beta,
                                 unsigned flags);
ISO_API iso_status iso_blas_spmv(iso_stream *stream, const iso_tensor *y, const iso_tensor *a,
                                 const iso_tensor *x, iso_scalar alpha, iso_scalar beta,
                                 unsigned flags);

/** y = a x, or the solution of a y = x, for a triangular a: full, a band, or packed. y has
 * the shape of x, and may be x itself. Flags: LOWER, UNIT, TRANSPOSE, CONJUGATE. */
ISO_API iso_status iso_blas_trmv(iso_stream *stream, const iso_tensor *y, const iso_tensor *a,
                                 const iso_tensor *x, unsigned flags);
ISO_API iso_status iso_blas_trsv(iso_stream *stream, const iso_tensor *y, const iso_tensor *a,
                                 const iso_tensor *x, unsigned flags);
ISO_API iso_status iso_blas_tbmv(iso_stream *stream, const iso_tensor *y, const iso_tensor *a,
                                 const iso_tensor *x, int64_t k, unsigned flags);
ISO_API iso_status iso_blas_tbsv(iso_stream *stream, const iso_tensor *y, const iso_tensor *a,
                                 const iso_tensor *x, int64_t k, unsigned flags);
ISO_API iso_status iso_blas_tpmv(iso_stream *stream, const iso_tensor *y, const iso_tensor *a,
                                 const iso_tensor *x, unsigned flags);
ISO_API iso_status iso_blas_tpsv(iso_stream *stream, const iso_tensor *y, const iso_tensor *a,
                                 const iso_tensor *x, unsigned flags);

/** a += alpha x y', where ' transposes. geru is the same, and gerc conjugates y. */
ISO_API iso_status iso_blas_ger(iso_stream *stream, const iso_tensor *a, const iso_tensor *x,
                                const iso_tensor *y, iso_scalar alpha);
ISO_API iso_status iso_blas_geru(iso_stream *stream, const iso_tensor *a, const iso_tensor *x,
                                 const iso_tensor *y, iso_scalar alpha);
ISO_API iso_status iso_blas_gerc(iso_stream *stream, const iso_tensor *a, const iso_tensor *x,
                                 const iso_tensor *y, iso_scalar alpha);

/** a += alpha x x*, where * transposes and conjugates, and alpha is real. a is full or
 * packed, and only one triangle of it is touched. Flags: LOWER. */
ISO_API iso_status iso_blas_her(iso_stream *stream, const iso_tensor *a, const iso_tensor *x,
                                iso_scalar alpha, unsigned flags);
ISO_API iso_status iso_blas_syr(iso_stream *stream, const iso_tensor *a, const iso_tensor *x,
                                iso_scalar alpha, unsigned flags);
ISO_API iso_status iso_blas_hpr(iso_stream *stream, const iso_tensor *a, const iso_tensor *x,
                                iso_scalar alpha, unsigned flags);
ISO_API iso_status iso_blas_spr(iso_stream *stream, const iso_tensor *a, const iso_tensor *x,
                                iso_scalar alpha, unsigned flags);

/** a += alpha x y* + (alpha x y*)*, likewise but for any alpha. */
ISO_API iso_status iso_blas_her2(iso_stream *stream, const iso_tensor *a, const iso_tensor *x,
                                 const iso_tensor *y, iso_scalar alpha, unsigned flags);
ISO_API iso_status iso_blas_syr2(iso_stream *stream, const iso_tensor *a, const iso_tensor *x,
                                 const iso_tensor *y, iso_scalar alpha, unsigned flags);
ISO_API iso_status iso_blas_hpr2(iso_stream *stream, const iso_tensor *a, const iso_tensor *x,
                                 const iso_tensor *y, iso_scalar alpha, unsigned flags);
ISO_API iso_status iso_blas_spr2(iso_stream *stream, const iso_tensor *a, const iso_tensor *x,
                                 const iso_tensor *y, iso_scalar alpha, unsigned flags);

/* ---- Level 3: matrices. gemm.h has gemm. ---- */

/** c = alpha a b + beta c, for a Hermitian or symmetric a. Flags: LOWER, RIGHT. */
ISO_API iso_status iso_blas_hemm(iso_stream *stream, const iso_tensor *c, const iso_tensor *a,
                                 const iso_tensor *b, iso_scalar alpha, iso_scalar beta,
                                 unsigned flags);
ISO_API iso_status iso_blas_symm(iso_stream *stream, const iso_tensor *c, const iso_tensor *a,
                                 const iso_tensor *b, iso_scalar alpha, iso_scalar beta,
                                 unsigned flags);

/** c = alpha a a* + beta c, or with a' for syrk, on one triangle of c. herk's alpha and beta
 * are real. Flags: LOWER, and for herk CONJUGATE: a* a takes that and a transposed view. */
ISO_API iso_status iso_blas_herk(iso_stream *stream, const iso_tensor *c, const iso_tensor *a,
                                 iso_scalar alpha, iso_scalar beta, unsigned flags);
ISO_API iso_status iso_blas_syrk(iso_stream *stream, const iso_tensor *c, const iso_tensor *a,
                                 iso_scalar alpha, iso_scalar beta, unsigned flags);

/** c = alpha a b* + (alpha a b*)* + beta c, likewise. her2k's beta is real. */
ISO_API iso_status iso_blas_her2k(iso_stream *stream, const iso_tensor *c, const iso_tensor *a,
                                  const iso_tensor *b, iso_scalar alpha, iso_scalar beta,
                                  unsigned flags);
ISO_API iso_status iso_blas_syr2k(iso_stream *stream, const iso_tensor *c, const iso_tensor *a,
                                  const iso_tensor *b, iso_scalar alpha, iso_scalar beta,
                                  unsigned flags);

/** y = alpha a x, or the solution of a y = alpha x, for a triangular a. y has the shape of
 * x, and may be x itself. Flags: LOWER, UNIT, RIGHT, TRANSPOSE, CONJUGATE. */
ISO_API iso_status iso_blas_trmm(iso_stream *stream, const iso_tensor *y, const iso_tensor *a,
                                 const iso_tensor *x, iso_scalar alpha, unsigned flags);
ISO_API iso_status iso_blas_trsm(iso_stream *stream, const iso_tensor *y, const iso_tensor *a,
                                 const iso_tensor *x, iso_scalar alpha, unsigned flags);

#ifdef __cplusplus
}
#endif
#endif
