/* A record is appended in one write, starts a line of its own, and ends in a checksum. So writers
 * need no lock, and one that is killed spoils nothing but its own record. */
#include "blas/tune_cache.h"

#include "runtime/status.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define FORMAT "1\t"

enum { RECORD_BYTES = TUNE_KEY_BYTES + 256 };

static bool find_path(char path[PATH_MAX])
{
    static const char *const places[][2] = {{"ISOBIT_TUNE_CACHE", ""},
                                            {"XDG_CACHE_HOME", "/isobit/gemm.txt"},
                                            {"HOME", "/.cache/isobit/gemm.txt"}};
    for (size_t i = 0; i < ISO_COUNT(places); i++) {
        const char *value = getenv(places[i][0]);
        if (value && *value)
            return snprintf(path, PATH_MAX, "%s%s", value, places[i][1]) < PATH_MAX;
    }
    return false;
}

uint64_t iso_tune_hash(const char *text, size_t length)
{
    uint64_t hash = 0xcbf29ce484222325U;
    for (size_t i = 0; i < length; i++)
        hash = (hash ^ (uint8_t)text[i]) * 0x100000001b3U;
    return hash;
}

/* Gives the length, with both newlines. */
static size_t make_record(char record[RECORD_BYTES], const char *key,
                          const iso_gemm_algorithm *algorithm)
{
    int length = sprintf(record, "\n" FORMAT "%s\t", key);
    for (size_t i = 0; i < ISO_COUNT(algorithm->opaque); i++)
        length += sprintf(record + length, "%" PRIx64 " ", algorithm->opaque[i]);
    const uint64_t hash = iso_tune_hash(record + 1, (size_t)length - 1);
    return (size_t)length + (size_t)sprintf(record + length, "%016" PRIx64 "\n", hash);
}

/* A line is sound if it is what would be written for the words that it seems to have. */
static bool parse(char *line, const char *key, iso_gemm_algorithm *algorithm)
{
    const size_t start = strlen(FORMAT) + strlen(key);
    if (strlen(line) < start || strncmp(line + strlen(FORMAT), key, strlen(key)) != 0)
        return false;
    iso_gemm_algorithm found;
    char *at = line + start;
    for (size_t i = 0; i < ISO_COUNT(found.opaque); i++)
        found.opaque[i] = strtoull(at, &at, 16);
    char record[RECORD_BYTES];
    make_record(record, key, &found);
    if (strcmp(record + 1, line) != 0)
        return false;
    *algorithm = found;
    return true;
}

bool iso_tune_cache_find(const char *key, iso_gemm_algorithm *algorithm)
{
    char path[PATH_MAX];
    FILE *file = find_path(path) ? fopen(path, "re") : NULL;
    if (!file)
        return false;
    bool found = false;
    char line[RECORD_BYTES];
    while (!found && fgets(line, sizeof line, file))
        found = parse(line, key, algorithm);
    fclose(file);
    return found;
}

void iso_tune_cache_add(const char *key, const iso_gemm_algorithm *algorithm)
{
    char path[PATH_MAX];
    if (!find_path(path))
        return;
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0777);
        *slash = '/';
    }
    const int file = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666);
    if (file < 0)
        return;
    char record[RECORD_BYTES];
    (void)!write(file, record, make_record(record, key, algorithm));
    close(file);
}
