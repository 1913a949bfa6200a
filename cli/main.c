#include "commands.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const char usage[] =
    "usage: isobit info                list the devices and BLAS libraries\n"
    "       isobit verify [DEVICE...]  check digests and BLAS on devices (default: all)\n"
    "       isobit bench [DEVICE...]   time the operators on devices (default: all)\n"
    "           --mebibytes N          of each tensor; default: 256 on a CPU, up to 1024 on a GPU\n"
    "       isobit rand [OPTION...]    write raw random bytes to stdout\n"
    "           --engine NAME          philox (default), tensorflow, curand-xorwow,\n"
    "                                  rocrand-xorwow or jax\n"
    "           --seed N               default: 0\n"
    "           --interleave COUNT     a word in turn from each of COUNT seeds, from N up\n"
    "           --bytes COUNT          default: no end\n"
    "       isobit --version\n";

const char *last_reason(void)
{
    const char *after_call = strstr(iso_last_error(), ": ");
    return after_call ? after_call + 2 : iso_last_error();
}

bool read_number(const char *name, const char *text, uint64_t least, uint64_t most,
                 uint64_t *number)
{
    char *end = NULL;
    errno = 0;
    *number = strtoull(text, &end, 10);
    if (*text >= '0' && *text <= '9' && !*end && !errno && *number >= least && *number <= most)
        return true;
    fprintf(stderr, "isobit: --%s is \"%s\"; it must be a whole number from %ju to %ju\n", name,
            text, (uintmax_t)least, (uintmax_t)most);
    return false;
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "--help") == 0 || strcmp(argv[i], "-h") == 0) {
            fputs(usage, stdout);
            return 0;
        }
    }
    const char *command = argc > 1 ? argv[1] : "";
    if (strcasecmp(command, "info") == 0)
        return command_info(argc - 2, argv + 2);
    if (strcasecmp(command, "verify") == 0)
        return command_verify(argc - 2, argv + 2);
    if (strcasecmp(command, "bench") == 0)
        return command_bench(argc - 2, argv + 2);
    if (strcasecmp(command, "rand") == 0)
        return command_rand(argc - 2, argv + 2);
    if (strcmp(command, "--version") == 0) {
        printf("isobit %s\n", iso_version());
        return 0;
    }
    if (*command)
        fprintf(stderr, "isobit: there is no command \"%s\"\n", command);
    fputs(usage, stderr);
    return EXIT_USAGE;
}
