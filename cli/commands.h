/* Each command takes the words after its name and gives an exit status. */
#pragma once

#include <isobit/isobit.h>

enum { EXIT_USAGE = 2 };

int command_info(int count, char **words);
int command_rand(int count, char **words);
int command_verify(int count, char **words);

/* iso_last_error() without the name of the C call. */
const char *last_reason(void);
