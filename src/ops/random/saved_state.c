/* A generator's state as bytes. docs/random.md gives the format. */
#include "ops/random/generator.h"
#include "ops/random/torch.h"

#include <string.h>

enum { VERSION = 1, ENGINE_BYTES = 16, CHECKSUM_BYTES = 4 };
enum { AT_VERSION = 8, AT_SIZE = 12, AT_ENGINE = 16, AT_STATE = 32, AT_WORDS = 56 };

static const char magic[AT_VERSION] = {'i', 's', 'o', 'b', 'i', 't', 'R', 'G'};

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
               "an engine's words are saved as they lie");

static size_t saved_bytes(const iso_rng *rng)
{
    return AT_WORDS + rng->word_bytes + CHECKSUM_BYTES;
}

static void put(uint8_t *at, uint64_t value, int bytes)
{
    for (int i = 0; i < bytes; i++)
        at[i] = (uint8_t)(value >> 8 * i);
}

static uint64_t get(const uint8_t *at, int bytes)
{
    uint64_t value = 0;
    for (int i = 0; i < bytes; i++)
        value |= (uint64_t)at[i] << 8 * i;
    return value;
}

/* zlib's CRC-32, four bits at a time; the library links only libc and libm. */
static uint32_t checksum(const uint8_t *bytes, size_t size)
{
    uint32_t table[16];
    for (uint32_t i = 0; i < ISO_COUNT(table); i++) {
        table[i] = i;
        for (int bit = 0; bit < 4; bit++)
            table[i] = table[i] >> 1 ^ (table[i] & 1 ? 0xEDB88320U : 0);
    }
    uint32_t crc = ~0U;
    for (size_t i = 0; i < size; i++) {
        crc ^= bytes[i];
        crc = crc >> 4 ^ table[crc & 15];
        crc = crc >> 4 ^ table[crc & 15];
    }
    return ~crc;
}

static iso_status save(iso_stream *stream, iso_rng *rng, uint8_t *bytes)
{
    iso_rng_state state;
    const iso_rng_change none = iso_engine_skip(rng->engine, 0);
    ISO_TRY(rng->backend->change(stream, rng->cell, none, &state));
    if (rng->engine == ISO_TORCH_CPU && state.position == TWISTER_NONE) {
        /* An empty draw makes the words from the seed. */
        ISO_TRY(iso_draw_torch(stream, rng, &(iso_random_plan){.cell = rng->cell}, 0));
        state.position = TWISTER_WORDS;
    }
    if (rng->words)
        ISO_TRY(rng->backend->words_save(stream, rng, bytes + AT_WORDS));
    memcpy(bytes, magic, sizeof magic);
    put(bytes + AT_VERSION, VERSION, 4);
    put(bytes + AT_SIZE, saved_bytes(rng), 4);
    strncpy((char *)bytes + AT_ENGINE, iso_engine_name(rng->engine), ENGINE_BYTES);
    put(bytes + AT_STATE, state.position, 8);
    put(bytes + AT_STATE + 8, state.high, 8);
    put(bytes + AT_STATE + 16, state.key, 8);
    const size_t body = saved_bytes(rng) - CHECKSUM_BYTES;
    put(bytes + body, checksum(bytes, body), CHECKSUM_BYTES);
    return ISO_OK;
}

iso_status iso_rng_save(iso_stream *stream, iso_rng *rng, void *state, size_t *size)
{
    iso_begin(__func__);
    ISO_TRY(iso_check_generator(stream, rng));
    ISO_REQUIRE(size);
    if (state) {
        if (*size < saved_bytes(rng))
            return ISO_FAIL(ISO_ERR_ARGUMENT, "size is %zu; this state takes %zu bytes", *size,
                            saved_bytes(rng));
        iso_rng_lock(rng);
        ISO_TRY(iso_rng_unlock(rng, save(stream, rng, state)));
    }
    *size = saved_bytes(rng);
    return ISO_OK;
}

/* The parts that every version shares: magic, size and checksum. */
static iso_status check_envelope(const uint8_t *bytes, size_t size)
{
    if (memcmp(bytes, magic, size < sizeof magic ? size : sizeof magic) != 0)
        return ISO_FAIL(ISO_ERR_ARGUMENT,
                        "the state is damaged or not isobit's: it does not begin with \"%.8s\"",
                        magic);
    if (size < AT_STATE + CHECKSUM_BYTES)
        return ISO_FAIL(ISO_ERR_ARGUMENT, "the state is truncated: it has only %zu bytes", size);
    const uint64_t stated = get(bytes + AT_SIZE, 4);
    if (size != stated)
        return ISO_FAIL(ISO_ERR_ARGUMENT,
                        "the state is %s: it has %zu bytes, and its header says %" PRIu64,
                        size < stated ? "truncated" : "damaged", size, stated);
    const size_t body = size - CHECKSUM_BYTES;
    if (get(bytes + body, CHECKSUM_BYTES) != checksum(bytes, body))
        return ISO_FAIL(ISO_ERR_ARGUMENT, "the state is damaged: its checksum does not match");
    return ISO_OK;
}

static iso_status decode(const iso_rng *rng, const uint8_t *bytes, size_t size,
                         iso_rng_state *state)
{
    ISO_TRY(check_envelope(bytes, size));
    const uint64_t version = get(bytes + AT_VERSION, 4);
    if (version > VERSION)
        return ISO_FAIL(ISO_ERR_ARGUMENT,
                        "the state has format %" PRIu64 ", from a newer isobit; this one reads up "
                        "to format %d",
                        version, VERSION);
    const char *engine = (const char *)bytes + AT_ENGINE;
    if (strncmp(engine, iso_engine_name(rng->engine), ENGINE_BYTES) != 0)
        return ISO_FAIL(ISO_ERR_ARGUMENT,
                        "the state is for the engine \"%.16s\"; this generator's is \"%s\"", engine,
                        iso_engine_name(rng->engine));
    if (!version || size != saved_bytes(rng))
        return ISO_FAIL(ISO_ERR_ARGUMENT,
                        "the state is damaged: format %" PRIu64 " does not have %zu bytes", version,
                        size);
    *state = (iso_rng_state){.position = get(bytes + AT_STATE, 8),
                             .high = get(bytes + AT_STATE + 8, 8),
                             .key = get(bytes + AT_STATE + 16, 8)};
    if (!iso_engine_holds(rng->engine, *state))
        return ISO_FAIL(ISO_ERR_ARGUMENT,
                        "the state is damaged: %s never has the words %#" PRIx64 " and %#" PRIx64,
                        iso_engine_name(rng->engine), state->position, state->high);
    return ISO_OK;
}

iso_status iso_rng_restore(iso_stream *stream, iso_rng *rng, const void *state, size_t size)
{
    iso_begin(__func__);
    ISO_TRY(iso_check_generator(stream, rng));
    ISO_REQUIRE(state);
    iso_rng_state decoded;
    ISO_TRY(decode(rng, state, size, &decoded));
    iso_rng_lock(rng);
    iso_status status = ISO_OK;
    if (rng->words)
        status = rng->backend->words_restore(stream, rng, (const char *)state + AT_WORDS);
    if (status == ISO_OK)
        status = iso_rng_replace(stream, rng, decoded);
    return iso_rng_unlock(rng, status);
}
