/* Measures iso_powc on every positive finite float32, against libm's double pow,
 * whose own error is about 2^-28 of a float32 ulp.
 *
 *   pow_ulps DEVICE EXPONENT...
 *
 * The digest covers the results, so two devices can be compared. */
#include <float.h>
#include <inttypes.h>
#include <isobit/isobit.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BATCH = 1 << 23, BATCHES = 255 }; /* one for each finite exponent field */
enum { ROOT_TWO = 0x3504f3 };            /* its fraction */

static void check(iso_status status)
{
    if (status != ISO_OK) {
        fprintf(stderr, "%s\n", iso_last_error());
        exit(EXIT_FAILURE);
    }
}

static float from_bits(uint32_t bits)
{
    float value = 0;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* Infinity counts as 2^128, as does any exact result beyond it. */
static double ulps(float got, double exact)
{
    const float inside = exact > FLT_MAX ? FLT_MAX : exact < FLT_MIN ? FLT_MIN : (float)exact;
    uint32_t bits = 0;
    memcpy(&bits, &inside, sizeof bits);
    const double power_of_two =
        from_bits((bits - (inside > exact && exact > FLT_MIN)) & 0x7f800000U);
    const double error = (isinf(got) ? 0x1p128 : got) - (exact > 0x1p128 ? 0x1p128 : exact);
    return isnan(got) ? INFINITY : fabs(error) * 0x1p23 / power_of_two;
}

/* A normal x is 2^k z, with z within a factor sqrt(2) of 1, so x^c = (2^k)^c z^c. */
typedef struct reference {
    double c;
    double octaves[BATCHES + 1];
    double fractions[BATCH];
} reference;

static void prepare(reference *r, double c)
{
    r->c = c;
    for (int field = 0; field <= BATCHES; field++)
        r->octaves[field] = pow(ldexp(1, field - 127), c);
    for (uint32_t i = 0; i < BATCH; i++)
        r->fractions[i] = pow(ldexp(from_bits(0x3f800000U | i), -(i >= ROOT_TWO)), c);
}

static double exact_power(const reference *r, uint32_t bits)
{
    if (bits < BATCH)
        return pow(from_bits(bits), r->c);
    const double octaves = r->octaves[bits / BATCH + (bits % BATCH >= ROOT_TWO)];
    return octaves == 0 || isinf(octaves) ? octaves : octaves * r->fractions[bits % BATCH];
}

static void sweep(iso_stream *stream, const iso_tensor *host, const iso_tensor *there, double c)
{
    static reference r;
    prepare(&r, c);
    uint32_t *words = host->data;
    double worst[2] = {0}; /* for normal results, and for subnormal ones, which round twice */
    uint32_t worst_input[2] = {0};
    uint64_t digest = 0;
    for (uint32_t first = 0; first < (uint32_t)BATCHES * BATCH; first += BATCH) {
        for (uint32_t i = 0; i < BATCH; i++)
            words[i] = first + i;
        check(iso_copy(stream, there, host));
        check(iso_powc(stream, there, there, c));
        check(iso_copy(stream, host, there));
        check(iso_stream_synchronize(stream));
        for (uint32_t i = 0; i < BATCH; i++) {
            const double exact = exact_power(&r, first + i);
            const double error = ulps(from_bits(words[i]), exact);
            const int tiny = exact < FLT_MIN;
            if (error > worst[tiny]) {
                worst[tiny] = error;
                worst_input[tiny] = first + i;
            }
            digest = (digest << 5 | digest >> 59) * 0x100000001b3U + words[i];
        }
    }
    printf("%-20.17g %.3f ulp at %-16a subnormal %.3f ulp at %-16a digest %016" PRIx64 "\n", c,
           worst[0], from_bits(worst_input[0]), worst[1], from_bits(worst_input[1]), digest);
}

int main(int argc, char **argv)
{
    if (argc < 3) {
        fputs("usage: pow_ulps DEVICE EXPONENT...\n", stderr);
        return 2;
    }
    const int64_t count = BATCH;
    iso_device device;
    iso_stream *stream = NULL;
    check(iso_device_parse(argv[1], &device));
    check(iso_stream_create(&stream, device));
    iso_tensor host = iso_tensor_dense(NULL, (iso_device){ISO_CPU, 0}, ISO_F32, 1, &count);
    iso_tensor there = iso_tensor_dense(NULL, device, ISO_F32, 1, &count);
    check(iso_malloc(&host.data, device, ISO_MEMORY_PINNED, BATCH * sizeof(float)));
    check(iso_malloc(&there.data, device, ISO_MEMORY_DEVICE, BATCH * sizeof(float)));
    for (int i = 2; i < argc; i++)
        sweep(stream, &host, &there, strtod(argv[i], NULL));
    return 0;
}
