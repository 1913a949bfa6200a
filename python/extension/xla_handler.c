/* The handler that XLA calls for every operator. It runs on XLA's threads, without the GIL. */
#include "xla.h"
#include "xla_ffi.h"

static const iso_dtype dtypes[] = {
    [XLA_PRED] = ISO_BOOL, [XLA_S8] = ISO_I8,   [XLA_S16] = ISO_I16,  [XLA_S32] = ISO_I32,
    [XLA_S64] = ISO_I64,   [XLA_U8] = ISO_U8,   [XLA_U16] = ISO_U16,  [XLA_U32] = ISO_U32,
    [XLA_U64] = ISO_U64,   [XLA_F16] = ISO_F16, [XLA_F32] = ISO_F32,  [XLA_F64] = ISO_F64,
    [XLA_BF16] = ISO_BF16, [XLA_C64] = ISO_C64, [XLA_C128] = ISO_C128};

static xla_error *new_error(const xla_frame *frame, int code, const char *message)
{
    return frame->api->create_error(&(xla_new_error){sizeof(xla_new_error), NULL, message, code});
}

static xla_error *error_of(const xla_frame *frame, iso_status status)
{
    if (status == ISO_OK)
        return NULL;
    const int code = status == ISO_ERR_ARGUMENT || status == ISO_ERR_DTYPE ? XLA_INVALID_ARGUMENT
                     : status == ISO_ERR_MEMORY                            ? XLA_RESOURCE_EXHAUSTED
                     : status == ISO_ERR_UNAVAILABLE                       ? XLA_UNAVAILABLE
                                                                           : XLA_INTERNAL;
    return new_error(frame, code, iso_last_error());
}

/* ---- Reading the plan. A program may have been saved by another version, so nothing is assumed */

typedef struct buffer_list {
    const xla_buffers *buffers;
    int64_t taken;
} buffer_list;

static bool take_buffer(buffer_list *list, iso_device device, argument *a)
{
    if (list->taken == list->buffers->count)
        return false;
    const xla_buffer *buffer = list->buffers->items[list->taken++];
    if ((size_t)buffer->dtype >= sizeof dtypes / sizeof *dtypes || buffer->ndim > ISO_MAX_DIMS)
        return false;
    a->is_array = true;
    a->tensor = iso_tensor_dense(buffer->data, device, dtypes[buffer->dtype], (int)buffer->ndim,
                                 buffer->shape);
    return true;
}

/* The attributes are `operator`, which is a row's name, and `plan`. */
static const xla_planned *read_attributes(const xla_attributes *attributes, call *c)
{
    if (attributes->count != 2 || attributes->types[0] != XLA_STRING_ATTRIBUTE ||
        attributes->types[1] != XLA_ARRAY_ATTRIBUTE)
        return NULL;
    const xla_string *name = attributes->values[0];
    const xla_array *plan = attributes->values[1];
    c->row = row_named(name->text, name->length);
    if (!c->row)
        return NULL;
    c->count = parameter_count(c->row);
    const bool fits =
        plan->dtype == XLA_S64 && plan->count * sizeof(int64_t) == c->count * sizeof(xla_planned);
    return fits ? plan->data : NULL;
}

static bool read_call(const xla_frame *frame, iso_device device, call *c)
{
    const xla_planned *plan = read_attributes(&frame->attributes, c);
    buffer_list operands = {&frame->operands, 0};
    buffer_list results = {&frame->results, 0};
    if (!plan || !take_buffer(&results, device, &c->out))
        return false;
    for (int i = 0; i < c->count; i++) {
        if (c->row->parameters[i].read == a_generator)
            return false;
        argument *a = &c->arguments[i];
        const int64_t source = plan[i].source;
        *a = (argument){.object = source == FROM_NONE ? Py_None : NULL,
                        .integer = plan[i].bits,
                        .tensor = {.data = &a->integer, .dtype = (iso_dtype)plan[i].dtype}};
        if (source != FROM_PLAN && source != FROM_NONE &&
            !take_buffer(source == FROM_RESULT ? &results : &operands, device, a))
            return false;
        if (source == FROM_TRANSPOSED)
            swap_last_axes(&a->tensor);
    }
    return operands.taken == frame->operands.count && results.taken == frame->results.count;
}

