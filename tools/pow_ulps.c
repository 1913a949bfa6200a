/* Measures iso_powc on every positive finite float32, against libm's double pow,
 * whose own error is 2^-29 of a float32 ulp.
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
    exact = fmin(exact, 0x1p128);
    const int exponent = ilogb(fmin(fmax(exact, FLT_MIN), FLT_MAX));
    return isnan(got) ? INFINITY : ldexp(fabs(fmin(got, 0x1p128) - exact), 23 - exponent);
}

static void sweep(iso_stream *stream, const iso_tensor *host, const iso_tensor *there, double c)
{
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
            const double exact = pow(from_bits(first + i), c);
            const double error = ulps(from_bits(words[i]), exact);
            const int tiny = exact < FLT_MIN;
            if (error > worst[tiny]) {
                worst[tiny] = error;
                worst_input[tiny] = first + i;
            }
            digest = (digest ^ words[i]) * 0x100000001b3U;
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
