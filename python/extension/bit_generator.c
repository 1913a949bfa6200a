/* The words behind isobit.BitGenerator. NumPy takes them one at a time, through the functions in
 * its bit generator's capsule, so they are drawn ahead into a buffer. */
#include "extension.h"

enum { BLOCKS = 256, WORDS = 4 * BLOCKS };

static const char words_name[] = "isobit.words";

typedef struct words {
    iso_stream *stream;
    uint64_t key, position; /* of the buffer's first block */
    uint32_t used;
    uint32_t buffer[WORDS];
} words;

/* bitgen_t, of NumPy's C API for random. */
typedef struct numpy_bit_generator {
    void *state;
    uint64_t (*next_uint64)(void *state);
    uint32_t (*next_uint32)(void *state);
    double (*next_double)(void *state);
    uint64_t (*next_raw)(void *state);
} numpy_bit_generator;

/* Such a draw on the CPU needs no memory, and so cannot fail. */
static void refill(words *w)
{
    const iso_device cpu = {ISO_CPU, 0};
    const int64_t shape[] = {1, WORDS};
    const iso_tensor y = iso_tensor_dense(w->buffer, cpu, ISO_U32, 2, shape);
    const iso_tensor key = iso_tensor_dense(&w->key, cpu, ISO_U64, 1, shape);
    const iso_tensor position = iso_tensor_dense(&w->position, cpu, ISO_U64, 1, shape);
    iso_random_keyed_bits(w->stream, &y, &key, &position);
}

static uint32_t next_uint32(void *state)
{
    words *w = state;
    if (w->used == WORDS) {
        w->position += BLOCKS;
        w->used = 0;
        refill(w);
    }
    return w->buffer[w->used++];
}

static uint64_t next_uint64(void *state)
{
    const uint64_t low = next_uint32(state);
    return (uint64_t)next_uint32(state) << 32 | low;
}

static double next_double(void *state) { return (double)(next_uint64(state) >> 11) * 0x1p-53; }

static int to_words(PyObject *capsule, void *w)
{
    return (*(words **)w = PyCapsule_GetPointer(capsule, words_name)) != NULL;
}

static void free_words(PyObject *capsule) { PyMem_Free(PyCapsule_GetPointer(capsule, words_name)); }

static PyObject *philox_words(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(none))
{
    static iso_stream *cpu;
    if (!cpu && !succeeded(iso_stream_wrap(&cpu, (iso_device){ISO_CPU, 0}, NULL)))
        return NULL;
    words *w = PyMem_Calloc(1, sizeof *w);
    if (!w)
        return PyErr_NoMemory();
    w->stream = cpu;
    PyObject *capsule = PyCapsule_New(w, words_name, free_words);
    if (!capsule)
        PyMem_Free(w);
    return capsule;
}

/* The caller keeps the words for as long as the bit generator. */
static PyObject *philox_attach(PyObject *Py_UNUSED(module), PyObject *args)
{
    words *w = NULL;
    PyObject *capsule = NULL;
    if (!PyArg_ParseTuple(args, "O&O", to_words, &w, &capsule))
        return NULL;
    numpy_bit_generator *theirs = PyCapsule_GetPointer(capsule, "BitGenerator");
    if (theirs)
        *theirs = (numpy_bit_generator){w, next_uint64, next_uint32, next_double, next_uint64};
    return none_if(theirs);
}

static PyObject *philox_place(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    const words *w = PyCapsule_GetPointer(capsule, words_name);
    return w ? Py_BuildValue("kkI", w->key, w->position + w->used / 4, w->used % 4) : NULL;
}

static PyObject *philox_move(PyObject *Py_UNUSED(module), PyObject *args)
{
    words *w = NULL;
    uint64_t key = 0;
    uint64_t position = 0;
    unsigned used = 0;
    if (!PyArg_ParseTuple(args, "O&kkI", to_words, &w, &key, &position, &used))
        return NULL;
    w->key = key;
    w->position = position + used / 4;
    w->used = used % 4;
    refill(w);
    Py_RETURN_NONE;
}

PyMethodDef bit_generator_methods[] = {
    {"philox_words", philox_words, METH_NOARGS, NULL},
    {"philox_attach", philox_attach, METH_VARARGS, NULL},
    {"philox_place", philox_place, METH_O, NULL},
    {"philox_move", philox_move, METH_VARARGS, NULL},
    {0},
};