/* ---- Scratch on a GPU. XLA gives freed memory out again only to later work on its stream ---- */

typedef struct scratch {
    const xla_frame *frame;
    size_t bytes;
} scratch;

static bool drop_error(const xla_frame *frame, xla_error *error)
{
    if (error)
        frame->api->destroy_error(&(xla_old_error){sizeof(xla_old_error), NULL, error});
    return error != NULL;
}

static void *acquire(void *context, iso_stream *Py_UNUSED(stream), size_t bytes)
{
    scratch *s = context;
    xla_allocation allocation = {sizeof allocation, NULL, s->frame->context, bytes, 16, NULL};
    s->bytes = bytes;
    return drop_error(s->frame, s->frame->api->allocate(&allocation)) ? NULL : allocation.data;
}

static void release(void *context, iso_stream *Py_UNUSED(stream), void *data)
{
    const scratch *s = context;
    xla_release freed = {sizeof freed, NULL, s->frame->context, s->bytes, data};
    drop_error(s->frame, s->frame->api->release(&freed));
}

/* ---- The call ---- */

/* A wrapper costs one small allocation. One for each call leaves nothing for threads to share. */
static xla_error *run(const xla_frame *frame, iso_device device, void *native)
{
    call c; /* too large to clear for each small call */
    if (!read_call(frame, device, &c))
        return new_error(frame, XLA_INVALID_ARGUMENT,
                         "isobit " ISO_VERSION " did not plan this call; trace the program again");
    iso_status status = iso_stream_wrap(&c.stream, device, native);
    if (status != ISO_OK)
        return error_of(frame, status);
    scratch s = {frame, 0};
    const iso_allocator allocator = {sizeof allocator, &s, acquire, release};
    if (device.kind != ISO_CPU)
        status = iso_stream_set_allocator(c.stream, &allocator);
    xla_error *error = error_of(frame, status == ISO_OK ? c.row->run(&c) : status);
    iso_stream_destroy(c.stream);
    return error;
}

/* XLA asks for this as it registers the handler. With no traits, XLA never captures a call in a
 * command buffer, whose replays would use scratch that had been given back. */
static void describe(xla_metadata *metadata)
{
    metadata->version =
        (xla_version){sizeof(xla_version), NULL, XLA_MAJOR_VERSION, XLA_MINOR_VERSION};
    metadata->traits = 0;
}

static xla_error *handle(const xla_frame *frame, iso_device_kind kind)
{
    if (frame->extension && frame->extension->type == XLA_METADATA_EXTENSION) {
        describe(((xla_metadata_extension *)frame->extension)->metadata);
        return NULL;
    }
    xla_stream_query stream = {sizeof stream, NULL, frame->context, NULL};
    xla_device_query device = {sizeof device, NULL, frame->context, 0};
    xla_error *error = kind == ISO_CPU ? NULL : frame->api->get_stream(&stream);
    if (kind != ISO_CPU && !error)
        error = frame->api->get_device(&device);
    return error ? error : run(frame, (iso_device){kind, device.index}, stream.stream);
}

static xla_error *on_cpu(xla_frame *frame) { return handle(frame, ISO_CPU); }

static xla_error *on_cuda(xla_frame *frame) { return handle(frame, ISO_CUDA); }

static xla_error *on_rocm(xla_frame *frame) { return handle(frame, ISO_HIP); }

static PyObject *capsule_of(xla_error *(*handler)(xla_frame *))
{
    return PyCapsule_New((void *)(uintptr_t)handler, NULL, NULL);
}

/* By XLA's name for the platform. */
static PyObject *xla_handlers(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args))
{
    return Py_BuildValue("{sNsNsN}", "cpu", capsule_of(on_cpu), "CUDA", capsule_of(on_cuda), "ROCM",
                         capsule_of(on_rocm));
}

PyMethodDef xla_handler_methods[] = {{"xla_handlers", xla_handlers, METH_NOARGS, NULL}, {0}};
