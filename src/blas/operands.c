/* Checks a job's views, and finds the strides in which a library can take them. */
#include "blas/job.h"

#include "blas/iamax_plan.h"
#include "ops/matmul/product.h"

#include <stdio.h>
#include <stdlib.h>

iso_status iso_blas_begin(blas_job *job, iso_stream *stream, iso_blas_routine routine,
                          unsigned flags, unsigned allowed)
{
    ISO_REQUIRE(stream);
    if (flags & ~allowed)
        return ISO_FAIL(ISO_ERR_ARGUMENT, "flags is %#x; this routine takes only those in %#x",
                        flags, allowed);
    *job = (blas_job){.stream = stream,
                      .call = {.size = sizeof job->call,
                               .routine = routine,
                               .lower = !!(flags & ISO_BLAS_LOWER),
                               .unit = !!(flags & ISO_BLAS_UNIT),
                               .right = !!(flags & ISO_BLAS_RIGHT),
                               .batch = 1}};
    return ISO_OK;
}

iso_tensor iso_blas_as_matrix(const iso_tensor *view, int rank)
{
    iso_tensor matrix = *view;
    if (rank == 1) {
        matrix.shape[matrix.ndim] = 1;
        matrix.strides[matrix.ndim++] = 0;
    }
    return matrix;
}

iso_status iso_blas_add_any(blas_job *job, blas_slot slot, const char *name, const iso_tensor *view,
                            int rank)
{
    ISO_TRY(iso_check_view(job->stream, name, view));
    const int batch = job->call.routine < ISO_BLAS_GEMV ? 0 : ISO_MAX_DIMS - 2;
    if (view->ndim < rank || view->ndim > rank + batch)
        return ISO_FAIL(ISO_ERR_ARGUMENT, "%s has shape %s; it must be a %s%s", name,
                        iso_shape_text(view).text, rank == 1 ? "vector" : "matrix",
                        batch ? ", or a batch of them with up to 6 axes" : "");
    if (view->shape[view->ndim - rank] > INT32_MAX || view->shape[view->ndim - 1] > INT32_MAX)
        return ISO_FAIL(ISO_ERR_ARGUMENT, "%s has shape %s; a BLAS takes extents up to %d", name,
                        iso_shape_text(view).text, INT32_MAX);
    job->operands[slot] = (blas_operand){.name = name,
                                         .original = view,
                                         .rank = rank,
                                         .given = iso_blas_as_matrix(view, rank),
                                         .written = slot == BLAS_SLOT_C};
    return ISO_OK;
}

iso_status iso_blas_add(blas_job *job, blas_slot slot, const char *name, const iso_tensor *view,
                        int rank)
{
    ISO_TRY(iso_blas_add_any(job, slot, name, view, rank));
    return job->call.dtype ? iso_check_dtype(name, view, job->call.dtype)
                           : iso_blas_set_dtype(job, name, view);
}

iso_status iso_blas_set_dtype(blas_job *job, const char *name, const iso_tensor *view)
{
    if (!blas_is_standard(view->dtype))
        return ISO_FAIL(ISO_ERR_DTYPE,
                        "%s is %s; convert it to float32, float64, complex64 or complex128", name,
                        iso_dtype_name(view->dtype));
    job->call.dtype = job->call.c_dtype = view->dtype;
    return ISO_OK;
}

iso_status iso_blas_check_real(const blas_job *job, const char *instead)
{
    if (iso_is_complex(job->call.dtype))
        return ISO_FAIL(ISO_ERR_DTYPE, "the views are %s; this routine is for real ones, so use %s",
                        iso_dtype_name(job->call.dtype), instead);
    return ISO_OK;
}

iso_status iso_blas_check_shapes(const blas_job *job, bool fit, const char *pattern)
{
    const blas_operand *c = &job->operands[BLAS_SLOT_C];
    for (const blas_operand *input = job->operands; c->name && input < c; input++)
        fit = fit && (!input->name || iso_broadcasts(&input->given, &c->given));
    if (fit)
        return ISO_OK;
    char shapes[ISO_MESSAGE_BYTES] = "";
    int length = 0;
    for (const blas_operand *operand = job->operands; operand <= c; operand++)
        if (operand->name)
            length +=
                snprintf(shapes + length, sizeof shapes - (size_t)length, "%s%s %s",
                         length ? ", " : "", operand->name, iso_shape_text(operand->original).text);
    return ISO_FAIL(ISO_ERR_ARGUMENT, "the shapes are %s; they must be %s%s", shapes, pattern,
                    job->call.routine < ISO_BLAS_GEMV
                        ? ""
                        : ", after any leading axes that broadcast to the output's");
}

iso_status iso_blas_add_source(blas_job *job, const iso_tensor *x)
{
    ISO_TRY(iso_check_view(job->stream, "x", x));
    ISO_TRY(iso_check_dtype("x", x, job->call.dtype));
    job->source = x;
    return iso_check_same_shape(job->operands[BLAS_SLOT_C].original, x);
}

void iso_blas_transpose(blas_operand *operand)
{
    const iso_tensor before = operand->given;
    for (int i = 1; i <= 2; i++) {
        operand->given.shape[before.ndim - i] = before.shape[before.ndim - 3 + i];
        operand->given.strides[before.ndim - i] = before.strides[before.ndim - 3 + i];
    }
}

