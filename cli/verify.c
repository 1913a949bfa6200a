/* Runs the cases of tests/digests.txt, which says what their fields mean. */
#include "commands.h"

#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

__asm__(".pushsection .rodata\ndigests:\n.incbin \"" DIGESTS "\"\n.byte 0\n.popsection");
extern const char digests[];

typedef struct test_case {
    char engine[32]; /* empty, unless the operator draws */
    char name[32];
    iso_dtype dtype;
    int64_t shape[2];
    uint64_t seed;
    double a, b;
    uint64_t digest;
} test_case;

static bool is(const test_case *c, const char *name) { return strcmp(c->name, name) == 0; }

static test_case parse(const char *line)
{
    test_case c = {.dtype = ISO_BOOL};
    if (sscanf(line, "%31[^. ].%31s", c.engine, c.name) == 1) {
        memcpy(c.name, c.engine, sizeof c.name);
        c.engine[0] = 0;
    }
    const char *dtype = strchr(line, ' ') + 1;
    char *at = strchr(dtype, ' ');
    while (strncmp(dtype, iso_dtype_name(c.dtype), (size_t)(at - dtype)) != 0)
        c.dtype++;
    c.shape[0] = strtoll(at, &at, 10);
    c.shape[1] = strtoll(at, &at, 10);
    c.seed = strtoull(at, &at, 10);
    c.a = strtod(at, &at);
    c.b = strtod(at, &at);
    c.digest = strtoull(at, &at, 16);
    return c;
}

/* The finalizer of SplitMix64. */
static uint64_t mix(uint64_t z)
{
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9U;
    z = (z ^ z >> 27) * 0x94D049BB133111EBU;
    return z ^ z >> 31;
}

/* Floats get either sign and 16 sizes, from 2^-15 or for float16 from its subnormals. */
static uint64_t scan_input(iso_dtype dtype, uint64_t word)
{
    switch (dtype) {
    case ISO_F16:
        return word & 0xbfff;
    case ISO_BF16:
        return (word & 0x87ff) | 0x3800;
    case ISO_F32:
        return (word & 0x87ffffffU) | 0x38000000U;
    case ISO_F64:
        return (word & 0x80ffffffffffffffU) | 0x3f00000000000000U;
    default:
        return word;
    }
}

static uint64_t input_bits(const test_case *c, uint64_t index)
{
    const uint64_t word = mix(c->seed << 32 | index);
    if (!is(c, "powc"))
        return scan_input(c->dtype, word);
    static const uint64_t ones[] = {[ISO_F16] = 0x3c00,
                                    [ISO_BF16] = 0x3f80,
                                    [ISO_F32] = 0x3f800000,
                                    [ISO_F64] = 0x3ff0000000000000};
    const int unused = 64 - 8 * (int)iso_dtype_size(c->dtype);
    return ones[c->dtype] + (uint64_t)((int64_t)(word << unused) >> (unused + (int)c->b));
}

static iso_status draw(iso_stream *stream, const test_case *c, const iso_tensor *y, iso_rng *rng)
{
    if (is(c, "bits"))
        return iso_random_bits(stream, y, rng, NULL);
    if (is(c, "truncated_normal"))
        return iso_random_truncated_normal(stream, y, rng, 0, 1, c->a, c->b, NULL);
    if (is(c, "integers"))
        return iso_random_integers(stream, y, rng, (int64_t)c->a, (int64_t)c->b - 1, NULL);
    if (is(c, "bernoulli"))
        return iso_random_bernoulli(stream, y, rng, c->a, NULL);
    return (is(c, "uniform") ? iso_random_uniform : iso_random_normal)(stream, y, rng, c->a, c->b,
                                                                       NULL);
}

