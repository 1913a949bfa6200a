/* Each command takes the words after its name and gives an exit status. */
#pragma once

#include <isobit/isobit.h>
#include <stdbool.h>

enum { EXIT_USAGE = 2 };

int command_bench(int count, char **words);
int command_info(int count, char **words);
int command_rand(int count, char **words);
int command_verify(int count, char **words);

/* iso_last_error() without the name of the C call. */
const char *last_reason(void);

/* Reads the value of the option `name`, or says what is wrong with it. */
bool read_number(const char *name, const char *text, uint64_t least, uint64_t most,
                 uint64_t *number);

typedef struct target {
    iso_device device;
    iso_device_info info;
    iso_stream *stream;
} target;

/* Prints a device's part of a report, and gives whether all went well. */
typedef bool report_part(const target *t, const void *options);

/* Describes the machine, then runs `part` on each device named, or on all if none is. Gives an
 * exit status. */
int report(int count, char **names, report_part *part, const void *options);

/* A device with no BLAS library passes, and says so. */
bool verify_blas(const target *t);
