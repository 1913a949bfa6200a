/* Every call that takes views, with arguments that are mostly sound. One that is refused must
 * change no byte. One that runs must stay within its views, and within the workspace that its query
 * gave. */
#include "calls.h"
#include "views.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The library reads as much of a struct as its size says, up to this. */
enum { MOST_OPTION_BYTES = 4096 };
enum { MOST_WORKSPACE = 1 << 22, MOST_SLOW_WHOLE = 1 << 14 };

typedef enum query { ANY, NONE, BLAS, GEMM } query;

typedef struct call {
    operator_arguments a;
    iso_dtype dtype, out_dtype;
    int64_t m, n, k, kl, batch[ISO_MAX_DIMS];
    int batch_axes, count;
    iso_scalar alpha, beta;
    iso_tensor addresses;
    union {
        char room[MOST_OPTION_BYTES];
        iso_gemm_options options;
    };
    iso_gemm_algorithm best;
} call;

static const iso_device cpu;
static iso_stream *stream;

#define X(name, query, written, patterns, ...)                                                     \
    static iso_status run_##name(call *c) { return iso_##name(stream, __VA_ARGS__); }
BLAS_CALLS(X)
#undef X

static const struct routine {
    const char *name;
    iso_status (*run)(call *);
    query query;
    int written;
    const char *patterns;
    const operator_row *op; /* if it is not BLAS's; then this runs it, and has its query */
} blas_routines[] = {
#define X(name, query, written, patterns, ...) {#name, run_##name, query, written, patterns, NULL},
    BLAS_CALLS(X)
#undef X
};

/* In unsigned arithmetic, since wild ones wrap. */
static int64_t extent_named(const call *c, char letter)
{
    const uint64_t n = (uint64_t)c->n;
    switch (letter) {
    case 'm':
        return c->m;
    case 'n':
        return c->n;
    case 'k':
        return c->k;
    case 's':
        return c->a.flags & ISO_BLAS_RIGHT ? c->n : c->m;
    case 'b':
        return (int64_t)((uint64_t)c->kl + (uint64_t)c->k + 1);
    case 't':
        return (int64_t)((uint64_t)c->k + 1);
    case 'p':
        return (int64_t)(n * (n + 1) / 2);
    default:
        return letter - '0';
    }
}

static iso_dtype dtype_named(const call *c, char letter)
{
    if (letter == 'R' && (c->dtype == ISO_C64 || c->dtype == ISO_C128))
        return c->dtype == ISO_C64 ? ISO_F32 : ISO_F64;
    if (letter == 'W')
        return c->dtype == ISO_F64 ? ISO_F64 : ISO_F32;
    return letter == 'O' ? c->out_dtype : letter == 'I' ? ISO_I64 : c->dtype;
}

/* A reduced axis is 1, or is left out. */
static void add_batch(iso_tensor *view, const call *c, unsigned reduced)
{
    const bool keeps_axes = !reduced || next_byte() % 2;
    for (int d = 0; d < c->batch_axes && view->ndim < ISO_MAX_DIMS; d++)
        if (keeps_axes || !(reduced >> d & 1))
            view->shape[view->ndim++] = reduced >> d & 1 ? 1 : c->batch[d];
}

static iso_tensor next_view(const call *c, const char *pattern)
{
    iso_tensor view = {.dtype = dtype_named(c, *pattern)};
    for (pattern += strspn(pattern, "ORIW"); *pattern > ' '; pattern++) {
        if (*pattern == '*' || *pattern == '-')
            add_batch(&view, c, *pattern == '-' ? c->a.axes : 0);
        else if (view.ndim < ISO_MAX_DIMS)
            view.shape[view.ndim++] = extent_named(c, *pattern);
    }
    const uint8_t change = next_byte();
    if (change >= 220 && change < 230 && view.ndim) { /* for broadcasting, its last axes alone */
        const int dropped = 1 + next_byte() % view.ndim;
        view.ndim -= dropped;
        memmove(view.shape, view.shape + dropped, (size_t)view.ndim * sizeof *view.shape);
    }
    if (change >= 230 && change < 250)
        view.shape[next_byte() % ISO_MAX_DIMS] = change < 240 ? 1 : next_extent();
    next_strides(&view);
    if (change >= 250)
        view.ndim = change < 252 ? next_byte() % 11 - 1 : view.ndim;
    if (change >= 252 || (change >= 214 && change < 220))
        view.dtype = next_dtype(view.dtype);
    if (change == 255)
        view.device = (iso_device){(iso_device_kind)(next_byte() % 4), next_byte() % 3 - 1};
    return view;
}

