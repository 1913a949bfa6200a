/* The tuning cache, on a file that is the input. A few bytes stand for the parts of a record. */
#include "input.h"

#include "../../src/blas/tune_cache.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define KEY "card; library; float32"

enum { START = 0xf0, WORDS = START + 4, CHECKSUM = WORDS + 4, LONG_RUN = CHECKSUM + 4 };
enum { MOST_TEXT = 1 << 14, MOST_PART = 4096 };

/* From docs/blas.md: ends the line that `end` is in. */
static char *seal(const char *text, char *end)
{
    const char *at = memrchr(text, '\n', (size_t)(end - text));
    uint64_t hash = 0xcbf29ce484222325U;
    for (at = at ? at + 1 : text; at < end; at++)
        hash = (hash ^ (uint8_t)*at) * 0x100000001b3U;
    return end + sprintf(end, "%016" PRIx64 "\n", hash);
}

static char *spell(char *end, const iso_gemm_algorithm *algorithm)
{
    for (size_t i = 0; i < COUNT(algorithm->opaque); i++)
        end += sprintf(end, "%" PRIx64 " ", algorithm->opaque[i]);
    return end;
}

/* Gives where the text has the algorithm's record, or NULL. */
static const char *find_record(const char *text, size_t length, const iso_gemm_algorithm *algorithm)
{
    char record[MOST_PART] = "1\t" KEY "\t";
    const char *end = seal(record, spell(record + strlen(record), algorithm));
    return memmem(text, length, record, (size_t)(end - record));
}

/* `last` gets the last words that were spelled. */
static size_t next_text(char *text, iso_gemm_algorithm *last)
{
    char *end = text;
    while (input_remains() && end < text + MOST_TEXT - 2 * (size_t)MOST_PART) {
        const uint8_t byte = next_byte();
        if (byte < START) {
            *end++ = (char)byte;
        } else if (byte < WORDS) {
            end = stpcpy(end, "\n1\t" KEY "\t");
        } else if (byte < CHECKSUM) {
            last->opaque[next_byte() % COUNT(last->opaque)] = (uint64_t)next_integer();
            end = spell(end, last);
        } else if (byte < LONG_RUN) {
            end = seal(text, end);
        } else {
            const size_t count = 8 * (size_t)next_byte();
            end = (char *)memset(end, next_byte(), count) + count;
        }
    }
    return (size_t)(end - text);
}

static int open_cache(void)
{
    const int file = memfd_create("cache", 0);
    char path[64];
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    setenv("ISOBIT_TUNE_CACHE", path, 1);
    return file;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static char text[MOST_TEXT];
    static int file;
    file = file ? file : open_cache();
    input_begin(data, size);
    iso_gemm_algorithm last = {{0}};
    size_t length = next_text(text, &last);
    EXPECT(!ftruncate(file, 0) && pwrite(file, text, length, 0) == (ssize_t)length);

    const iso_gemm_algorithm added = {{1, 2, 3}};
    iso_gemm_algorithm found = added;
    const char *sound = find_record(text, length, &last);
    if (iso_tune_cache_find(KEY, &found))
        EXPECT(find_record(text, length, &found));
    else
        EXPECT(!(sound && sound > text && sound[-1] == '\n') &&
               !memcmp(&found, &added, sizeof found));

    iso_tune_cache_add(KEY, &added);
    length = (size_t)pread(file, text, sizeof text, 0);
    EXPECT(iso_tune_cache_find(KEY, &found) && find_record(text, length, &found));
    return 0;
}
