#include "blas/gemm.h"

#include "ops/matmul/product.h"
#include "runtime/sized.h"

#include <string.h>

static iso_status check_dtypes(const iso_blas_call *call)
{
    const iso_dtype in = call->dtype;
    const iso_dtype out = call->c_dtype;
    if (!blas_is_standard(in) && !blas_is_narrow(in))
        return ISO_FAIL(ISO_ERR_DTYPE, "a is %s; convert it to int8, or a float or complex dtype",
                        iso_dtype_name(in));
    const iso_dtype natural = in == ISO_I8 ? ISO_I32 : in;
    if (out != natural && (blas_is_standard(in) || out != ISO_F32))
        return ISO_FAIL(ISO_ERR_DTYPE, "a and b are %s, and c is %s; it must be %s%s",
                        iso_dtype_name(in), iso_dtype_name(out), iso_dtype_name(natural),
                        blas_is_narrow(in) ? " or float32" : "");
    if (call->compute == ISO_COMPUTE_DEFAULT ||
        (call->compute == ISO_COMPUTE_F16 && out == ISO_F16) ||
        (call->compute == ISO_COMPUTE_TF32 && iso_real_part(in) == ISO_F32))
        return ISO_OK;
    return ISO_FAIL(ISO_ERR_ARGUMENT,
                    "compute is %d, for %s to %s; TF32 (1) is for float32 and complex64, and F16 "
                    "(2) for float16",
                    call->compute, iso_dtype_name(in), iso_dtype_name(out));
}

/* In scratch, a narrow matrix may be padded or widened to 16 times its size. */
static iso_status check_narrow_size(const char *name, const iso_tensor *view)
{
    if (blas_is_narrow(view->dtype) && iso_element_count(view) > INT64_C(1) << 56)
        return ISO_FAIL(ISO_ERR_ARGUMENT, "%s has shape %s; in %s, it may have up to 2^56 values",
                        name, iso_shape_text(view).text, iso_dtype_name(view->dtype));
    return ISO_OK;
}

/* A GPU multiplies bytes four at a time, along k, which is filled up with zeros. */
static int lay_out_bytes(blas_operand *operand, blas_order order, int64_t k)
{
    iso_blas_lay_out(operand, order);
    uintptr_t offsets = (uintptr_t)operand->view.data | (uintptr_t)(operand->leading | k);
    for (int d = 0; d < operand->view.ndim - 2; d++)
        offsets |= (uintptr_t)operand->view.strides[d];
    if (offsets % 4)
        iso_blas_pack(operand, order, 16);
    operand->padded = k % 4;
    return operand->by_rows;
}

/* The axis of a factor that goes with c's axis d, or -1 if the factor does not vary along it. */
static int varying_axis(const iso_tensor *factor, const iso_tensor *c, int d)
{
    d -= c->ndim - factor->ndim;
    return d >= 0 && factor->shape[d] > 1 && factor->strides[d] ? d : -1;
}

/* Matrices of x that share the other factor, and follow each other evenly, are one larger matrix.
 * `back` is 2 for a's rows, and 1 for b's columns. */
static void stack(iso_tensor *c, iso_tensor *x, iso_tensor *other, int back)
{
    const int c_side = c->ndim - back;
    const int x_side = x->ndim - back;
    for (int d = c->ndim - 3; d >= 0; d--) {
        const int x_axis = varying_axis(x, c, d);
        const int64_t size = c->shape[c_side];
        if (x_axis < 0 || varying_axis(other, c, d) >= 0 || size * c->shape[d] > INT32_MAX ||
            (size > 1 && (c->strides[d] != size * c->strides[c_side] ||
                          x->strides[x_axis] != size * x->strides[x_side])))
            continue;
        if (size == 1) {
            c->strides[c_side] = c->strides[d];
            x->strides[x_side] = x->strides[x_axis];
        }
        c->shape[c_side] = x->shape[x_side] = size * c->shape[d];
        c->shape[d] = x->shape[x_axis] = 1;
        if (d >= c->ndim - other->ndim)
            other->shape[d - (c->ndim - other->ndim)] = 1;
    }
}

/* CBLAS has no batches, and would read the shared factor once for each matrix. */
static void stack_batch(blas_job *job)
{
    iso_tensor *a = &job->operands[BLAS_SLOT_A].given;
    iso_tensor *b = &job->operands[BLAS_SLOT_B].given;
    iso_tensor *c = &job->operands[BLAS_SLOT_C].given;
    if (job->stream->device.kind != ISO_CPU || !iso_element_count(c) || !iso_element_count(a))
        return;
    stack(c, a, b, 2);
    stack(c, b, a, 1);
}