static iso_scalar next_scalar(const call *c)
{
    static const double somewhere[] = {1, 2};
    const uint8_t form = next_byte();
    if (form >= 230)
        return iso_scalar_at((const char *)somewhere + (form == 255 ? 1 : 0),
                             next_dtype(c->dtype) % ISO_C128);
    const double real = next_real();
    return iso_complex(real, form >= 180 ? next_real() : 0);
}

static void next_arguments(call *c, const struct routine *r)
{
    const uint8_t byte = next_byte();
    static const iso_dtype usual[2][4] = {{ISO_F32, ISO_F64, ISO_C64, ISO_C128},
                                          {ISO_F32, ISO_F64, ISO_F16, ISO_BF16}};
    c->dtype = r->query == BLAS || byte < 128 ? usual[r->op != NULL][byte % 4]
                                              : (iso_dtype)(1 + byte % 15);
    c->out_dtype = next_dtype(c->dtype);
    c->a.flags = next_byte();
    c->a.flags =
        c->a.flags < 250 ? c->a.flags & next_byte() & (r->op ? 127 : 63) : (unsigned)next_integer();
    int64_t *const extents[] = {&c->m, &c->n, &c->k, &c->kl};
    for (size_t i = 0; i < COUNT(extents); i++)
        *extents[i] = next_extent();
    c->batch_axes = next_is_odd() ? ISO_MAX_DIMS - next_byte() % 5 : next_byte() % 4;
    for (int d = 0; d < c->batch_axes; d++)
        c->batch[d] = next_extent();
    c->a.axes = (unsigned)usually(next_byte() % (1 << c->batch_axes));
    for (const char *at = r->patterns; at; at = strchr(at + 1, ' '))
        c->a.views[c->count++] = next_view(c, at + (*at == ' '));
    place_views(c->a.views, c->count);
    if (r->op && is_in_family(r->op, "attention"))
        limit_places(c->a.views + 4);
    if (r->op && is_in_family(r->op, "index"))
        limit_indices(c->a.views + 1, c->n);
    c->a.axis = (int)usually(next_byte() % 5 - 2);
    c->alpha = next_scalar(c);
    c->beta = next_scalar(c);
    for (size_t i = 0; i < COUNT(c->a.reals); i++)
        c->a.reals[i] = input_remains() ? next_real() : (double)(i % 2);
    c->a.min = next_integer();
    c->a.max = next_integer();
    c->options.size = (size_t)usually(sizeof c->options);
    c->options.flags = c->a.flags;
    c->options.compute = (iso_blas_compute)usually(0);
    c->options.algorithm.opaque[0] = (uint64_t)usually(0);
}

/* Gives false if the options are refused. A permutation, and some engines, take long over a shard
 * of a large whole. */
static bool next_generator(call *c, iso_shard *shard, bool may_shuffle)
{
    enum { TORCH_CUDA = 3, TORCH_CPU };
    static const char *const engines[] = {"philox",        "tensorflow", "jax",
                                          "torch-cuda",    "torch-cpu",  "curand-xorwow",
                                          "rocrand-xorwow"};
    const size_t e = next_byte() % COUNT(engines);
    iso_rng_options *o = memset(c->room, 0, sizeof c->room);
    o->size = (size_t)usually(sizeof *o);
    o->sm_count = e == TORCH_CUDA ? 2 : 0;
    o->threads_per_sm = e == TORCH_CUDA ? 1024 : 0;
    uint64_t *const fields[] = {&o->offset,   &o->counter_lo,     &o->counter_hi, &o->key,
                                &o->sm_count, &o->threads_per_sm, &o->reuse};
    for (int changes = next_byte() % 8 - 5; changes > 0; changes--) {
        uint64_t *field = fields[next_byte() % COUNT(fields)];
        *field = (uint64_t)next_integer();
    }
    const iso_tensor *y = c->a.views;
    double whole = 1;
    shard->ndim = (int32_t)usually(y->ndim);
    for (int d = 0; d < y->ndim && d < ISO_MAX_DIMS; d++) {
        shard->offset[d] = next_extent();
        shard->shape[d] =
            (int64_t)((uint64_t)y->shape[d] + (uint64_t)shard->offset[d] + (uint64_t)next_extent());
        whole *= (double)shard->shape[d];
    }
    const bool slow = whole > MOST_SLOW_WHOLE &&
                      (may_shuffle || e == TORCH_CPU || (e > TORCH_CPU && y->ndim > 1));
    c->a.shard = next_byte() % 2 && !slow ? shard : NULL;
    return iso_rng_create(&c->a.rng, cpu, engines[e], (uint64_t)usually(0), o) == ISO_OK;
}

