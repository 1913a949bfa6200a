/* iso_rng_restore, on a sound state that the input changes. The size and the checksum are then
 * mostly put right, so that the rest is reached. */
#include "input.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* From docs/random.md. */
enum { AT_SIZE = 12, AT_STATE = 32, AT_WORDS = 56, CHECKSUM_BYTES = 4 };
enum { DRAWN = 19 };

static struct engine {
    const char *name;
    iso_rng *rng, *twin; /* new for each input */
    uint8_t *sound;
    size_t size;
} engines[] = {{.name = "philox"},    {.name = "tensorflow"}, {.name = "torch-cuda"},
               {.name = "torch-cpu"}, {.name = "jax"},        {.name = "curand-xorwow"}};

static const iso_device cpu;
static iso_stream *stream;

static uint32_t crc32(const uint8_t *bytes, size_t size)
{
    uint32_t crc = ~0U;
    for (size_t i = 0; i < size; i++) {
        crc ^= bytes[i];
        for (int bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (crc & 1 ? 0xEDB88320U : 0);
    }
    return ~crc;
}

/* cuRAND's state is long, so it gets few of the inputs. rocRAND's is the same, but 32 times longer.
 */
static struct engine *next_engine(void)
{
    const uint8_t choice = next_byte();
    struct engine *e = &engines[choice < 255 ? choice % 5 : 5];
    const iso_rng_options card = {sizeof card, .card = "A100"};
    const iso_rng_options *options = strcmp(e->name, "torch-cuda") == 0 ? &card : NULL;
    EXPECT(stream || !iso_stream_create(&stream, cpu));
    EXPECT(!iso_rng_create(&e->rng, cpu, e->name, 1, options));
    EXPECT(!iso_rng_create(&e->twin, cpu, e->name, 1, options));
    if (!e->sound) {
        EXPECT(!iso_rng_save(stream, e->rng, NULL, &e->size));
        e->sound = malloc(e->size);
        EXPECT(!iso_rng_save(stream, e->rng, e->sound, &e->size));
    }
    return e;
}

static uint8_t *next_state(const struct engine *e, size_t *size)
{
    *size = next_is_odd()   ? next_byte()
            : next_is_odd() ? e->size + (int8_t)next_byte() / 4
                            : e->size;
    uint8_t *state = calloc(*size + !*size, 1);
    memcpy(state, e->sound, *size < e->size ? *size : e->size);
    const bool seals = !next_is_odd() && *size >= AT_STATE;
    if (seals)
        memcpy(state + AT_SIZE, &(uint32_t){(uint32_t)*size}, 4);
    if (*size > AT_WORDS && next_byte() % 8 == 1)
        memset(state + AT_WORDS, next_byte(), *size - AT_WORDS);
    for (size_t at = AT_STATE; at < AT_WORDS && at + 8 <= *size; at += 8)
        if (next_byte() % 2)
            memcpy(state + at, &(int64_t){next_integer()}, 8);
    for (int changes = next_byte() % 4; changes && *size; changes--) {
        const size_t at = next_is_odd() ? next_word() : next_byte();
        state[at % *size] = next_byte();
    }
    if (seals)
        memcpy(state + *size - CHECKSUM_BYTES, &(uint32_t){crc32(state, *size - CHECKSUM_BYTES)},
               CHECKSUM_BYTES);
    return state;
}

/* Both must give the same values, and ones that the distributions have. */
static void draw_from_both(const struct engine *e)
{
    struct {
        float uniforms[DRAWN];
        double normals[DRAWN], few[3];
    } got[2];
    memset(got, 0, sizeof got);
    for (int i = 0; i < 2; i++) {
        iso_rng *rng = i ? e->twin : e->rng;
        const iso_tensor few = iso_tensor_dense(got[i].few, cpu, ISO_F64, 1, &(int64_t){3});
        const iso_tensor uniforms =
            iso_tensor_dense(got[i].uniforms, cpu, ISO_F32, 1, &(int64_t){DRAWN});
        const iso_tensor normals =
            iso_tensor_dense(got[i].normals, cpu, ISO_F64, 1, uniforms.shape);
        EXPECT(!iso_random_normal(stream, &few, rng, 0, 1, NULL));
        EXPECT(!iso_random_uniform(stream, &uniforms, rng, 0, 1, NULL));
        EXPECT(!iso_random_normal(stream, &normals, rng, 0, 1, NULL));
    }
    EXPECT(memcmp((const char *)got, (const char *)(got + 1), sizeof *got) == 0);
    for (int i = 0; i < DRAWN; i++)
        EXPECT(got->uniforms[i] >= 0 && got->uniforms[i] <= 1 && fabs(got->normals[i]) < 10 &&
               fabs(got->few[i % 3]) < 10);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    input_begin(data, size);
    const struct engine *e = next_engine();
    uint8_t *state = next_state(e, &size);
    const iso_status status = iso_rng_restore(stream, e->rng, state, size);
    if (status == ISO_OK) {
        uint8_t *saved = malloc(e->size);
        EXPECT(size == e->size && !iso_rng_save(stream, e->rng, saved, &size));
        EXPECT(memcmp(saved + AT_STATE, state + AT_STATE, size - AT_STATE - CHECKSUM_BYTES) == 0);
        EXPECT(!iso_rng_restore(stream, e->twin, saved, size));
        free(saved);
    } else {
        EXPECT(status == ISO_ERR_ARGUMENT &&
               strstr(iso_last_error(), "iso_rng_restore: the state "));
    }
    draw_from_both(e);
    free(state);
    iso_rng_destroy(e->rng);
    iso_rng_destroy(e->twin);
    return 0;
}
