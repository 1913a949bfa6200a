/* gemm and gemv: out = alpha left right + beta out. */
#include "blas/operands.h"
#include "runtime/tensor.h"

enum { OUT, LEFT, RIGHT, OPERANDS };

typedef struct routine {
    const char *names[OPERANDS];
    int ndim; /* of `out` and `right` */
} routine;

static const routine gemm = {{"c", "a", "b"}, 2};
static const routine gemv = {{"y", "a", "x"}, 1};

static iso_status plan(const iso_stream *stream, const routine *r, const iso_tensor *out,
                       const iso_tensor *left, const iso_tensor *right, blas_operand *operands)
{
    ISO_TRY(iso_blas_check_view(stream, r->names[LEFT], left, 2));
    ISO_TRY(iso_blas_check_view(stream, r->names[RIGHT], right, r->ndim));
    ISO_TRY(iso_blas_check_view(stream, r->names[OUT], out, r->ndim));
    if (left->shape[1] != right->shape[0] || out->shape[0] != left->shape[0] ||
        (r->ndim == 2 && out->shape[1] != right->shape[1]))
        return ISO_FAIL(ISO_ERR_ARGUMENT, "the shapes are a %s, %s %s and %s %s; they must be %s",
                        iso_shape_text(left).text, r->names[RIGHT], iso_shape_text(right).text,
                        r->names[OUT], iso_shape_text(out).text,
                        r->ndim == 2 ? "(m, k), (k, n) and (m, n)" : "(m, k), (k) and (m)");
    operands[OUT] = iso_blas_operand(out, true);
    operands[LEFT] = iso_blas_operand(left, false);
    operands[RIGHT] = iso_blas_operand(right, false);
    return ISO_OK;
}

static iso_gemm_call gemm_call(const blas_operand *operands, const blas_scalars *scalars)
{
    const blas_operand *c = &operands[OUT];
    /* A row-major c = a b is the column-major c' = b' a'. */
    const blas_operand *a = &operands[c->row_major ? RIGHT : LEFT];
    const blas_operand *b = &operands[c->row_major ? LEFT : RIGHT];
    return (iso_gemm_call){.dtype = c->view.dtype,
                           .scalars_on_device = scalars->on_device,
                           .transpose_a = a->row_major != c->row_major,
                           .transpose_b = b->row_major != c->row_major,
                           .m = c->view.shape[c->row_major],
                           .n = c->view.shape[!c->row_major],
                           .k = operands[LEFT].view.shape[1],
                           .lda = a->leading,
                           .ldb = b->leading,
                           .ldc = c->leading,
                           .alpha = scalars->alpha,
                           .a = a->view.data,
                           .b = b->view.data,
                           .beta = scalars->beta,
                           .c = c->view.data};
}

static iso_gemv_call gemv_call(const blas_operand *operands, const blas_scalars *scalars)
{
    const blas_operand *a = &operands[LEFT];
    return (iso_gemv_call){.dtype = a->view.dtype,
                           .scalars_on_device = scalars->on_device,
                           .transpose = a->row_major,
                           .m = a->view.shape[a->row_major],
                           .n = a->view.shape[!a->row_major],
                           .lda = a->leading,
                           .incx = operands[RIGHT].leading,
                           .incy = operands[OUT].leading,
                           .alpha = scalars->alpha,
                           .a = a->view.data,
                           .x = operands[RIGHT].view.data,
                           .beta = scalars->beta,
                           .y = operands[OUT].view.data};
}

/* With k = 0 a vendor's gemv returns without scaling y, so gemm does it, on y as one row. */
static iso_gemm_call scaling_call(const blas_operand *y, const blas_scalars *scalars)
{
    return (iso_gemm_call){.dtype = y->view.dtype,
                           .scalars_on_device = scalars->on_device,
                           .m = 1,
                           .n = y->view.shape[0],
                           .lda = 1,
                           .ldb = 1,
                           .ldc = y->leading,
                           .alpha = scalars->alpha,
                           .beta = scalars->beta,
                           .c = y->view.data};
}

