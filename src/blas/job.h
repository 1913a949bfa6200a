/* A BLAS call on its way from views to the forms that a library takes.
 *
 * A routine adds its operands and scalars, checks their shapes, chooses a layout for each operand,
 * fills in the call's options and extents, and runs the job. */
#pragma once

#include "blas/library.h"
#include "runtime/sizes.h"
#include "runtime/tensor.h"

/* As in iso_blas_call. */
typedef enum blas_slot { BLAS_SLOT_A, BLAS_SLOT_B, BLAS_SLOT_C, BLAS_SLOTS } blas_slot;

typedef enum blas_order { BLAS_ANY_ORDER, BLAS_BY_COLUMNS, BLAS_BY_ROWS } blas_order;

typedef struct blas_operand {
    const char *name; /* NULL for a slot that is not in use */
    const iso_tensor *original;
    int rank;         /* without the batch */
    iso_tensor given; /* a vector is one column here, and a matrix may have been transposed */
    iso_tensor view;  /* the same in strides that a library takes */
    int64_t leading;  /* a matrix's leading dimension, or a vector's increment */
    bool by_rows;     /* so a library sees it transposed */
    bool packed;      /* `view` lies in scratch */
    bool conjugated;  /* and holds the conjugates */
    bool padded;      /* and zeros in its gaps */
    bool written;
    bool transposed; /* an output whose transpose was taken */
} blas_operand;

typedef struct blas_scalar {
    iso_dtype dtype;     /* 0 if it is not in use */
    const void *address; /* on the device; if NULL, it is `value` */
    _Alignas(16) uint32_t value[4];
} blas_scalar;

/* How a job gets its result: see zero_alpha.c. */
typedef enum blas_method {
    BLAS_CALL_LIBRARY,
    BLAS_SCALE_OUTPUT,
    BLAS_GUARD_LIBRARY,
    BLAS_OWN_AXPY
} blas_method;

typedef struct blas_job {
    iso_stream *stream;
    iso_blas_call call;
    blas_operand operands[BLAS_SLOTS];
    blas_scalar scalars[2];
    bool conjugates_scalars;
    const iso_tensor *source; /* if set, x, which c is to be filled with first */
    double *seconds;          /* if set, the call is timed, and c is left as it is */
    blas_method method;
    void *guard_room; /* where a guard saves the output */
    size_t guard_bytes;
    int64_t guarded_batch; /* how many of gemm_pointers's matrices that holds */
} blas_job;

enum { BLAS_ALIGNMENT = 256, BLAS_SCALAR_ROOM = 2 * BLAS_ALIGNMENT /* with slack to align */ };

/* ---- operands.c ---- */

/* Fails unless `flags` are among `allowed`. */
iso_status iso_blas_begin(blas_job *job, iso_stream *stream, iso_blas_routine routine,
                          unsigned flags, unsigned allowed);

/* Checks the device, the rank, and that each extent fits a BLAS's integers. */
iso_status iso_blas_add_any(blas_job *job, blas_slot slot, const char *name, const iso_tensor *view,
                            int rank);

/* Gives the job the dtype of a view, which must be one of BLAS's four. */
iso_status iso_blas_set_dtype(blas_job *job, const char *name, const iso_tensor *view);

/* Both: the first operand sets the dtype, and the others must have it. */
iso_status iso_blas_add(blas_job *job, blas_slot slot, const char *name, const iso_tensor *view,
                        int rank);

/* Fails unless the shapes `fit` and the batches broadcast. `pattern` follows the slots' order. */
iso_status iso_blas_check_shapes(const blas_job *job, bool fit, const char *pattern);

/* For a routine that works in place: c, which is named y, starts as x. */
iso_status iso_blas_add_source(blas_job *job, const iso_tensor *x);

iso_status iso_blas_check_real(const blas_job *job, const char *instead);

static inline int64_t blas_rows(const blas_operand *operand)
{
    return operand->given.shape[operand->given.ndim - 2];
}
static inline int64_t blas_columns(const blas_operand *operand)
{
    return operand->given.shape[operand->given.ndim - 1];
}

/* The same view, with a vector as one column. */
iso_tensor iso_blas_as_matrix(const iso_tensor *view, int rank);

/* These two come before the layout. */
void iso_blas_transpose(blas_operand *operand);
void iso_blas_swap_operands(blas_operand *first, blas_operand *second);

/* Packs the operand if it has to. A vector that is BLAS_BY_COLUMNS has no gaps. */
void iso_blas_lay_out(blas_operand *operand, blas_order order);

/* Packs it anyway, with a leading dimension that is a multiple of `unit`. */
void iso_blas_pack(blas_operand *operand, blas_order order, int64_t unit);

/* Lays out a vector, which the library is to see conjugated if `conjugated`. */
void iso_blas_lay_out_vector(blas_operand *operand, bool conjugated);

/* Lays out a matrix that the library may transpose, and gives its op. */
int iso_blas_lay_out_factor(blas_operand *operand, bool conjugated);

/* Lays out c by columns. Gives true if it took the transpose of c for that. */
bool iso_blas_lay_out_output(blas_job *job);

/* ---- scalars.c ---- */

/* `index` is 0 for alpha and 1 for beta. */
iso_status iso_blas_add_scalar(blas_job *job, int index, const char *name, iso_scalar scalar,
                               iso_dtype dtype);
iso_status iso_blas_add_alpha_beta(blas_job *job, iso_scalar alpha, iso_scalar beta,
                                   iso_dtype dtype);

/* A GPU's BLAS takes both from one side, so some go through scratch. */
bool iso_blas_scalars_need_room(const blas_job *job);
iso_status iso_blas_place_scalars(blas_job *job, char *room);

/* ---- zero_alpha.c ---- */

/* Sets the job's method, and the room that its guard needs. The output is not empty. */
void iso_blas_choose_method(blas_job *job);

/* Carries out job->call by that method. The stream is held. */
iso_status iso_blas_perform(const blas_job *job);

/* ---- run.c ---- */

/* Completes job->call for the first matrices of a batch. Packed ones have no data yet. */
void iso_blas_describe_call(blas_job *job);

/* The most that the job takes, wherever its scalars may lie. */
size_t iso_blas_scratch_bytes(const blas_job *job);

/* Checks the operands' data, and runs the job. */
iso_status iso_blas_run(blas_job *job);

/* Fails if the stream is capturing a graph. */
iso_status iso_blas_check_can_wait(iso_stream *stream);

/* Runs the job with alpha 1 and beta 0 and gives its seconds, leaving c as it is. */
iso_status iso_blas_time(blas_job *job, double *seconds);

/* ---- timing.c ---- */

/* Times work(job) on the stream, which is held. */
iso_status iso_blas_measure(blas_job *job, iso_status (*work)(blas_job *));
