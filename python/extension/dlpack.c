#include "dlpack.h"

enum {
    DL_CPU = 1,
    DL_CUDA = 2,
    DL_CUDA_HOST = 3,
    DL_ROCM = 10,
    DL_ROCM_HOST = 11,
    DL_CUDA_MANAGED = 13
};

typedef struct dl_tensor {
    char *data;
    int32_t device_type, device_id;
    int32_t ndim;
    uint8_t code, bits;
    uint16_t lanes;
    const int64_t *shape, *strides;
    uint64_t byte_offset;
} dl_tensor;

typedef struct dl_versioned {
    uint32_t major, minor;
    void *manager;
    void (*deleter)(struct dl_versioned *);
    uint64_t flags;
    dl_tensor tensor;
} dl_versioned;

struct dl_exchange {
    uint32_t major, minor;
    const struct dl_exchange *previous;
    void *allocate, *to_managed, *from_managed;
    int (*view)(PyObject *array, dl_tensor *view);
    int (*current_stream)(int32_t device_type, int32_t device_id, void **stream);
};

static const dl_tensor *open_capsule(PyObject *capsule)
{
    if (!PyCapsule_IsValid(capsule, "dltensor_versioned"))
        return PyCapsule_GetPointer(capsule, "dltensor");
    const dl_versioned *managed = PyCapsule_GetPointer(capsule, "dltensor_versioned");
    if (managed->major == 1)
        return &managed->tensor;
    PyErr_Format(PyExc_ValueError, "the array has DLPack version %u; isobit reads 1",
                 managed->major);
    return NULL;
}

static const uint8_t codes[] = {
    [ISO_BOOL] = DL_BOOL, [ISO_I8] = DL_INT,      [ISO_U8] = DL_UINT,      [ISO_I16] = DL_INT,
    [ISO_U16] = DL_UINT,  [ISO_I32] = DL_INT,     [ISO_U32] = DL_UINT,     [ISO_I64] = DL_INT,
    [ISO_U64] = DL_UINT,  [ISO_F16] = DL_FLOAT,   [ISO_BF16] = DL_BFLOAT,  [ISO_F32] = DL_FLOAT,
    [ISO_F64] = DL_FLOAT, [ISO_C64] = DL_COMPLEX, [ISO_C128] = DL_COMPLEX,
};

iso_dtype dtype_of_code(int code, size_t bits)
{
    for (iso_dtype dtype = ISO_BOOL; dtype < sizeof codes; dtype++)
        if (codes[dtype] == code && 8 * iso_dtype_size(dtype) == bits)
            return dtype;
    return 0;
}

static bool read_dtype(const dl_tensor *from, iso_dtype *dtype)
{
    if (from->lanes == 1 && (*dtype = dtype_of_code(from->code, from->bits)))
        return true;
    PyErr_Format(PyExc_TypeError, "isobit has no dtype for DLPack's type code %d with %d bits",
                 from->code, from->bits);
    return false;
}

static bool read_device(const dl_tensor *from, iso_device *device)
{
    switch (from->device_type) {
    case DL_CPU:
    case DL_CUDA_HOST:
    case DL_ROCM_HOST:
        *device = (iso_device){ISO_CPU, 0};
        return true;
    case DL_CUDA:
    case DL_CUDA_MANAGED:
    case DL_ROCM:
        *device = (iso_device){from->device_type == DL_ROCM ? ISO_HIP : ISO_CUDA, from->device_id};
        return true;
    default:
        PyErr_Format(PyExc_ValueError, "isobit cannot reach DLPack's device type %d",
                     from->device_type);
        return false;
    }
}

static bool read_tensor(const dl_tensor *from, iso_tensor *to)
{
    iso_dtype dtype = ISO_F32;
    iso_device device;
    if (!read_dtype(from, &dtype) || !read_device(from, &device))
        return false;
    *to = iso_tensor_dense(from->data ? from->data + from->byte_offset : NULL, device, dtype,
                           from->ndim, from->shape);
    /* Through bytes and back, since CuPy divides a negative stride as if it were unsigned. */
    const int shift = __builtin_ctzll(iso_dtype_size(dtype));
    for (int d = 0; from->strides && d < from->ndim && d < ISO_MAX_DIMS; d++)
        to->strides[d] = (int64_t)((uint64_t)from->strides[d] << shift) >> shift;
    return true;
}

bool read_capsule(PyObject *capsule, iso_tensor *tensor)
{
    const dl_tensor *from = open_capsule(capsule);
    return from && read_tensor(from, tensor);
}

const dl_exchange *open_exchange(PyObject *capsule)
{
    const dl_exchange *exchange = PyCapsule_GetPointer(capsule, "dlpack_exchange_api");
    while (exchange && exchange->major != 1)
        exchange = exchange->previous;
    return exchange && exchange->view ? exchange : NULL;
}

bool read_exchanged(const dl_exchange *exchange, PyObject *array, iso_tensor *tensor)
{
    dl_tensor view;
    return exchange->view(array, &view) == 0 && read_tensor(&view, tensor);
}

bool exchange_stream(const dl_exchange *exchange, iso_device gpu, void **native)
{
    return exchange->current_stream(gpu.kind == ISO_CUDA ? DL_CUDA : DL_ROCM, gpu.index, native) ==
           0;
}
