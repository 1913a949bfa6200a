/* One call of an operator from Python: _core.NAME(out, dtype, *arguments).
 *
 * operators.c has a row for each operator. call.c makes the call from that row: it reads the
 * arguments (arguments.c), works out the result's shape and dtype (results.c), allocates the result
 * and runs the library. A function here that gives false or NULL has set an exception. */
#pragma once

#include "extension.h"

enum { MAX_ARGUMENTS = 18 };

typedef struct argument {
    PyObject *object;  /* borrowed from the caller */
    PyObject *operand; /* for an array that is not ordinary, its isobit._arrays.Operand */
    const struct framework *framework; /* for an ordinary array */
    bool is_array;
    union {
        int64_t integer;
        double real;
        iso_rng *rng;
    };
    union {
        iso_tensor tensor;
        iso_shard shard;
    };
} argument;

typedef struct call {
    const struct row *row;
    iso_stream *stream;
    argument out; /* the caller's, or the new array */
    /* The result's shape and dtype. The dtype starts as the one that the caller asked for, or 0. */
    iso_tensor result;
    const argument *model; /* the input whose framework and device a new result takes */
    bool same_order;       /* a new result has the model's shape, and follows its memory order */
    bool is_kernel;        /* the call came through _core.kernels */
    int count;
    argument arguments[MAX_ARGUMENTS];
} call;

typedef bool reader(const char *name, argument *a);
typedef bool result_rule(call *c);

typedef struct row {
    PyMethodDef method;
    result_rule *result;
    iso_status (*run)(call *c);
    /* A reduction's scratch query, which tells the dtypes that it takes. */
    iso_status (*query)(iso_stream *, const iso_tensor *, const iso_tensor *, unsigned, size_t *);
    struct {
        const char *name;
        reader *read;
    } parameters[MAX_ARGUMENTS + 1];
} row;

/* `self` is a capsule of the row. It has a context if the function is one of _core.kernels. Those
 * serve as kernels of PyTorch's dispatcher, which has already dealt with all that it tracks. */
PyObject *call_operator(PyObject *self, PyObject *const *args, Py_ssize_t count);

static inline int parameter_count(const row *r)
{
    int count = 0;
    while (r->parameters[count].name)
        count++;
    return count;
}

/* NULL, with no exception, if there is none. It needs no GIL. */
const row *row_named(const char *name, size_t length);

/* ---- arguments.c ---- */

/* The readers of arrays only mark them. call.c reads all of a call's arrays together. */
reader an_array, an_array_or_none, an_array_or_number;
/* For a distribution: an array, or an int or a float, which is kept exactly or refused. */
reader a_real_parameter, an_integer_parameter;
reader an_int32, an_int64, a_real, a_flag, a_generator, a_shard;
reader a_real_or_none;
/* An int32 from 1 up. */
reader a_count;
/* The name of an iso_order. None gives -1. */
reader an_order;
/* Into the tensor's shape. None gives ndim -1. */
reader a_shape;
/* Leaves the object to the result's rule. */
reader an_object;

bool read_dtype(PyObject *spelling, iso_dtype *dtype);
/* Sets bit d of a->integer for each axis d that the object names. */
bool read_axes(argument *a, int ndim);
bool check_ndim(const char *name, Py_ssize_t ndim);
PyObject *shape_of(const iso_tensor *tensor);

/* ---- results.c ---- */

result_rule like_input, scanned, promoted, reduced, multiplied, multiplied_by_transpose;
result_rule reduced_alike, reduced_to_index, reduced_to_float, like_targets;
result_rule attended;
result_rule sampled, sampled_logprobs, top_values, top_indices;
result_rule drawn_words, drawn_floats, drawn_integers, drawn_mask;

/* The dtype of a reduction of `input`, when the caller asks for none. */
iso_dtype reduced_dtype(const row *reduction, iso_dtype input);

/* ---- ordinary.c ---- */

/* False, with no exception, if one of the call's arrays is not ordinary. */
bool read_ordinary_arrays(call *c);
/* Gives a new result, and reads it into c->out. `shape` is None to follow the model. */
PyObject *new_ordinary_array(call *c, PyObject *shape);
PyObject *ordinary_stream(const argument *out);
bool mark_ordinary_written(const argument *out);
