/* Runs a job: packs what needs it, calls the library for each of a batch, and unpacks. */
#include "blas/job.h"

#include "gpu/memory.h"
#include "lanes/host.h"
#include "ops/copy/copy.h"
#include "ops/matmul/product.h"

#include <stdlib.h>

#define EACH_OPERAND(operand, job)                                                                 \
    for (__typeof__ (&(job)->operands[0])(operand) = (job)->operands;                              \
         (operand) < (job)->operands + BLAS_SLOTS; (operand)++)                                    \
        if ((operand)->name)

iso_status iso_blas_check_can_wait(iso_stream *stream)
{
    return stream->device.kind == ISO_CPU ? ISO_OK : iso_gpu_check_can_wait(stream);
}

static size_t aligned(size_t bytes)
{
    return (bytes + BLAS_ALIGNMENT - 1) / BLAS_ALIGNMENT * BLAS_ALIGNMENT;
}

/* The bytes from a view's lowest element up to its data, or if `upwards` from there to its end. */
static size_t reach(const iso_tensor *view, bool upwards)
{
    int64_t elements = upwards;
    for (int d = 0; d < view->ndim; d++)
        if ((view->strides[d] > 0) == upwards)
            elements += (view->shape[d] - 1) * llabs(view->strides[d]);
    return iso_element_count(view) ? (size_t)elements * iso_dtype_size(view->dtype) : 0;
}

/* To be timed, an output moves to scratch, but keeps its strides and its alignment. */
static size_t room_for(const blas_job *job, const blas_operand *operand)
{
    if (operand->packed)
        return aligned(reach(&operand->view, true));
    return job->seconds && operand->written
               ? aligned(reach(&operand->view, false)) + aligned(reach(&operand->view, true)) +
                     BLAS_ALIGNMENT
               : 0;
}

static size_t operand_bytes(const blas_job *job)
{
    size_t bytes = aligned(job->guard_bytes);
    if (job->method != BLAS_SCALE_OUTPUT)
        bytes += iso_blas_library_workspace(job->stream, &job->call);
    EACH_OPERAND (operand, job)
        bytes += room_for(job, operand);
    return bytes;
}

size_t iso_blas_scratch_bytes(const blas_job *job)
{
    const iso_tensor *c = &job->operands[BLAS_SLOT_C].given;
    const size_t saved = iso_blas_needs_guard(job->stream)
                             ? (size_t)iso_element_count(c) * iso_dtype_size(c->dtype)
                             : 0;
    return BLAS_SCALAR_ROOM + aligned(saved) + operand_bytes(job);
}

/* A library takes a vector that runs backwards by its lowest element. */
static void point(blas_job *job, iso_dim offsets)
{
    iso_blas_array *const arrays[] = {&job->call.a, &job->call.b, &job->call.c};
    const int64_t elements[] = {offsets.strides[BATCH_A], offsets.strides[BATCH_B],
                                offsets.strides[BATCH_C]};
    EACH_OPERAND (operand, job) {
        const int64_t first =
            elements[operand - job->operands] +
            (operand->leading < 0 ? (blas_rows(operand) - 1) * operand->leading : 0);
        iso_blas_array *array = arrays[operand - job->operands];
        array->data = (void *)((uintptr_t)operand->view.data +
                               (uintptr_t)first * iso_dtype_size(operand->view.dtype));
        array->leading = operand->leading;
    }
}

/* Gives the batch that is left for a loop here. gemm takes one axis of it itself. */
static iso_layout split_batch(blas_job *job)
{
    const blas_operand *operands = job->operands;
    const iso_tensor *c = &operands[BLAS_SLOT_C].view;
    iso_layout batch = iso_product_batch(c, operands[0].name ? &operands[0].view : c,
                                         operands[1].name ? &operands[1].view : c);
    iso_dim *longest = NULL;
    for (iso_dim *dim = batch.dims;
         job->call.routine == ISO_BLAS_GEMM && dim < batch.dims + batch.ndim; dim++)
        if ((dim->strides[BATCH_A] | dim->strides[BATCH_B] | dim->strides[BATCH_C]) >= 0 &&
            dim->size <= INT32_MAX && dim->size > (longest ? longest->size : 1))
            longest = dim;
    if (longest) {
        job->call.batch = longest->size;
        job->call.a.batch_stride = longest->strides[BATCH_A];
        job->call.b.batch_stride = longest->strides[BATCH_B];
        job->call.c.batch_stride = longest->strides[BATCH_C];
        batch.count /= longest->size;
        longest->size = 1;
    }
    return batch;
}

void iso_blas_describe_call(blas_job *job)
{
    split_batch(job);
    point(job, (iso_dim){0});
}

