#include "ops/saved_state.h"

#include <string.h>

enum { VERSION = 1, ENGINE_BYTES = 16, CHECKSUM_BYTES = 4 };
enum { AT_VERSION = 8, AT_SIZE = 12, AT_ENGINE = 16, AT_KEY = 32, AT_POSITION = 40 };

static const char magic[AT_VERSION] = {'i', 's', 'o', 'b', 'i', 't', 'R', 'G'};
static const char engine[ENGINE_BYTES] = "philox";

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

/* zlib's CRC-32; the library links only libc and libm. */
static uint32_t checksum(const uint8_t *bytes, size_t size)
{
    uint32_t crc = ~0U;
    for (size_t i = 0; i < size; i++) {
        crc ^= bytes[i];
        for (int bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (crc & 1 ? 0xEDB88320U : 0);
    }
    return ~crc;
}

void iso_state_encode(uint8_t *bytes, iso_rng_state state)
{
    const size_t body = ISO_SAVED_STATE_BYTES - CHECKSUM_BYTES;
    memcpy(bytes, magic, sizeof magic);
    put(bytes + AT_VERSION, VERSION, 4);
    put(bytes + AT_SIZE, ISO_SAVED_STATE_BYTES, 4);
    memcpy(bytes + AT_ENGINE, engine, sizeof engine);
    put(bytes + AT_KEY, state.key, 8);
    put(bytes + AT_POSITION, state.position, 8);
    put(bytes + body, checksum(bytes, body), CHECKSUM_BYTES);
}

/* The parts that every version shares: magic, size and checksum. */
static iso_status check_envelope(const uint8_t *bytes, size_t size)
{
    if (memcmp(bytes, magic, size < sizeof magic ? size : sizeof magic) != 0)
        return ISO_FAIL(ISO_ERR_ARGUMENT,
                        "the state is damaged or not isobit's: it does not begin with \"%.8s\"",
                        magic);
    if (size < AT_KEY + CHECKSUM_BYTES)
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

iso_status iso_state_decode(const uint8_t *bytes, size_t size, iso_rng_state *state)
{
    ISO_TRY(check_envelope(bytes, size));
    const uint64_t version = get(bytes + AT_VERSION, 4);
    if (version > VERSION)
        return ISO_FAIL(ISO_ERR_ARGUMENT,
                        "the state has format %" PRIu64 ", from a newer isobit; this one reads up "
                        "to format %d",
                        version, VERSION);
    if (memcmp(bytes + AT_ENGINE, engine, sizeof engine) != 0)
        return ISO_FAIL(ISO_ERR_ARGUMENT,
                        "the state is for the engine \"%.16s\"; this generator's is \"%s\"",
                        (const char *)bytes + AT_ENGINE, engine);
    if (!version || size != ISO_SAVED_STATE_BYTES)
        return ISO_FAIL(ISO_ERR_ARGUMENT,
                        "the state is damaged: format %" PRIu64 " does not have %zu bytes", version,
                        size);
    *state = (iso_rng_state){get(bytes + AT_KEY, 8), get(bytes + AT_POSITION, 8)};
    return ISO_OK;
}
