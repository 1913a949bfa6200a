#include <isobit/elementwise.h>

#include "lanes/host.h"
#include "math/convert.h"
#include "ops/elementwise/backend.h"
#include "runtime/fpmode.h"
#include "runtime/tensor.h"

#include <string.h>

static iso_status check(const iso_stream *stream, int operands, const iso_tensor *const *views)
{
    static const char *const letters[] = {"a", "b", "c", "d"};
    const char *const *names = operands == 2 ? (const char *const[]){"x"} : letters;
    ISO_TRY(iso_check_map(stream, operands, views, names));
    for (int k = 1; k < operands; k++)
        if (iso_is_complex(views[k]->dtype))
            return ISO_FAIL(ISO_ERR_DTYPE, "%s is %s; this call takes only real dtypes",
                            names[k - 1], iso_dtype_name(views[k]->dtype));
    return iso_check_real_float("y", views[0]);
}

static iso_dtype precision_of(int operands, const iso_tensor *const *views)
{
    iso_dtype precision = views[0]->dtype;
    for (int k = 1; k < operands; k++) {
        if (views[k]->dtype == ISO_F64 && views[k]->ndim)
            return ISO_F64;
        if (views[k]->dtype != precision)
            precision = iso_working_dtype(precision);
    }
    return precision;
}

ISO_OPAQUE static void read_scalar(float *value, const iso_tensor *scalar)
{
    uint64_t bits = 0;
    memcpy(&bits, scalar->data, iso_dtype_size(scalar->dtype));
    *value = v_float((uint32_t)converted(ISO_F32, scalar->dtype, bits));
}

/* 16-bit arrays are moved as they are, unless an input other than a host's scalar differs. */
static iso_dtype plan_halves(iso_elementwise_plan *plan, int operands,
                             const iso_tensor *const *views)
{
    const iso_dtype dtype = views[0]->dtype;
    if (!iso_is_half(dtype) || operands == 2)
        return plan->precision;
    for (int k = 1; k < operands; k++)
        if (views[k]->dtype != dtype && (views[k]->ndim || views[k]->device.kind != ISO_CPU))
            return plan->precision;
    const iso_fpmode saved = iso_fpmode_standard();
    for (int k = 1; k < operands; k++) {
        if (views[k]->dtype != dtype) {
            read_scalar(&plan->scalars[k - 1], views[k]);
            plan->is_scalar |= 1U << (k - 1);
        }
    }
    iso_fpmode_set(saved);
    return dtype;
}

static iso_status apply(iso_stream *stream, iso_function function, int operands,
                        const iso_tensor *const *views)
{
    ISO_TRY(check(stream, operands, views));
    if (!iso_element_count(views[0]))
        return ISO_OK;
    iso_elementwise_plan plan = {.function = function, .precision = precision_of(operands, views)};
    const iso_map map = iso_map_plan(plan_halves(&plan, operands, views), operands, views);
    return ISO_BACKEND(iso_elementwise_backend, stream->device)->run(stream, &map, &plan);
}

#define PARAMETERS_1 const iso_tensor *x
#define PARAMETERS_2 const iso_tensor *a, const iso_tensor *b
#define PARAMETERS_3 PARAMETERS_2, const iso_tensor *c
#define PARAMETERS_4 PARAMETERS_3, const iso_tensor *d
#define VIEWS_1 x
#define VIEWS_2 a, b
#define VIEWS_3 a, b, c
#define VIEWS_4 a, b, c, d

#define ENTRY_POINT(name, inputs)                                                                  \
    iso_status iso_##name(iso_stream *stream, const iso_tensor *y, PARAMETERS_##inputs)            \
    {                                                                                              \
        iso_begin(__func__);                                                                       \
        return apply(stream, FUNCTION_##name, 1 + (inputs),                                        \
                     (const iso_tensor *[]){y, VIEWS_##inputs});                                   \
    }

ISO_ELEMENTWISE(ENTRY_POINT)
