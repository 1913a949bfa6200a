/* Reads the commands' options, and words their errors. */
#include "commands.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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