/* Puts y y' at the start of y. */
static iso_status multiply(iso_stream *stream, const iso_tensor *y)
{
    const size_t bytes = (size_t)(y->shape[0] * y->shape[1]) * iso_dtype_size(y->dtype);
    const iso_tensor c =
        iso_tensor_dense(y->data, y->device, y->dtype, 2, (int64_t[]){y->shape[0], y->shape[0]});
    iso_tensor a = *y;
    iso_status status = iso_malloc(&a.data, y->device, ISO_MEMORY_DEVICE, bytes);
    if (status != ISO_OK)
        return status;
    const iso_tensor b = {a.data, a.device, a.dtype, 2, {a.shape[1], a.shape[0]}, {1, a.shape[1]}};
    status = iso_copy(stream, &a, y);
    status = status ? status : iso_matmul(stream, &c, &a, &b);
    status = status ? status : iso_stream_synchronize(stream);
    iso_free(a.data, y->device, ISO_MEMORY_DEVICE);
    return status;
}

static iso_status run_operator(iso_stream *stream, const test_case *c, const iso_tensor *y)
{
    if (is(c, "cumsum"))
        return iso_cumsum(stream, y, y, (int)c->a, (unsigned)c->b);
    if (is(c, "powc"))
        return iso_powc(stream, y, y, c->a);
    if (is(c, "matmul"))
        return multiply(stream, y);
    iso_rng *rng = NULL;
    const iso_rng_options card = {sizeof card, .sm_count = 2, .threads_per_sm = 512};
    iso_status status = iso_rng_create(&rng, y->device, c->engine, c->seed,
                                       strcmp(c->engine, "torch-cuda") == 0 ? &card : NULL);
    if (status == ISO_OK)
        status = draw(stream, c, y, rng);
    iso_rng_destroy(rng);
    return status;
}

static iso_status run_case(iso_stream *stream, iso_device device, const test_case *c,
                           uint64_t *digest)
{
    const iso_device cpu = {ISO_CPU, 0};
    const uint64_t count = (uint64_t)(c->shape[0] * c->shape[1]);
    const size_t size = iso_dtype_size(c->dtype);
    iso_tensor host = iso_tensor_dense(NULL, cpu, c->dtype, 2, c->shape);
    iso_tensor y = iso_tensor_dense(NULL, device, c->dtype, 2, c->shape);
    iso_status status = iso_malloc(&host.data, cpu, ISO_MEMORY_DEVICE, count * size);
    status = status ? status : iso_malloc(&y.data, device, ISO_MEMORY_DEVICE, count * size);
    for (uint64_t i = 0; !status && i < count; i++)
        memcpy((char *)host.data + i * size, &(uint64_t){input_bits(c, i)}, size);
    status = status ? status : iso_copy(stream, &y, &host);
    status = status ? status : run_operator(stream, c, &y);
    status = status ? status : iso_copy(stream, &host, &y);
    status = status ? status : iso_stream_synchronize(stream);
    const uint64_t results = is(c, "matmul") ? (uint64_t)(c->shape[0] * c->shape[0]) : count;
    for (uint64_t i = 0; !status && i < results; i++) {
        uint64_t bits = 0;
        memcpy(&bits, (char *)host.data + i * size, size);
        *digest += mix(i << 32 ^ bits);
    }
    iso_free(y.data, device, ISO_MEMORY_DEVICE);
    iso_free(host.data, cpu, ISO_MEMORY_DEVICE);
    return status;
}

static bool verify(const target *t, const void *unused)
{
    (void)unused;
    int cases = 0;
    int matches = 0;
    for (const char *line = digests; *line; line = strchr(line, '\n') + 1) {
        if (*line == '#' || *line == '\n')
            continue;
        const test_case c = parse(line);
        const int length = (int)strcspn(line, "\n");
        uint64_t digest = 0;
        if (run_case(t->stream, t->device, &c, &digest) != ISO_OK)
            printf("%-8s%.*s: %s\n", t->info.name, length, line, iso_last_error());
        else if (digest != c.digest)
            printf("%-8s%.*s: got %016" PRIx64 "\n", t->info.name, length, line, digest);
        else
            matches++;
        cases++;
    }
    printf("%-8s%s: %d of %d digests match (%s, %s)\n", t->info.name,
           matches == cases ? "ok" : "FAILED", matches, cases, t->info.model, t->info.target);
    return verify_blas(t) && matches == cases;
}

int command_verify(int count, char **words) { return report(count, words, verify, NULL); }
