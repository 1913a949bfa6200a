#include "ops/copy/copy.h"

#include "cpu/copy.h"
#include "runtime/stream.h"
#include "runtime/tensor.h"

iso_status iso_gpu_copy(iso_stream *stream, const iso_copy_plan *plan);

iso_status iso_copy_views(iso_stream *stream, const iso_tensor *y, const iso_tensor *x)
{
    if (!iso_element_count(y) || iso_same_view(y, x))
        return ISO_OK;
    const iso_copy_plan plan = {iso_layout_by_memory(2, (const iso_tensor *[]){y, x}, ISO_ALL_AXES),
                                (uint32_t)iso_dtype_size(y->dtype)};
    if (iso_layout_is_dense(&plan.layout))
        return stream->backend->transfer(stream, plan.layout.y, plan.layout.x,
                                         (size_t)plan.layout.count * plan.element_bytes);
    if (!iso_same_device(y->device, x->device))
        return ISO_FAIL(ISO_ERR_ARGUMENT,
                        "y has strides %s and x has %s; between devices, both need the same "
                        "layout without gaps",
                        iso_list_text(y->ndim, y->strides).text,
                        iso_list_text(x->ndim, x->strides).text);
    return (stream->device.kind == ISO_CPU ? iso_cpu_copy : iso_gpu_copy)(stream, &plan);
}

static iso_status check_devices(const iso_stream *stream, iso_device y, iso_device x)
{
    const iso_backend *backend = NULL;
    const iso_device other = iso_same_device(y, stream->device) ? x : y;
    if ((iso_same_device(y, stream->device) || iso_same_device(x, stream->device)) &&
        (other.kind == ISO_CPU || other.kind == stream->device.kind))
        return iso_backend_for(other, &backend);
    return ISO_FAIL(ISO_ERR_ARGUMENT,
                    "a stream on %s cannot copy from %s to %s; use the stream of a GPU at one "
                    "end, and go through the CPU between vendors",
                    iso_device_text(stream->device).text, iso_device_text(x).text,
                    iso_device_text(y).text);
}

iso_status iso_copy(iso_stream *stream, const iso_tensor *y, const iso_tensor *x)
{
    iso_begin(__func__);
    ISO_REQUIRE(stream);
    ISO_TRY(iso_check_descriptor("x", x));
    ISO_TRY(iso_check_descriptor("y", y));
    ISO_TRY(check_devices(stream, y->device, x->device));
    ISO_TRY(iso_check_dtype("x", x, y->dtype));
    ISO_TRY(iso_check_same_shape(y, x));
    ISO_TRY(iso_check_in_place_or_apart(y, x));
    return iso_copy_views(stream, y, x);
}
