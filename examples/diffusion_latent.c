/* The noise of torch.manual_seed(42); torch.randn(4, 64, 64, device="cuda") on an RTX 4090. */
#include <isobit/isobit.h>
#include <stdio.h>

int main(void)
{
    static float noise[4][64][64];
    const iso_device cpu = {ISO_CPU, 0};
    const iso_tensor latent = iso_tensor_dense(noise, cpu, ISO_F32, 3, (int64_t[]){4, 64, 64});
    const iso_rng_options options = {sizeof options, .card = "RTX 4090"};
    iso_stream *stream = NULL;
    iso_rng *rng = NULL;
    if (iso_stream_create(&stream, cpu) || iso_rng_create(&rng, cpu, "torch-cuda", 42, &options) ||
        iso_random_normal(stream, &latent, rng, 0, 1, NULL))
        return fprintf(stderr, "%s\n", iso_last_error()), 1;
    printf("%.4f %.4f ... %.4f\n", noise[0][0][0], noise[0][0][1], noise[3][63][63]);
    return iso_rng_destroy(rng) || iso_stream_destroy(stream);
}
