#include "blas.h"

#include "lanes/host.h"

#include "blas/values.h"
#include "queue.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct work {
    iso_blas_call call;
    double scalars[2][2], parameters[5];
    unsigned microseconds;
    iso_dtype alpha_dtype;
    at_zero_alpha behaviour;
} work;

void iso_set_error(const char *format, ...) { (void)format; }

static void open_cblas(void)
{
    char why[ISO_MESSAGE_BYTES];
    if (!iso_cblas.open(why))
        abort();
}

void standin_blas_open(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_cblas);
}

static int place_of(int code, const int *codes, int count)
{
    while (count-- && codes[count] != code) {
    }
    return count;
}

bool standin_blas_decode(iso_blas_call *call, const blas_codes *codes, const arguments *v)
{
    *call = (iso_blas_call){.routine = call->routine,
                            .dtype = call->dtype,
                            .c_dtype = call->dtype,
                            .scalars_on_device = call->scalars_on_device,
                            .op_a = place_of(v->op_a, codes->op, 3),
                            .op_b = place_of(v->op_b, codes->op, 3),
                            .lower = place_of(v->uplo, codes->uplo, 2),
                            .unit = place_of(v->diag, codes->diag, 2),
                            .right = place_of(v->side, codes->side, 2),
                            .m = v->m,
                            .n = v->n,
                            .k = v->k,
                            .kl = v->kl,
                            .ku = v->ku,
                            .alpha = v->alpha ? v->alpha : v->real_alpha,
                            .beta = v->beta ? v->beta : v->real_beta,
                            .a = {v->a, v->lda, 0},
                            .b = {v->b, v->ldb, 0},
                            .c = {v->c, v->ldc, 0},
                            .result = v->result,
                            .batch = 1};
    return (call->op_a | call->op_b | call->lower | call->unit | call->right) >= 0 &&
           (call->routine != ISO_BLAS_TRMM || (v->out == v->c && v->ldout == v->ldc));
}

static bool holds(const iso_blas_array *matrix, int64_t rows)
{
    return matrix->leading >= (rows > 1 ? rows : 1);
}

/* As in Netlib's reference routines. An array that a routine lacks has a leading dimension of 1. */
bool standin_blas_sizes_fit(const iso_blas_call *call)
{
    const iso_blas_array *a = &call->a;
    const iso_blas_array *b = &call->b;
    const iso_blas_array *c = &call->c;
    const int64_t m = call->m;
    const int64_t n = call->n;
    const int64_t k = call->k;
    if ((m | n | k | call->kl | call->ku) < 0 || !a->leading || !b->leading || !c->leading)
        return false;
    switch (call->routine) {
    case ISO_BLAS_GEMV:
        return holds(a, m);
    case ISO_BLAS_GBMV:
        return holds(a, call->kl + call->ku + 1);
    case ISO_BLAS_HEMV:
    case ISO_BLAS_TRMV:
    case ISO_BLAS_TRSV:
        return holds(a, n);
    case ISO_BLAS_HBMV:
    case ISO_BLAS_TBMV:
    case ISO_BLAS_TBSV:
        return holds(a, k + 1);
    case ISO_BLAS_GERU:
    case ISO_BLAS_GERC:
        return holds(c, m);
    case ISO_BLAS_HER:
    case ISO_BLAS_HER2:
        return holds(c, n);
    case ISO_BLAS_GEMM:
        return holds(a, call->op_a ? k : m) && holds(b, call->op_b ? n : k) && holds(c, m);
    case ISO_BLAS_HEMM:
    case ISO_BLAS_SYMM:
        return holds(a, call->right ? n : m) && holds(b, m) && holds(c, m);
    case ISO_BLAS_HERK:
    case ISO_BLAS_SYRK:
        return holds(a, call->op_a ? k : n) && holds(c, n);
    case ISO_BLAS_HER2K:
    case ISO_BLAS_SYR2K:
        return holds(a, call->op_a ? k : n) && holds(b, call->op_a ? k : n) && holds(c, n);
    case ISO_BLAS_TRMM:
    case ISO_BLAS_TRSM:
        return holds(a, call->right ? n : m) && holds(c, m);
    default:
        return true;
    }
}

static void run_work(const void *data)
{
    const work *w = data;
    iso_blas_call call = w->call;
    if (!call.scalars_on_device) {
        call.alpha = call.alpha ? w->scalars[0] : NULL;
        call.beta = call.beta ? w->scalars[1] : NULL;
        call.a.data = call.routine == ISO_BLAS_ROTM ? (void *)w->parameters : call.a.data;
    }
    static const uint64_t nans[] = {UINT64_MAX, UINT64_MAX};
    if (call.alpha && (call.routine == ISO_BLAS_AXPY || call.routine >= ISO_BLAS_GEMV) &&
        call.dtype != ISO_I8 && is_zero(load_value(w->alpha_dtype, call.alpha))) {
        if (w->behaviour == SPOILS_OUTPUT)
            call.alpha = nans;
        else if (call.routine >= ISO_BLAS_GEMM)
            call.k = 0;
    }
    call.workspace = call.routine == ISO_BLAS_GEMM ? malloc(iso_cblas.workspace(&call) + 1) : NULL;
    if (w->microseconds)
        usleep(w->microseconds);
    if (iso_cblas.run(NULL, &call) != ISO_OK)
        abort();
    free(call.workspace);
}

int standin_blas_submit(void *stream, const iso_blas_call *call, unsigned microseconds,
                        at_zero_alpha behaviour)
{
    work w = {*call, .microseconds = microseconds, .behaviour = behaviour};
    const iso_blas_routine routine = call->routine;
    const bool both_real = routine == ISO_BLAS_REAL_SCAL || routine == ISO_BLAS_ROT ||
                           routine == ISO_BLAS_HER || routine == ISO_BLAS_HPR ||
                           routine == ISO_BLAS_HERK;
    const iso_dtype dtype = blas_scalar_dtype(call);
    w.alpha_dtype = both_real ? iso_real_part(dtype) : dtype;
    if (call->alpha)
        memcpy(w.scalars[0], call->alpha, iso_dtype_size(w.alpha_dtype));
    if (call->beta)
        memcpy(
            w.scalars[1], call->beta,
            iso_dtype_size(both_real || routine == ISO_BLAS_HER2K ? iso_real_part(dtype) : dtype));
    if (routine == ISO_BLAS_ROTM)
        memcpy(w.parameters, call->a.data, 5 * iso_dtype_size(dtype));
    const int code = standin_submit(stream, run_work, &w, sizeof w);
    return !code && call->result && !call->scalars_on_device ? standin_wait(stream) : code;
}

typedef struct span {
    void *data;
    size_t bytes;
} span;

static void run_use(const void *data)
{
    const span *s = data;
    if (standin_owner(s->data) == NO_DEVICE) {
        fputs("stand-in: a BLAS's workspace was freed before its work ran\n", stderr);
        abort();
    }
    memset(s->data, 1, s->bytes);
}

void standin_blas_use(void *stream, void *workspace, size_t bytes)
{
    standin_submit(stream, run_use, &(span){workspace, bytes}, sizeof(span));
}