static iso_status run_batch(blas_job *job)
{
    if (job->operands[BLAS_SLOT_C].view.ndim <= 2) { /* no leading axes, or no output */
        point(job, (iso_dim){0});
        return iso_blas_perform(job);
    }
    const iso_layout batch = split_batch(job);
    for (int64_t i = 0; i < batch.count; i++) {
        point(job, iso_layout_offsets(&batch, BATCH_OPERANDS, i));
        ISO_TRY(iso_blas_perform(job));
    }
    return ISO_OK;
}

static iso_status conjugate_if_asked(const blas_job *job, const blas_operand *operand)
{
    const iso_tensor *view = &operand->view;
    return operand->conjugated
               ? iso_blas_conjugate(job->stream, view->data, view->dtype, iso_element_count(view))
               : ISO_OK;
}

static iso_status fill_view(const blas_job *job, const blas_operand *operand)
{
    blas_operand from = *operand;
    if (job->source && operand->written) {
        from.given = iso_blas_as_matrix(job->source, operand->rank);
        if (operand->transposed)
            iso_blas_transpose(&from);
    }
    ISO_TRY(iso_copy_views(job->stream, &operand->view, &from.given));
    return conjugate_if_asked(job, operand);
}

static iso_status run_held(blas_job *job, uintptr_t room)
{
    ISO_TRY(iso_blas_place_scalars(job, (char *)room));
    if (job->source)
        ISO_TRY(iso_blas_admit(job->stream, &job->call));
    room += BLAS_ALIGNMENT;
    EACH_OPERAND (operand, job) {
        const size_t bytes = room_for(job, operand);
        if (bytes)
            operand->view.data = (void *)(room + aligned(reach(&operand->view, false)) +
                                          (uintptr_t)operand->view.data % BLAS_ALIGNMENT);
        if (operand->padded)
            ISO_TRY(job->stream->backend->fill(job->stream, (void *)room, 0, bytes / 4));
        room += bytes;
        if (operand->packed || (job->source && operand->written))
            ISO_TRY(fill_view(job, operand));
    }
    job->guard_room = (void *)room;
    job->call.workspace = (void *)(room + aligned(job->guard_bytes));
    if (job->seconds)
        return iso_blas_measure(job, run_batch);
    ISO_TRY(run_batch(job));
    EACH_OPERAND (operand, job) {
        if (operand->packed && operand->written) {
            ISO_TRY(conjugate_if_asked(job, operand));
            ISO_TRY(iso_copy_views(job->stream, &operand->given, &operand->view));
        }
    }
    return ISO_OK;
}

static iso_status check_data(const blas_job *job)
{
    EACH_OPERAND (operand, job)
        ISO_TRY((operand->written ? iso_check_output : iso_check_input)(operand->name,
                                                                        operand->original));
    const blas_operand *c = &job->operands[BLAS_SLOT_C];
    EACH_OPERAND (operand, job)
        if (c->name && operand != c)
            ISO_TRY(iso_check_apart(c->name, c->original, operand->name, operand->original));
    return job->source ? iso_check_in_place_or_apart(c->original, job->source) : ISO_OK;
}

iso_status iso_blas_run(blas_job *job)
{
    const blas_operand *c = &job->operands[BLAS_SLOT_C];
    if (!job->call.indirect)
        ISO_TRY(check_data(job));
    if (job->seconds)
        ISO_TRY(iso_blas_check_can_wait(job->stream));
    if (c->name && !iso_element_count(&c->given))
        return ISO_OK;
    ISO_TRY(iso_blas_check_library(job->stream));
    iso_blas_choose_method(job);
    if (job->method == BLAS_SCALE_OUTPUT) { /* which reads no input */
        job->operands[BLAS_SLOT_A].name = job->operands[BLAS_SLOT_B].name = NULL;
        job->source = NULL;
    }
    const size_t bytes = operand_bytes(job);
    iso_hold hold;
    ISO_TRY(
        iso_hold_begin(&hold, job->stream,
                       bytes || iso_blas_scalars_need_room(job) ? BLAS_SCALAR_ROOM + bytes : 0));
    return iso_hold_end(&hold, run_held(job, aligned((uintptr_t)hold.scratch)));
}

iso_status iso_blas_time(blas_job *job, double *seconds)
{
    ISO_REQUIRE(seconds);
    ISO_TRY(iso_blas_add_alpha_beta(job, iso_real(1), iso_real(0), blas_scalar_dtype(&job->call)));
    double taken = 0;
    job->seconds = &taken;
    const iso_status status = iso_blas_run(job);
    job->seconds = NULL;
    if (status == ISO_OK)
        *seconds = taken;
    return status;
}
