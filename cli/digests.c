#include "digests.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FIELDS = 8, MOST_EXTENT = 1 << 24 };

static bool read_dtype(const char *name, iso_dtype *dtype)
{
    for (*dtype = ISO_BOOL; iso_dtype_name(*dtype); ++*dtype)
        if (strcmp(name, iso_dtype_name(*dtype)) == 0)
            return iso_dtype_size(*dtype) <= sizeof(uint64_t);
    return false;
}

static bool read_whole(const char *text, int base, uint64_t *number)
{
    char *end = NULL;
    errno = 0;
    *number = strtoull(text, &end, base);
    return *text != '-' && !*end && !errno;
}

static bool read_real(const char *text, double *number)
{
    char *end = NULL;
    *number = strtod(text, &end);
    return !*end;
}

/* NAME, or ENGINE.NAME for a draw. */
static bool read_operator(const char *text, digest_case *c)
{
    const char *dot = strchr(text, '.');
    char name[64];
    snprintf(name, sizeof name, "%s%s", dot ? "random_" : "", dot ? dot + 1 : text);
    snprintf(c->engine, sizeof c->engine, "%.*s", dot ? (int)(dot - text) : 0, text);
    c->op = operator_named(name);
    return c->op && is_in_family(c->op, "random") == (*c->engine != 0);
}

const char *read_digest_case(const char *line, digest_case *c)
{
    char text[256];
    const int length = snprintf(text, sizeof text, "%.*s", (int)strcspn(line, "\n"), line);
    char *fields[FIELDS + 1];
    char *rest = NULL;
    for (int i = 0; i <= FIELDS; i++)
        fields[i] = strtok_r(i ? NULL : text, " ", &rest);
    if (length >= (int)sizeof text || !fields[FIELDS - 1] || fields[FIELDS])
        return "a line has 8 fields, and at most 255 characters";
    if (!read_operator(fields[0], c))
        return "cli/operators.c has no such operator";
    char *out_dtype = fields[1];
    strsep(&out_dtype, ">");
    if (!read_dtype(fields[1], &c->dtype) ||
        !read_dtype(out_dtype ? out_dtype : fields[1], &c->out_dtype))
        return "there is no such dtype of 8 bytes or fewer";
    if (c->out_dtype != c->dtype && *c->op->patterns != 'O')
        return "this operator's output has no dtype of its own";
    for (int d = 0; d < 2; d++) {
        uint64_t extent = 0;
        if (!read_whole(fields[2 + d], 10, &extent) || extent < 1 || extent > MOST_EXTENT)
            return "rows and columns must be from 1 to 2^24";
        c->shape[d] = (int64_t)extent;
    }
    if (!read_whole(fields[4], 10, &c->seed) || !read_real(fields[5], &c->a) ||
        !read_real(fields[6], &c->b) || !read_whole(fields[7], 16, &c->digest))
        return "seed, a, b and the digest must be numbers";
    return NULL;
}

/* The finalizer of SplitMix64. */
static uint64_t mix(uint64_t z)
{
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9U;
    z = (z ^ z >> 27) * 0x94D049BB133111EBU;
    return z ^ z >> 31;
}

/* A moderate value keeps some bits of a word and has others fixed. It gets either sign and 16
 * sizes, from 2^-15 or for float16 from its subnormals. */
static const struct float_bits {
    iso_dtype dtype;
    uint64_t kept, fixed, one, infinity;
} floats[] = {
    {ISO_F16, 0xbfff, 0, 0x3c00, 0x7c00},
    {ISO_BF16, 0x87ff, 0x3800, 0x3f80, 0x7f80},
    {ISO_F32, 0x87ffffff, 0x38000000, 0x3f800000, 0x7f800000},
    {ISO_F64, 0x80ffffffffffffff, 0x3f00000000000000, 0x3ff0000000000000, 0x7ff0000000000000},
};

static uint64_t moderate(const struct float_bits *f, uint64_t word)
{
    return (word & f->kept) | f->fixed;
}

/* An eighth are zeros or infinities, a quarter have any bits, and the rest are moderate. */
static uint64_t mixed(const struct float_bits *f, uint64_t word, int width)
{
    const uint64_t kind = mix(word) % 8;
    if (kind == 0)
        return (word & UINT64_C(1) << (width - 1)) | (word & 1) * f->infinity;
    return kind < 3 ? word : moderate(f, word);
}

static uint64_t near_one(const struct float_bits *f, uint64_t word, int width, int shift)
{
    return f->one + (uint64_t)((int64_t)(word << (64 - width)) >> (64 - width) >> shift);
}

void make_input(const digest_case *c, int input, void *values, uint64_t count)
{
    const struct float_bits *f = NULL;
    for (size_t i = 0; i < sizeof floats / sizeof *floats; i++)
        f = floats[i].dtype == c->dtype ? floats + i : f;
    const size_t size = iso_dtype_size(c->dtype);
    const bool is_power = is_in_family(c->op, "pow");
    const bool is_mixed = is_in_family(c->op, "elementwise") || is_in_family(c->op, "copy") ||
                          (is_in_family(c->op, "softmax") && c->b != 0);
    for (uint64_t i = 0; i < count; i++) {
        uint64_t bits = mix((c->seed + (uint64_t)input) << 32 | i);
        if (f && is_power)
            bits = near_one(f, bits, 8 * (int)size, (int)c->b);
        else if (f)
            bits = is_mixed ? mixed(f, bits, 8 * (int)size) : moderate(f, bits);
        memcpy((char *)values + i * size, &bits, size);
    }
}

void make_targets(const digest_case *c, int64_t *targets)
{
    for (int64_t i = 0; i < c->shape[0]; i++)
        targets[i] =
            (int64_t)(mix((c->seed + 1) << 32 | (uint64_t)i) % (uint64_t)(c->shape[1] + 1));
}

void make_indices(const digest_case *c, int64_t *indices)
{
    const uint64_t slots = c->b >= 1 && c->b < 0x1p63 ? (uint64_t)c->b : 1;
    for (int64_t i = 0; i < c->shape[0]; i++)
        indices[i] = (int64_t)(mix(c->seed << 32 | (uint64_t)i) % slots);
}

uint64_t digest_of(const void *values, size_t size, uint64_t count)
{
    uint64_t digest = 0;
    for (uint64_t i = 0; i < count; i++) {
        uint64_t bits = 0;
        memcpy(&bits, (const char *)values + i * size, size);
        digest += mix(i << 32 ^ bits);
    }
    return digest;
}