/* gemm_pointers trusts its addresses, so it gets none unless all are sound. */
static void list_addresses(call *c, void **addresses)
{
    int64_t count = 1;
    for (int i = 0; i < 3; i++) {
        addresses[i] = c->a.views[i].data;
        const size_t size = iso_dtype_size(c->a.views[i].dtype);
        count &= addresses[i] && size && (uintptr_t)addresses[i] % size == 0;
    }
    c->addresses = (iso_tensor){addresses, cpu, ISO_U64, 2, {3, count}, {1, 1}};
}

/* SIZE_MAX if there is no answer. */
static size_t workspace_size(const call *c, const struct routine *r)
{
    const iso_tensor *v = c->a.views;
    size_t bytes = r->query == NONE ? 0 : SIZE_MAX;
    if (r->op && r->op->workspace_size)
        r->op->workspace_size(stream, &c->a, &bytes);
    else if (r->query == GEMM)
        iso_blas_gemm_workspace_size(stream, v, v + 1, v + 2, &c->options, &bytes);
    else if (r->query == BLAS)
        iso_blas_workspace_size(stream, (size_t)c->count,
                                (const iso_tensor *[]){v, v + 1, v + 2, v + 3, v + 4}, &bytes);
    return bytes;
}

static void run(const struct routine *r, call *c)
{
    const size_t bytes = workspace_size(c, r);
    void *workspace = bytes && bytes <= MOST_WORKSPACE ? malloc(bytes) : NULL;
    EXPECT(!(bytes <= MOST_WORKSPACE ? iso_stream_set_workspace(stream, workspace, bytes)
                                     : iso_stream_set_allocator(stream, NULL)));
    const iso_status status = r->op ? r->op->run(stream, &c->a) : r->run(c);
    EXPECT(status != ISO_ERR_MEMORY && status != ISO_ERR_DEVICE);
    char start[64];
    const int length = snprintf(start, sizeof start, "iso_%s: ", r->name);
    EXPECT(status == ISO_OK || strncmp(iso_last_error(), start, (size_t)length) == 0);
    expect_only_written(c->a.views, status == ISO_OK ? r->written : 0);
    free(workspace);
}

/* BLAS gets half of the inputs. */
static struct routine next_routine(void)
{
    const bool is_blas = next_byte() % 2;
    if (is_blas)
        return blas_routines[next_byte() % COUNT(blas_routines)];
    const operator_row *op = &operators[next_byte() % operator_count];
    return (struct routine){op->name, NULL, op->workspace_size ? ANY : NONE, 1, op->patterns, op};
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!stream) {
        EXPECT(!iso_stream_create(&stream, cpu) && !iso_set_num_threads(1));
        setenv("ISOBIT_TUNE_CACHE", "/dev/null", 1);
    }
    input_begin(data, size);
    const struct routine r = next_routine();
    call c = {0};
    iso_shard shard = {0};
    void *addresses[3];
    next_arguments(&c, &r);
    list_addresses(&c, addresses);
    if (!r.op || !is_in_family(r.op, "random") || strstr(r.name, "keyed") ||
        next_generator(&c, &shard, r.op->workspace_size))
        run(&r, &c);
    iso_rng_destroy(c.a.rng);
    return 0;
}