void iso_blas_swap_operands(blas_operand *first, blas_operand *second)
{
    const blas_operand kept = *first;
    *first = *second;
    *second = kept;
}

/* The leading dimension of a matrix whose rows or columns have no gaps; 0 if there is none. */
static int64_t leading_dimension(const iso_tensor *view, bool by_rows)
{
    const int inner = view->ndim - 2 + by_rows;
    const int outer = view->ndim - 1 - by_rows;
    const int64_t least = view->shape[inner] ? view->shape[inner] : 1;
    if (!iso_element_count(view))
        return least;
    if (view->shape[inner] > 1 && view->strides[inner] != 1)
        return 0;
    const int64_t leading = view->shape[outer] > 1 ? view->strides[outer] : least;
    return leading >= least && leading <= INT32_MAX ? leading : 0;
}

/* Older libraries index a vector with 32 bits, so its whole span must fit them. */
static int64_t increment(const iso_tensor *view)
{
    const int64_t count = view->shape[view->ndim - 2];
    const int64_t stride = view->strides[view->ndim - 2];
    if (count <= 1 || !iso_element_count(view))
        return 1;
    return llabs(stride) <= INT32_MAX / count ? stride : 0;
}

void iso_blas_pack(blas_operand *operand, blas_order order, int64_t unit)
{
    iso_tensor *view = &operand->view;
    *view = operand->given;
    view->data = NULL;
    operand->packed = true;
    operand->by_rows = order == BLAS_BY_ROWS;
    const int inner = view->ndim - 2 + operand->by_rows;
    const int outer = view->ndim - 1 - operand->by_rows;
    const int64_t leading = round_up(max_i64(view->shape[inner], 1), unit);
    operand->leading = operand->rank == 1 ? 1 : leading;
    view->strides[inner] = 1;
    view->strides[outer] = leading;
    /* The other extents of an empty view may be anything. */
    int64_t stride = iso_element_count(view) ? leading * view->shape[outer] : 0;
    for (int d = view->ndim - 3; d >= 0; stride *= view->shape[d--])
        view->strides[d] = stride;
}

/* A GPU's library reads a complex value in one access. */
static bool is_aligned(const iso_tensor *view)
{
    return view->device.kind == ISO_CPU || (uintptr_t)view->data % iso_dtype_size(view->dtype) == 0;
}

void iso_blas_lay_out(blas_operand *operand, blas_order order)
{
    const iso_tensor *given = &operand->given;
    operand->view = *given;
    if (operand->rank == 1) {
        operand->leading = order == BLAS_ANY_ORDER || increment(given) == 1 ? increment(given) : 0;
    } else {
        operand->by_rows =
            order == BLAS_BY_ROWS || (order == BLAS_ANY_ORDER && !leading_dimension(given, false));
        operand->leading = leading_dimension(given, operand->by_rows);
    }
    if (!operand->leading || !is_aligned(given))
        iso_blas_pack(operand, order, 1);
}

void iso_blas_lay_out_vector(blas_operand *operand, bool conjugated)
{
    operand->conjugated = conjugated && iso_is_complex(operand->given.dtype);
    if (operand->conjugated)
        iso_blas_pack(operand, BLAS_BY_COLUMNS, 1);
    else
        iso_blas_lay_out(operand, BLAS_ANY_ORDER);
}

int iso_blas_lay_out_factor(blas_operand *operand, bool conjugated)
{
    conjugated = conjugated && iso_is_complex(operand->given.dtype);
    iso_blas_lay_out(operand, conjugated ? BLAS_BY_ROWS : BLAS_ANY_ORDER);
    return operand->by_rows + conjugated;
}

bool iso_blas_lay_out_output(blas_job *job)
{
    blas_operand *c = &job->operands[BLAS_SLOT_C];
    const bool transposes =
        c->rank == 2 && !leading_dimension(&c->given, false) && leading_dimension(&c->given, true);
    if (transposes)
        iso_blas_transpose(c);
    c->transposed = transposes;
    iso_blas_lay_out(c, BLAS_BY_COLUMNS);
    return transposes;
}

iso_status iso_blas_workspace_size(iso_stream *stream, size_t count, const iso_tensor *const *views,
                                   size_t *bytes)
{
    iso_begin(__func__);
    ISO_REQUIRE(stream);
    ISO_REQUIRE(bytes);
    size_t total = BLAS_SCALAR_ROOM + ISO_IAMAX_SCRATCH;
    size_t largest = 0; /* a guard saves the output, which may be any of the views */
    for (size_t i = 0; i < count; i++) {
        ISO_REQUIRE(views);
        ISO_TRY(iso_check_descriptor("a view", views[i]));
        const size_t size = (size_t)iso_element_count(views[i]) * iso_dtype_size(views[i]->dtype);
        total += size + (size_t)2 * BLAS_ALIGNMENT;
        largest = size > largest ? size : largest;
    }
    *bytes = total + (iso_blas_needs_guard(stream) ? largest : 0);
    return ISO_OK;
}
