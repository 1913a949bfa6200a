#include "commands.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

static const char usage[] =
    "usage: isobit info                list the devices and BLAS libraries\n"
    "       isobit verify [DEVICE...]  check digests and BLAS on devices (default: all)\n"
    "       isobit bench [DEVICE...]   time the operators on devices (default: all)\n"
    "           --mebibytes N          of input; default: 256 on a CPU, up to 1024 on a GPU\n"
    "           --only NAME            one operator, such as add, or a family, such as reduce\n"
    "       isobit rand [OPTION...]    write raw random bytes to stdout\n"
    "           --engine NAME          philox (default), tensorflow, curand-xorwow,\n"
    "                                  rocrand-xorwow or jax\n"
    "           --seed N               default: 0\n"
    "           --interleave COUNT     one word from each of COUNT seeds, from N up, and so on\n"
    "           --bytes COUNT          default: no end\n"
    "       isobit --version\n";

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
    if (strcmp(command, "--version") == 0 && argc > 2) {
        fprintf(stderr, "isobit: --version takes no arguments, but got \"%s\"\n", argv[2]);
        return EXIT_USAGE;
    }
    if (strcmp(command, "--version") == 0) {
        printf("isobit %s\n", iso_version());
        return 0;
    }
    if (*command)
        fprintf(stderr, "isobit: there is no command \"%s\"\n", command);
    fputs(usage, stderr);
    return EXIT_USAGE;
}
