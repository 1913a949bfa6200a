#include "ops/copy/copy.h"

#include "ops/copy/backend.h"
#include "runtime/tensor.h"

/* The wider dtype is the one that is moved, so a conversion is done once, at one end. */
static iso_status run(iso_stream *stream, iso_map *map)
{
    const bool narrows = dtype_bytes(map->dtypes[1]) > dtype_bytes(map->dtypes[0]);
    map->dtype = map->dtypes[narrows];
    return ISO_BACKEND(iso_copy_backend, stream->device)->run(stream, map);
}

/* Fills the real parts from x, and the imaginary parts with zeros. */
static iso_status copy_real_to_complex(iso_stream *stream, iso_map *map)
{
    iso_layout *layout = &map->layout;
    map->dtypes[0] = iso_real_part(map->dtypes[0]);
    for (int d = 0; d < layout->ndim; d++)
        layout->dims[d].y *= 2;
    ISO_TRY(run(stream, map));
    static const double zero = 0;
    layout->y = (char *)layout->y + dtype_bytes(map->dtypes[0]);
    layout->x = &zero;
    map->dtypes[1] = map->dtypes[0];
    map->on_cpu[1] = true;
    for (int d = 0; d < layout->ndim; d++)
        layout->dims[d].x = 0;
    return run(stream, map);
}

iso_status iso_copy_views(iso_stream *stream, const iso_tensor *y, const iso_tensor *x)
{
    const bool converts = y->dtype != x->dtype;
    if (!iso_element_count(y) || (iso_same_view(y, x) && !converts))
        return ISO_OK;
    iso_map map = iso_map_plan(y->dtype, 2, (const iso_tensor *[]){y, x});
    /* A GPU's own copy is slow where 16-bit values move to the other half of a word. */
    const bool shifts = y->device.kind != ISO_CPU && iso_same_device(y->device, x->device) &&
                        iso_dtype_size(y->dtype) == 2 &&
                        ((uintptr_t)map.layout.y ^ (uintptr_t)map.layout.x) % 4;
    if (iso_layout_is_dense(&map.layout) && !converts && !shifts)
        return stream->backend->transfer(stream, map.layout.y, map.layout.x,
                                         (size_t)map.layout.count * iso_dtype_size(y->dtype));
    if (!iso_same_device(y->device, x->device))
        return ISO_FAIL(ISO_ERR_ARGUMENT,
                        "y has strides %s and x has %s; between devices, both need the same "
                        "layout without gaps",
                        iso_list_text(y->ndim, y->strides).text,
                        iso_list_text(x->ndim, x->strides).text);
    if (converts && iso_is_complex(y->dtype)) {
        if (!iso_is_complex(x->dtype))
            return copy_real_to_complex(stream, &map);
        iso_layout_split(&map.layout, 2);
        map.dtypes[0] = iso_real_part(y->dtype);
        map.dtypes[1] = iso_real_part(x->dtype);
    }
    return run(stream, &map);
}

static iso_status check_dtypes(const iso_tensor *y, const iso_tensor *x)
{
    const char *from = iso_dtype_name(x->dtype);
    const char *to = iso_dtype_name(y->dtype);
    if (x->dtype != y->dtype && !iso_same_device(y->device, x->device))
        return ISO_FAIL(ISO_ERR_DTYPE, "x is %s and y is %s; between devices, both need one dtype",
                        from, to);
    if (iso_is_complex(x->dtype) && !iso_is_complex(y->dtype))
        return ISO_FAIL(ISO_ERR_DTYPE,
                        "x is %s and y is %s, which would lose the imaginary parts; copy a view of "
                        "the real parts",
                        from, to);
    return ISO_OK;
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
    ISO_TRY(check_dtypes(y, x));
    ISO_TRY(iso_check_same_shape(y, x));
    ISO_TRY(iso_check_in_place_or_apart(y, x));
    return iso_copy_views(stream, y, x);
}
