/* Writes an engine's raw words to stdout, for test batteries. */
#include "commands.h"

#include <errno.h>
#include <getopt.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { CHUNK_WORDS = 1 << 16, LEAST_ROWS = 256, MOST_SEEDS = 1024 };

typedef struct settings {
    const char *engine;
    uint64_t seed, seeds, bytes;
} settings;

static bool read_settings(int count, char **words, settings *s)
{
    static const struct option options[] = {{"engine", required_argument, NULL, 'e'},
                                            {"seed", required_argument, NULL, 's'},
                                            {"interleave", required_argument, NULL, 'i'},
                                            {"bytes", required_argument, NULL, 'b'},
                                            {0}};
    /* getopt skips the command's name, and begins its messages with it. */
    for (int option = 0; (option = getopt_long(count + 1, words - 1, "", options, NULL)) != -1;) {
        s->engine = option == 'e' ? optarg : s->engine;
        if (option == '?' ||
            (option == 's' && !read_number("seed", optarg, 0, UINT64_MAX, &s->seed)) ||
            (option == 'i' && !read_number("interleave", optarg, 1, MOST_SEEDS, &s->seeds)) ||
            (option == 'b' && !read_number("bytes", optarg, 0, UINT64_MAX, &s->bytes)))
            return false;
    }
    if (optind <= count) {
        fprintf(stderr, "isobit: rand takes only options, not \"%s\"\n", words[optind - 1]);
        return false;
    }
    if (s->seeds - 1 > UINT64_MAX - s->seed) {
        fprintf(stderr, "isobit: %ju seeds from %ju up pass the last seed, 2^64 - 1\n",
                (uintmax_t)s->seeds, (uintmax_t)s->seed);
        return false;
    }
    return true;
}

static int library_failure(iso_status status)
{
    fprintf(stderr, "isobit: %s\n", last_reason());
    return status == ISO_ERR_ARGUMENT ? EXIT_USAGE : EXIT_FAILURE;
}

/* Each generator fills one column of a chunk. */
static int pour(iso_stream *stream, iso_rng **rngs, const settings *s)
{
    static uint32_t chunk[LEAST_ROWS * MOST_SEEDS];
    const int64_t rows = s->seeds == 1 ? CHUNK_WORDS : LEAST_ROWS;
    const uint64_t chunk_bytes = (uint64_t)rows * s->seeds * sizeof *chunk;
    bool written = true;
    for (uint64_t left = s->bytes, size = 0; left && written; left -= size) {
        for (uint64_t i = 0; i < s->seeds; i++) {
            const iso_tensor column = {chunk + i, {ISO_CPU, 0}, ISO_U32,
                                       1,         {rows},       {(int64_t)s->seeds}};
            const iso_status status = iso_random_bits(stream, &column, rngs[i], NULL);
            if (status != ISO_OK)
                return library_failure(status);
        }
        size = left < chunk_bytes ? left : chunk_bytes;
        written = fwrite(chunk, 1, size, stdout) == size;
    }
    if ((written && fflush(stdout) == 0) || errno == EPIPE)
        return EXIT_SUCCESS;
    fprintf(stderr, "isobit: cannot write: %s\n", strerror(errno));
    return EXIT_FAILURE;
}

int command_rand(int count, char **words)
{
    settings s = {.seeds = 1, .bytes = UINT64_MAX};
    if (!read_settings(count, words, &s))
        return EXIT_USAGE;
    if (isatty(STDOUT_FILENO)) {
        fputs("isobit: rand writes raw bytes; send them to a pipe or a file\n", stderr);
        return EXIT_USAGE;
    }
    const iso_device cpu = {ISO_CPU, 0};
    iso_stream *stream = NULL;
    iso_rng *rngs[MOST_SEEDS] = {0};
    iso_status status = iso_stream_create(&stream, cpu);
    for (uint64_t i = 0; status == ISO_OK && i < s.seeds; i++)
        status = iso_rng_create(rngs + i, cpu, s.engine, s.seed + i, NULL);
    const int result = status == ISO_OK ? pour(stream, rngs, &s) : library_failure(status);
    for (uint64_t i = 0; i < s.seeds; i++)
        iso_rng_destroy(rngs[i]);
    iso_stream_destroy(stream);
    return result;
}
