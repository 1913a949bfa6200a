#include "runtime/map.h"

#include "runtime/tensor.h"

static iso_status check_input(const iso_stream *stream, const iso_tensor *y, const char *name,
                              const iso_tensor *x)
{
    ISO_TRY(iso_check_descriptor(name, x));
    if (x->ndim || !iso_same_device(x->device, (iso_device){ISO_CPU, 0}))
        ISO_TRY(iso_check_view(stream, name, x));
    bool broadcasts = x->ndim <= y->ndim;
    for (int d = 0; broadcasts && d < x->ndim; d++)
        broadcasts = x->shape[d] == 1 || x->shape[d] == y->shape[y->ndim - x->ndim + d];
    if (!broadcasts)
        return ISO_FAIL(ISO_ERR_ARGUMENT,
                        "%s has shape %s, which does not broadcast to the output's shape %s", name,
                        iso_shape_text(x).text, iso_shape_text(y).text);
    ISO_TRY(iso_check_input(name, x));
    return iso_check_same_or_apart(y, name, x);
}

iso_status iso_check_map(const iso_stream *stream, int operands, const iso_tensor *const *views,
                         const char *const *names)
{
    ISO_TRY(iso_check_view(stream, "y", views[0]));
    ISO_TRY(iso_check_output("y", views[0]));
    for (int k = 1; k < operands; k++)
        ISO_TRY(check_input(stream, views[0], names[k - 1], views[k]));
    return ISO_OK;
}

iso_map iso_map_plan(iso_dtype dtype, int operands, const iso_tensor *const *views)
{
    iso_map map = {.layout = iso_layout_by_memory(operands, views, ISO_ALL_AXES), .dtype = dtype};
    for (int k = 0; k < operands; k++) {
        map.dtypes[k] = views[k]->dtype;
        map.on_cpu[k] = views[k]->device.kind == ISO_CPU;
    }
    return map;
}
