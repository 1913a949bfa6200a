/* Runs the cases of tests/digests.txt, which says what their fields mean. */
#include "commands.h"
#include "digests.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

__asm__(".pushsection .rodata\ndigests:\n.incbin \"" DIGESTS "\"\n.byte 0\n.popsection");
extern const char digests[];

/* How an elementwise case lays out its last input. */
enum { DENSE, ROW, COLUMN, SCALAR, TRANSPOSED };

/* A case's a or b as an integer. One that is too large is used only as a real. */
static int64_t whole(double x) { return x > -0x1p63 && x < 0x1p63 ? (int64_t)x : 0; }

static void lay_out(iso_tensor *x, int64_t layout)
{
    x->strides[0] = layout == DENSE ? x->shape[1] : 1;
    x->strides[1] = layout == TRANSPOSED ? x->shape[0] : 1;
    x->shape[0] = layout == ROW ? 1 : x->shape[0];
    x->shape[1] = layout == COLUMN ? 1 : x->shape[1];
    x->ndim = layout == SCALAR ? 0 : 2;
}

static operator_arguments arguments_of(const digest_case *c, iso_device device)
{
    operator_arguments a = {.axis = (int)whole(c->a),
                            .axes = (unsigned)whole(c->a),
                            .flags = (unsigned)whole(c->b),
                            .reals = {c->a, c->b, 0, 1},
                            .min = whole(c->a),
                            .max = whole(c->b) - 1};
    shape_views(c->op, &a, device, c->dtype, c->out_dtype, c->shape);
    if (is_in_family(c->op, "elementwise") || is_in_family(c->op, "copy"))
        lay_out(&a.views[operator_view_count(c->op) - 1], whole(c->a));
    if (is_in_family(c->op, "matmul"))
        lay_out(&a.views[2], TRANSPOSED);
    return a;
}

/* The view's memory as a vector of bytes, on the device or at `host`. */
static iso_tensor bytes_of(const iso_tensor *view, void *host)
{
    return iso_tensor_dense(host ? host : view->data,
                            host ? (iso_device){ISO_CPU, 0} : view->device, ISO_U8, 1,
                            &(int64_t){(int64_t)byte_count(view)});
}

/* Copies a view's memory to or from the host, and waits. */
static iso_status transfer(iso_stream *stream, const iso_tensor *view, void *host, bool upload)
{
    const iso_tensor here = bytes_of(view, host);
    const iso_tensor there = bytes_of(view, NULL);
    const iso_status status = iso_copy(stream, upload ? &there : &here, upload ? &here : &there);
    return status ? status : iso_stream_synchronize(stream);
}

static iso_status run_operator(const target *t, const digest_case *c, operator_arguments *a)
{
    const iso_rng_options card = {sizeof card, .sm_count = 2, .threads_per_sm = 512};
    const iso_rng_options *options = strcmp(c->engine, "torch-cuda") == 0 ? &card : NULL;
    const iso_status status =
        *c->engine ? iso_rng_create(&a->rng, t->device, c->engine, c->seed, options) : ISO_OK;
    return status ? status : c->op->run(t->stream, a);
}

/* Says what went wrong, if anything did. */
static bool run_case(const target *t, const char *line, const digest_case *c)
{
    const iso_device cpu = {ISO_CPU, 0};
    operator_arguments a = arguments_of(c, t->device);
    const int views = operator_view_count(c->op);
    size_t most_bytes = 0;
    for (int i = 0; i < views; i++)
        most_bytes = byte_count(a.views + i) > most_bytes ? byte_count(a.views + i) : most_bytes;
    void *host = NULL;
    iso_status status = iso_malloc(&host, cpu, ISO_MEMORY_DEVICE, most_bytes);
    for (int i = 0; !status && i < views; i++) {
        iso_tensor *view = a.views + i;
        if (i < 2 && is_in_family(c->op, "index"))
            i ? make_indices(c, host) : make_input(c, 2, host, (uint64_t)element_count(view));
        else if (i == 0) /* so that an element which is not written changes the digest */
            memset(host, 0xa5, byte_count(view));
        else if (view->dtype == ISO_I64 && is_in_family(c->op, "softmax"))
            make_targets(c, host);
        else
            make_input(c, is_in_family(c->op, "matmul") ? 0 : i - 1, host,
                       byte_count(view) / iso_dtype_size(c->dtype));
        status = iso_malloc(&view->data, t->device, ISO_MEMORY_DEVICE, byte_count(view));
        status = status ? status : transfer(t->stream, view, host, true);
    }
    status = status ? status : run_operator(t, c, &a);
    status = status ? status : transfer(t->stream, a.views, host, false);
    const uint64_t digest =
        status ? 0
               : digest_of(host, iso_dtype_size(a.views->dtype), (uint64_t)element_count(a.views));
    const int length = (int)strcspn(line, "\n");
    if (status)
        printf("%-8s%.*s: %s\n", t->info.name, length, line, iso_last_error());
    else if (digest != c->digest)
        printf("%-8s%.*s: got %016" PRIx64 "\n", t->info.name, length, line, digest);
    iso_rng_destroy(a.rng);
    for (int i = 0; i < views; i++)
        iso_free(a.views[i].data, t->device, ISO_MEMORY_DEVICE);
    iso_free(host, cpu, ISO_MEMORY_DEVICE);
    return !status && digest == c->digest;
}

static bool verify(const target *t, const void *unused)
{
    (void)unused;
    int cases = 0;
    int matches = 0;
    for (const char *line = digests; *line; line += strspn(line, "\n")) {
        const int length = (int)strcspn(line, "\n");
        if (length && *line != '#') {
            digest_case c;
            const char *fault = read_digest_case(line, &c);
            if (fault)
                printf("%-8s%.*s: %s\n", t->info.name, length, line, fault);
            matches += !fault && run_case(t, line, &c);
            cases++;
        }
        line += length;
    }
    printf("%-8s%s: %d of %d digests match (%s, %s)\n", t->info.name,
           matches == cases ? "ok" : "FAILED", matches, cases, t->info.model, t->info.target);
    return verify_blas(t) && matches == cases;
}

int command_verify(int count, char **words) { return report(count, words, verify, NULL); }
