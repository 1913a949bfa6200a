/* The routines on vectors. */
#include "blas/job.h"

#include "lanes/host.h"
#include "ops/copy/copy.h"
#include "blas/backend.h"

/* A view of `count` values without gaps, on the stream's device or on the CPU. */
static iso_status check_small(const blas_job *job, const char *name, const iso_tensor *view,
                              iso_dtype dtype, int64_t count)
{
    ISO_TRY(iso_check_descriptor(name, view));
    if (view->device.kind != ISO_CPU)
        ISO_TRY(iso_check_view(job->stream, name, view));
    ISO_TRY(iso_check_dtype(name, view, dtype));
    if (iso_element_count(view) != count ||
        (count > 1 && (view->ndim != 1 || view->strides[0] != 1)))
        return ISO_FAIL(ISO_ERR_ARGUMENT, "%s has shape %s and strides %s; it must be %s", name,
                        iso_shape_text(view).text, iso_list_text(view->ndim, view->strides).text,
                        count > 1 ? "5 values without gaps" : "one value");
    if (view->device.kind != ISO_CPU && (uintptr_t)view->data % iso_dtype_size(dtype))
        return ISO_FAIL(ISO_ERR_ARGUMENT, "%s is at %p; on a GPU, it must be aligned to its size",
                        name, view->data);
    return iso_check_input(name, view);
}

static iso_status check_apart_if_together(const char *name, const iso_tensor *view,
                                          const blas_job *job)
{
    for (const blas_operand *operand = job->operands; operand < job->operands + BLAS_SLOTS;
         operand++)
        if (operand->name && iso_same_device(view->device, job->stream->device))
            ISO_TRY(iso_check_apart(name, view, operand->name, operand->original));
    return ISO_OK;
}

static iso_status add_result(blas_job *job, const iso_tensor *result, iso_dtype dtype)
{
    ISO_TRY(check_small(job, "result", result, dtype, 1));
    ISO_TRY(check_apart_if_together("result", result, job));
    job->call.result = result->data;
    job->call.scalars_on_device = result->device.kind != ISO_CPU;
    return job->call.scalars_on_device ? ISO_OK : iso_blas_check_can_wait(job->stream);
}

/* With one vector, order does not matter, and a library would skip a negative increment. */
static iso_status begin_one(blas_job *job, iso_stream *stream, iso_blas_routine routine,
                            blas_slot slot, const iso_tensor *x)
{
    ISO_TRY(iso_blas_begin(job, stream, routine, 0, 0));
    ISO_TRY(iso_blas_add(job, slot, "x", x, 1));
    iso_tensor *given = &job->operands[slot].given;
    job->call.n = x->shape[0];
    if (x->shape[0] > 1 && x->strides[0] < 0) {
        given->data = (void *)((uintptr_t)x->data + (uintptr_t)((x->shape[0] - 1) * x->strides[0]) *
                                                        iso_dtype_size(x->dtype));
        given->strides[0] = -x->strides[0];
    }
    iso_blas_lay_out_vector(&job->operands[slot], false);
    return ISO_OK;
}

static iso_status begin_two(blas_job *job, iso_stream *stream, iso_blas_routine routine,
                            blas_slot x_slot, const iso_tensor *x, blas_slot y_slot,
                            const iso_tensor *y)
{
    ISO_TRY(iso_blas_begin(job, stream, routine, 0, 0));
    ISO_TRY(iso_blas_add(job, x_slot, "x", x, 1));
    ISO_TRY(iso_blas_add(job, y_slot, "y", y, 1));
    job->call.n = x->shape[0];
    job->operands[x_slot].written = x_slot == BLAS_SLOT_B;
    iso_blas_lay_out_vector(&job->operands[x_slot], false);
    iso_blas_lay_out_vector(&job->operands[y_slot], false);
    return iso_blas_check_shapes(job, x->shape[0] == y->shape[0], "the same");
}

static iso_status norm(iso_stream *stream, iso_blas_routine routine, const iso_tensor *result,
                       const iso_tensor *x)
{
    blas_job job;
    ISO_TRY(begin_one(&job, stream, routine, BLAS_SLOT_A, x));
    ISO_TRY(add_result(&job, result, iso_real_part(x->dtype)));
    return iso_blas_run(&job);
}