static void lay_out(blas_job *job, unsigned flags)
{
    blas_operand *a = &job->operands[BLAS_SLOT_A];
    blas_operand *b = &job->operands[BLAS_SLOT_B];
    const bool transposed = iso_blas_lay_out_output(job);
    if (transposed) {
        iso_blas_swap_operands(a, b);
        iso_blas_transpose(a);
        iso_blas_transpose(b);
    }
    job->call.m = blas_rows(a);
    job->call.n = blas_columns(b);
    job->call.k = blas_columns(a);
    if (job->call.dtype == ISO_I8 && job->stream->device.kind != ISO_CPU) {
        job->call.op_a = lay_out_bytes(a, BLAS_BY_ROWS, job->call.k);
        job->call.op_b = lay_out_bytes(b, BLAS_BY_COLUMNS, job->call.k);
        job->call.k = round_up(job->call.k, 4);
    } else {
        job->call.op_a = iso_blas_lay_out_factor(
            a, flags & (transposed ? ISO_BLAS_CONJUGATE_B : ISO_BLAS_CONJUGATE));
        job->call.op_b = iso_blas_lay_out_factor(
            b, flags & (transposed ? ISO_BLAS_CONJUGATE : ISO_BLAS_CONJUGATE_B));
    }
}

iso_status iso_blas_plan_gemm(blas_job *job, iso_stream *stream, const iso_tensor *c,
                              const iso_tensor *a, const iso_tensor *b,
                              const iso_gemm_options *options)
{
    static const iso_gemm_algorithm usual;
    iso_gemm_options copy = {0};
    if (options)
        ISO_TRY(ISO_READ_SIZED(&copy, options, algorithm));
    ISO_TRY(iso_blas_begin(job, stream, ISO_BLAS_GEMM, copy.flags,
                           ISO_BLAS_CONJUGATE | ISO_BLAS_CONJUGATE_B));
    ISO_TRY(iso_blas_add_any(job, BLAS_SLOT_A, "a", a, 2));
    ISO_TRY(iso_blas_add_any(job, BLAS_SLOT_B, "b", b, 2));
    ISO_TRY(iso_blas_add_any(job, BLAS_SLOT_C, "c", c, 2));
    job->call.dtype = a->dtype;
    job->call.c_dtype = c->dtype;
    job->call.compute = copy.compute;
    if (options && memcmp(&copy.algorithm, &usual, sizeof usual) != 0)
        job->call.algorithm = &options->algorithm;
    ISO_TRY(iso_check_dtype("b", b, a->dtype));
    ISO_TRY(check_dtypes(&job->call));
    ISO_TRY(iso_check_product_shapes(c, a, b));
    ISO_TRY(check_narrow_size("a", a));
    ISO_TRY(check_narrow_size("b", b));
    stack_batch(job);
    lay_out(job, copy.flags);
    for (const blas_operand *x = job->operands; x < job->operands + BLAS_SLOTS; x++)
        if (x->leading > INT32_MAX)
            return ISO_FAIL(ISO_ERR_ARGUMENT,
                            "%s has shape %s; padded for a GPU, it passes a BLAS's extent of %d",
                            x->name, iso_shape_text(x->original).text, INT32_MAX);
    return ISO_OK;
}

iso_status iso_blas_gemm(iso_stream *stream, const iso_tensor *c, const iso_tensor *a,
                         const iso_tensor *b, iso_scalar alpha, iso_scalar beta,
                         const iso_gemm_options *options)
{
    iso_begin(__func__);
    blas_job job;
    ISO_TRY(iso_blas_plan_gemm(&job, stream, c, a, b, options));
    ISO_TRY(iso_blas_add_alpha_beta(&job, alpha, beta, blas_scalar_dtype(&job.call)));
    return iso_blas_run(&job);
}

static iso_status check_addresses(const iso_stream *stream, const iso_tensor *addresses)
{
    ISO_TRY(iso_check_view(stream, "addresses", addresses));
    if (addresses->dtype != ISO_I64)
        ISO_TRY(iso_check_dtype("addresses", addresses, ISO_U64));
    if (addresses->ndim != 2 || addresses->shape[0] != 3 || addresses->shape[1] > INT32_MAX ||
        (addresses->shape[1] > 1 && addresses->strides[1] != 1))
        return ISO_FAIL(
            ISO_ERR_ARGUMENT,
            "addresses has shape %s and strides %s; it must be 3 rows without gaps, of up to %d",
            iso_shape_text(addresses).text, iso_list_text(addresses->ndim, addresses->strides).text,
            INT32_MAX);
    return iso_check_input("addresses", addresses);
}

