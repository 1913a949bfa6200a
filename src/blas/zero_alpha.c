/* Keeps a routine's inputs out of its output when alpha is 0, as the reference BLAS does.
 *
 * If the host knows that there is no product, the library is not called: the output is only scaled.
 * An alpha on a GPU is known only when the work runs, and may differ at each replay of a graph. So
 * a library that might multiply by it anyway runs between two kernels, a guard. Both return at once
 * unless alpha is 0. The first saves the output, and the second writes beta times what was saved.
 */
#include "blas/job.h"

#include "lanes/host.h"

#include "blas/gpu/arguments.h"
#include "blas/scaling.h"
#include "gpu/launch.h"
#include "runtime/fpmode.h"

#include <string.h>

GPU_BLAS_KERNELS(GPU_DECLARE_KERNEL)

/* By its bits, since the caller's mode may take a subnormal for 0. */
static bool is_zero_on_host(const blas_scalar *scalar)
{
    const uint32_t *words = scalar->value;
    if (scalar->address)
        return false;
    if (iso_real_part(scalar->dtype) == ISO_F64)
        return !(words[0] | words[2] | (words[1] | words[3]) << 1);
    if (iso_real_part(scalar->dtype) == ISO_F32)
        return !((words[0] | words[1]) << 1);
    return !(scalar->dtype == ISO_F16 ? words[0] & 0x7fff : words[0]);
}

/* scal and rot also have an alpha, which always multiplies. */
static bool scales_a_product(const blas_job *job)
{
    return job->scalars[0].dtype &&
           (job->call.routine == ISO_BLAS_AXPY || job->call.routine >= ISO_BLAS_GEMV);
}

static bool is_empty(const blas_operand *input)
{
    return input->name && !(blas_rows(input) && blas_columns(input));
}

static bool overwrites_output(const blas_job *job)
{
    return job->scalars[1].dtype ? is_zero_on_host(&job->scalars[1])
                                 : job->call.routine >= ISO_BLAS_TRMM;
}

static size_t output_bytes(const blas_job *job)
{
    const iso_tensor *c = &job->operands[BLAS_SLOT_C].given;
    return (size_t)iso_element_count(c) * iso_dtype_size(c->dtype);
}

/* Arrays of pointers may be of any length, so they go in parts if the workspace is fixed. */
static int64_t matrices_to_save(const blas_job *job)
{
    const iso_stream *stream = job->stream;
    if (stream->source != ISO_SCRATCH_WORKSPACE)
        return job->call.batch;
    const int64_t room = (int64_t)stream->workspace_bytes - BLAS_SCALAR_ROOM - BLAS_ALIGNMENT;
    return min_i64(job->call.batch, max_i64(room / (int64_t)output_bytes(job), 1));
}

void iso_blas_choose_method(blas_job *job)
{
    job->method = BLAS_CALL_LIBRARY;
    if (!scales_a_product(job))
        return;
    if (is_zero_on_host(&job->scalars[0]) || is_empty(&job->operands[BLAS_SLOT_A]) ||
        is_empty(&job->operands[BLAS_SLOT_B])) {
        job->method = BLAS_SCALE_OUTPUT;
    } else if (job->scalars[0].address && job->call.dtype != ISO_I8 &&
               iso_blas_needs_guard(job->stream)) {
        const bool real_axpy = job->call.routine == ISO_BLAS_AXPY &&
                               !iso_is_complex(job->call.dtype) && !iso_blas_has_table(job->stream);
        job->method = real_axpy ? BLAS_OWN_AXPY : BLAS_GUARD_LIBRARY;
        job->guarded_batch = job->call.indirect ? matrices_to_save(job) : 1;
        if (!real_axpy && !overwrites_output(job))
            job->guard_bytes = (size_t)job->guarded_batch * output_bytes(job);
    }
}

/* In the standard floating-point mode. */
ISO_OPAQUE static blas_scaling_args describe(const blas_job *job, const iso_blas_call *call)
{
    const blas_operand *c = &job->operands[BLAS_SLOT_C];
    const blas_scalar *beta = &job->scalars[1];
    const iso_blas_routine routine = call->routine;
    const bool hermitian = routine == ISO_BLAS_HERK || routine == ISO_BLAS_HER2K;
    const bool triangle = hermitian || routine == ISO_BLAS_SYRK || routine == ISO_BLAS_SYR2K ||
                          routine == ISO_BLAS_HER || routine == ISO_BLAS_HER2;
    return (blas_scaling_args){.data = call->c.data,
                               .rows = c->rank == 1 ? 1 : blas_rows(c),
                               .columns = c->rank == 1 ? blas_rows(c) : blas_columns(c),
                               .leading = max_i64(call->c.leading, -call->c.leading),
                               .batch = call->batch,
                               .batch_stride = call->c.batch_stride,
                               .dtype = call->c_dtype,
                               .indirect = call->indirect,
                               .hermitian = hermitian && iso_is_complex(call->dtype),
                               .triangle = !triangle     ? BLAS_WHOLE
                                           : call->lower ? BLAS_LOWER
                                                         : BLAS_UPPER,
                               .alpha_dtype = job->scalars[0].dtype,
                               .beta_dtype = beta->dtype,
                               .beta = beta->address ? call->beta : NULL,
                               .host_beta = beta->dtype ? load_value(beta->dtype, beta->value)
                                                        : value_of(!overwrites_output(job), 0)};
}