static iso_status dot(iso_stream *stream, iso_blas_routine routine, const iso_tensor *result,
                      const iso_tensor *x, const iso_tensor *y)
{
    blas_job job;
    ISO_TRY(begin_two(&job, stream, routine, BLAS_SLOT_A, x, BLAS_SLOT_B, y));
    ISO_TRY(add_result(&job, result, x->dtype));
    return iso_blas_run(&job);
}

/* Libraries disagree about NaN and lack iamin, so this search is the back end's. */
static iso_status search(iso_stream *stream, bool least, const iso_tensor *result,
                         const iso_tensor *x)
{
    blas_job job;
    ISO_TRY(begin_one(&job, stream, ISO_BLAS_ASUM, BLAS_SLOT_A, x));
    ISO_TRY(add_result(&job, result, ISO_I64));
    ISO_TRY(iso_check_input("x", x));
    const iso_iamax_plan plan = {result->data,
                                 x->data,
                                 x->shape[0],
                                 x->shape[0] > 1 ? x->strides[0] : 1,
                                 x->dtype,
                                 least,
                                 !job.call.scalars_on_device};
    return ISO_BACKEND(iso_blas_backend, stream->device)->iamax(stream, &plan);
}

iso_status iso_blas_asum(iso_stream *stream, const iso_tensor *result, const iso_tensor *x)
{
    iso_begin(__func__);
    return norm(stream, ISO_BLAS_ASUM, result, x);
}

iso_status iso_blas_nrm2(iso_stream *stream, const iso_tensor *result, const iso_tensor *x)
{
    iso_begin(__func__);
    return norm(stream, ISO_BLAS_NRM2, result, x);
}

iso_status iso_blas_iamax(iso_stream *stream, const iso_tensor *result, const iso_tensor *x)
{
    iso_begin(__func__);
    return search(stream, false, result, x);
}

iso_status iso_blas_iamin(iso_stream *stream, const iso_tensor *result, const iso_tensor *x)
{
    iso_begin(__func__);
    return search(stream, true, result, x);
}

iso_status iso_blas_dot(iso_stream *stream, const iso_tensor *result, const iso_tensor *x,
                        const iso_tensor *y)
{
    iso_begin(__func__);
    return dot(stream, ISO_BLAS_DOTU, result, x, y);
}

iso_status iso_blas_dotu(iso_stream *stream, const iso_tensor *result, const iso_tensor *x,
                         const iso_tensor *y)
{
    iso_begin(__func__);
    return dot(stream, ISO_BLAS_DOTU, result, x, y);
}

iso_status iso_blas_dotc(iso_stream *stream, const iso_tensor *result, const iso_tensor *x,
                         const iso_tensor *y)
{
    iso_begin(__func__);
    return dot(stream, ISO_BLAS_DOTC, result, x, y);
}

iso_status iso_blas_axpy(iso_stream *stream, const iso_tensor *y, const iso_tensor *x,
                         iso_scalar alpha)
{
    iso_begin(__func__);
    blas_job job;
    ISO_TRY(begin_two(&job, stream, ISO_BLAS_AXPY, BLAS_SLOT_A, x, BLAS_SLOT_C, y));
    ISO_TRY(iso_blas_add_scalar(&job, 0, "alpha", alpha, x->dtype));
    return iso_blas_run(&job);
}

iso_status iso_blas_scal(iso_stream *stream, const iso_tensor *x, iso_scalar alpha)
{
    iso_begin(__func__);
    /* By its bits, since the caller's mode may take a subnormal for 0. */
    const bool real = alpha.address ? !iso_is_complex(alpha.dtype) : !(v_bits(alpha.imag) << 1);
    blas_job job;
    ISO_TRY(begin_one(&job, stream, real ? ISO_BLAS_REAL_SCAL : ISO_BLAS_SCAL, BLAS_SLOT_C, x));
    ISO_TRY(
        iso_blas_add_scalar(&job, 0, "alpha", alpha, real ? iso_real_part(x->dtype) : x->dtype));
    return iso_blas_run(&job);
}

iso_status iso_blas_copy(iso_stream *stream, const iso_tensor *y, const iso_tensor *x)
{
    iso_begin(__func__);
    blas_job job;
    ISO_TRY(begin_two(&job, stream, ISO_BLAS_AXPY, BLAS_SLOT_A, x, BLAS_SLOT_C, y));
    ISO_TRY(iso_check_in_place_or_apart(y, x));
    return iso_copy_views(stream, y, x);
}

iso_status iso_blas_swap(iso_stream *stream, const iso_tensor *x, const iso_tensor *y)
{
    iso_begin(__func__);
    blas_job job;
    ISO_TRY(begin_two(&job, stream, ISO_BLAS_SWAP, BLAS_SLOT_B, x, BLAS_SLOT_C, y));
    return iso_blas_run(&job);
}