iso_status iso_blas_gemm_pointers(iso_stream *stream, const iso_tensor *addresses,
                                  const iso_tensor *c, const iso_tensor *a, const iso_tensor *b,
                                  iso_scalar alpha, iso_scalar beta,
                                  const iso_gemm_options *options)
{
    iso_begin(__func__);
    ISO_TRY(check_addresses(stream, addresses));
    ISO_REQUIRE(c);
    ISO_REQUIRE(a);
    ISO_REQUIRE(b);
    iso_tensor views[] = {*c, *a, *b};
    views[0].data = views[1].data = views[2].data = NULL;
    blas_job job;
    ISO_TRY(iso_blas_plan_gemm(&job, stream, &views[0], &views[1], &views[2], options));
    ISO_TRY(iso_blas_add_alpha_beta(&job, alpha, beta, blas_scalar_dtype(&job.call)));
    if (job.call.algorithm)
        return ISO_FAIL(ISO_ERR_UNSUPPORTED,
                        "arrays of pointers run only with the default algorithm");
    job.call.indirect = true;
    job.call.batch = addresses->shape[1];
    for (blas_operand *operand = job.operands; operand < job.operands + BLAS_SLOTS; operand++) {
        if (operand->packed || operand->view.ndim != 2)
            return ISO_FAIL(ISO_ERR_ARGUMENT,
                            "%s has shape %s and strides %s; it must be one matrix that the "
                            "library takes as it is",
                            operand->name, iso_shape_text(operand->original).text,
                            iso_list_text(operand->view.ndim, operand->original->strides).text);
        if (job.call.batch)
            operand->view.data =
                (uint64_t *)addresses->data + (operand->original - views) * addresses->strides[0];
    }
    return job.call.batch ? iso_blas_run(&job) : ISO_OK;
}

iso_status iso_blas_gemm_workspace_size(iso_stream *stream, const iso_tensor *c,
                                        const iso_tensor *a, const iso_tensor *b,
                                        const iso_gemm_options *options, size_t *bytes)
{
    iso_begin(__func__);
    blas_job job;
    ISO_TRY(iso_blas_plan_gemm(&job, stream, c, a, b, options));
    ISO_REQUIRE(bytes);
    *bytes = iso_element_count(c) ? iso_blas_scratch_bytes(&job) : 0;
    return ISO_OK;
}

iso_status iso_blas_gemm_time(iso_stream *stream, const iso_tensor *c, const iso_tensor *a,
                              const iso_tensor *b, const iso_gemm_options *options, double *seconds)
{
    iso_begin(__func__);
    blas_job job;
    ISO_TRY(iso_blas_plan_gemm(&job, stream, c, a, b, options));
    return iso_blas_time(&job, seconds);
}

iso_status iso_blas_list_gemm(const blas_job *job, iso_gemm_algorithm *list, size_t *count)
{
    ISO_TRY(iso_blas_check_library(job->stream));
    if (!*count)
        return ISO_OK;
    size_t more =
        job->call.k && iso_element_count(&job->operands[BLAS_SLOT_C].given) ? *count - 1 : 0;
    if (more) {
        blas_job described = *job;
        iso_blas_describe_call(&described);
        iso_hold hold;
        ISO_TRY(iso_hold_begin(&hold, job->stream, 0));
        ISO_TRY(iso_hold_end(&hold, iso_blas_list(job->stream, &described.call, list + 1, &more)));
    }
    list[0] = (iso_gemm_algorithm){{0}};
    *count = 1 + more;
    return ISO_OK;
}

iso_status iso_blas_gemm_algorithms(iso_stream *stream, const iso_tensor *c, const iso_tensor *a,
                                    const iso_tensor *b, const iso_gemm_options *options,
                                    iso_gemm_algorithm *list, size_t *count)
{
    iso_begin(__func__);
    blas_job job;
    ISO_TRY(iso_blas_plan_gemm(&job, stream, c, a, b, options));
    ISO_REQUIRE(list);
    ISO_REQUIRE(count);
    return iso_blas_list_gemm(&job, list, count);
}