static iso_status run(const iso_hold *hold, const routine *r, blas_operand *operands,
                      blas_scalars *scalars)
{
    iso_stream *stream = hold->stream;
    const bool by_gemv = r == &gemv && operands[LEFT].view.shape[1] > 0;
    const iso_blas_table *table = NULL;
    ISO_TRY(iso_blas_find(
        stream, by_gemv ? offsetof(iso_blas_table, gemv) : offsetof(iso_blas_table, gemm), &table));
    ISO_TRY(iso_blas_pack(hold, operands, OPERANDS, scalars));
    if (by_gemv) {
        const iso_gemv_call call = gemv_call(operands, scalars);
        ISO_TRY(iso_blas_run_gemv(stream, table, &call));
    } else {
        const iso_gemm_call call =
            r == &gemm ? gemm_call(operands, scalars) : scaling_call(&operands[OUT], scalars);
        ISO_TRY(iso_blas_run_gemm(stream, table, &call));
    }
    return iso_blas_unpack(stream, &operands[OUT]);
}

static iso_status product(iso_stream *stream, const routine *r, const iso_tensor *out,
                          const iso_tensor *left, const iso_tensor *right, iso_scalar alpha,
                          iso_scalar beta)
{
    blas_operand operands[OPERANDS];
    ISO_TRY(plan(stream, r, out, left, right, operands));
    ISO_TRY(iso_check_output(r->names[OUT], out));
    for (int i = LEFT; i <= RIGHT; i++) {
        ISO_TRY(iso_check_input(r->names[i], operands[i].given));
        ISO_TRY(iso_check_apart(r->names[OUT], out, r->names[i], operands[i].given));
    }
    blas_scalars scalars;
    ISO_TRY(iso_blas_scalars(stream, alpha, beta, &scalars));
    if (!iso_element_count(out))
        return ISO_OK;
    iso_hold hold;
    ISO_TRY(iso_hold_begin(
        &hold, stream,
        iso_blas_scratch_bytes(operands, OPERANDS, iso_blas_scalars_are_split(&scalars))));
    return iso_hold_end(&hold, run(&hold, r, operands, &scalars));
}

static iso_status workspace_size(iso_stream *stream, const routine *r, const iso_tensor *out,
                                 const iso_tensor *left, const iso_tensor *right, size_t *bytes)
{
    blas_operand operands[OPERANDS];
    ISO_TRY(plan(stream, r, out, left, right, operands));
    ISO_REQUIRE(bytes);
    *bytes = iso_blas_scratch_bytes(operands, OPERANDS, stream->device.kind != ISO_CPU);
    return ISO_OK;
}

iso_status iso_blas_gemm(iso_stream *stream, const iso_tensor *c, const iso_tensor *a,
                         const iso_tensor *b, iso_scalar alpha, iso_scalar beta)
{
    iso_begin(__func__);
    return product(stream, &gemm, c, a, b, alpha, beta);
}

iso_status iso_blas_gemv(iso_stream *stream, const iso_tensor *y, const iso_tensor *a,
                         const iso_tensor *x, iso_scalar alpha, iso_scalar beta)
{
    iso_begin(__func__);
    return product(stream, &gemv, y, a, x, alpha, beta);
}

iso_status iso_blas_gemm_workspace_size(iso_stream *stream, const iso_tensor *c,
                                        const iso_tensor *a, const iso_tensor *b, size_t *bytes)
{
    iso_begin(__func__);
    return workspace_size(stream, &gemm, c, a, b, bytes);
}

iso_status iso_blas_gemv_workspace_size(iso_stream *stream, const iso_tensor *y,
                                        const iso_tensor *a, const iso_tensor *x, size_t *bytes)
{
    iso_begin(__func__);
    return workspace_size(stream, &gemv, y, a, x, bytes);
}