iso_status iso_blas_rot(iso_stream *stream, const iso_tensor *x, const iso_tensor *y, iso_scalar c,
                        iso_scalar s)
{
    iso_begin(__func__);
    blas_job job;
    ISO_TRY(begin_two(&job, stream, ISO_BLAS_ROT, BLAS_SLOT_B, x, BLAS_SLOT_C, y));
    ISO_TRY(iso_blas_add_scalar(&job, 0, "c", c, iso_real_part(x->dtype)));
    ISO_TRY(iso_blas_add_scalar(&job, 1, "s", s, iso_real_part(x->dtype)));
    return iso_blas_run(&job);
}

iso_status iso_blas_rotm(iso_stream *stream, const iso_tensor *x, const iso_tensor *y,
                         const iso_tensor *parameters)
{
    iso_begin(__func__);
    blas_job job;
    ISO_TRY(begin_two(&job, stream, ISO_BLAS_ROTM, BLAS_SLOT_B, x, BLAS_SLOT_C, y));
    ISO_TRY(iso_blas_check_real(&job, "rot"));
    ISO_TRY(check_small(&job, "parameters", parameters, x->dtype, 5));
    ISO_TRY(check_apart_if_together("parameters", parameters, &job));
    job.call.a.data = parameters->data;
    job.call.scalars_on_device = parameters->device.kind != ISO_CPU;
    return iso_blas_run(&job);
}

typedef struct small_view {
    const char *name;
    const iso_tensor *view;
    bool real;
    int64_t count;
} small_view;

/* The first three are a, b and c, and the last is the result. */
static iso_status construct(iso_stream *stream, iso_blas_routine routine, const small_view *views,
                            int count)
{
    blas_job job;
    ISO_TRY(iso_blas_begin(&job, stream, routine, 0, 0));
    const iso_tensor *first = views[0].view;
    ISO_TRY(iso_check_descriptor(views[0].name, first));
    ISO_TRY(iso_blas_set_dtype(&job, views[0].name, first));
    if (routine == ISO_BLAS_ROTMG)
        ISO_TRY(iso_blas_check_real(&job, "rotg"));
    for (const small_view *v = views; v < views + count; v++) {
        ISO_TRY(check_small(&job, v->name, v->view,
                            v->real ? iso_real_part(first->dtype) : first->dtype, v->count));
        if (!iso_same_device(v->view->device, first->device))
            return ISO_FAIL(ISO_ERR_ARGUMENT, "%s is on %s and %s on %s; all must be on one device",
                            v->name, iso_device_text(v->view->device).text, views[0].name,
                            iso_device_text(first->device).text);
        for (const small_view *earlier = views; earlier < v; earlier++)
            ISO_TRY(iso_check_apart(v->name, v->view, earlier->name, earlier->view));
    }
    job.call.a.data = first->data;
    job.call.b.data = views[1].view->data;
    job.call.c.data = views[2].view->data;
    job.call.alpha = routine == ISO_BLAS_ROTMG ? views[3].view->data : NULL;
    job.call.result = views[count - 1].view->data;
    job.call.scalars_on_device = first->device.kind != ISO_CPU;
    if (!job.call.scalars_on_device)
        ISO_TRY(iso_blas_check_can_wait(stream));
    return iso_blas_run(&job);
}

iso_status iso_blas_rotg(iso_stream *stream, const iso_tensor *a, const iso_tensor *b,
                         const iso_tensor *c, const iso_tensor *s)
{
    iso_begin(__func__);
    const small_view views[] = {
        {"a", a, false, 1}, {"b", b, false, 1}, {"c", c, true, 1}, {"s", s, false, 1}};
    return construct(stream, ISO_BLAS_ROTG, views, ISO_COUNT(views));
}

iso_status iso_blas_rotmg(iso_stream *stream, const iso_tensor *d1, const iso_tensor *d2,
                          const iso_tensor *x1, const iso_tensor *y1, const iso_tensor *parameters)
{
    iso_begin(__func__);
    const small_view views[] = {{"d1", d1, true, 1},
                                {"d2", d2, true, 1},
                                {"x1", x1, true, 1},
                                {"y1", y1, true, 1},
                                {"parameters", parameters, true, 5}};
    return construct(stream, ISO_BLAS_ROTMG, views, ISO_COUNT(views));
}