static iso_status launch(iso_stream *stream, gpu_kernel *kernel, blas_scaling_args *args)
{
    uint32_t resident = 0;
    ISO_TRY(iso_gpu_load(stream, kernel, &resident));
    args->blocks = gpu_blocks(args->rows * args->columns * args->batch, GPU_THREADS, resident);
    return iso_gpu_launch(stream, kernel, args->blocks, args);
}

/* The first three cases are scale_element's, in loops that a compiler vectorizes. */
static void scale_run(iso_dtype dtype, char *data, int64_t count, blas_value beta)
{
    const int64_t parts = count * (1 + iso_is_complex(dtype));
    if (is_zero(beta))
        memset(data, 0, (size_t)(count * dtype_bytes(dtype)));
    else if (beta.imag == 0 && iso_real_part(dtype) == ISO_F32)
        for (int64_t i = 0; i < parts; i++)
            ((float *)data)[i] *= (float)beta.real;
    else if (beta.imag == 0 && iso_real_part(dtype) == ISO_F64)
        for (int64_t i = 0; i < parts; i++)
            ((double *)data)[i] *= beta.real;
    else
        for (char *at = data; at < data + count * dtype_bytes(dtype); at += dtype_bytes(dtype))
            scale_element(dtype, at, at, beta, false);
}

ISO_OPAQUE static void scale_on_cpu(blas_scaling_args args)
{
    if (args.triangle == BLAS_WHOLE && args.leading == args.rows) { /* one long column */
        args.rows *= args.columns;
        args.columns = 1;
    }
    for (int64_t matrix = 0; matrix < args.batch; matrix++)
        for (int64_t column = 0; column < args.columns; column++) {
            const int64_t first = args.triangle == BLAS_LOWER ? column : 0;
            const int64_t end = args.triangle == BLAS_UPPER ? column + 1 : args.rows;
            scale_run(args.dtype, element_at(&args, matrix, column, first), end - first,
                      args.host_beta);
            if (args.hermitian)
                store_part(args.dtype, element_at(&args, matrix, column, column), 1, 0);
        }
}

static iso_status scale_output(const blas_job *job)
{
    const iso_fpmode saved = iso_fpmode_standard();
    blas_scaling_args args = describe(job, &job->call);
    const bool changes = args.beta || !is_one(args.host_beta);
    const bool on_cpu = job->stream->device.kind == ISO_CPU;
    if (changes && on_cpu)
        scale_on_cpu(args);
    iso_fpmode_set(saved);
    return changes && !on_cpu ? launch(job->stream, &iso_kernel_scale_output, &args) : ISO_OK;
}

static iso_status guard(const blas_job *job, const iso_blas_call *call)
{
    const iso_fpmode saved = iso_fpmode_standard();
    blas_scaling_args args = describe(job, call);
    iso_fpmode_set(saved);
    args.alpha = call->alpha;
    args.saved = job->guard_bytes ? job->guard_room : NULL;
    ISO_TRY(iso_gpu_load(job->stream, &iso_kernel_scale_output, NULL));
    if (args.saved)
        ISO_TRY(launch(job->stream, &iso_kernel_save_output, &args));
    ISO_TRY(iso_blas_dispatch(job->stream, call));
    return launch(job->stream, &iso_kernel_scale_output, &args);
}

static iso_status guard_in_parts(const blas_job *job)
{
    iso_blas_call part = job->call;
    for (int64_t done = 0; done < job->call.batch; done += part.batch) {
        part.batch = min_i64(job->guarded_batch, job->call.batch - done);
        part.a.data = (void **)job->call.a.data + done;
        part.b.data = (void **)job->call.b.data + done;
        part.c.data = (void **)job->call.c.data + done;
        ISO_TRY(guard(job, &part));
    }
    return ISO_OK;
}

/* Iterative solvers call this at every step, so it takes one launch and not the guard's three. */
static iso_status own_axpy(const blas_job *job)
{
    const blas_operand *x = &job->operands[BLAS_SLOT_A];
    const blas_operand *y = &job->operands[BLAS_SLOT_C];
    uint32_t resident = 0;
    ISO_TRY(iso_gpu_load(job->stream, &iso_kernel_real_axpy, &resident));
    const blas_axpy_args args = {
        .y = y->view.data,
        .x = x->view.data,
        .alpha = job->call.alpha,
        .y_stride = y->leading,
        .x_stride = x->leading,
        .count = (uint32_t)job->call.n,
        .blocks = gpu_blocks(job->call.n, (int64_t)BLAS_AXPY_BATCH * GPU_THREADS, resident),
        .dtype = job->call.dtype};
    return iso_gpu_launch(job->stream, &iso_kernel_real_axpy, args.blocks, &args);
}

iso_status iso_blas_perform(const blas_job *job)
{
    if (job->method == BLAS_CALL_LIBRARY)
        return iso_blas_dispatch(job->stream, &job->call);
    if (job->method == BLAS_GUARD_LIBRARY)
        return job->call.indirect ? guard_in_parts(job) : guard(job, &job->call);
    return job->method == BLAS_OWN_AXPY ? own_axpy(job) : scale_output(job);
}
