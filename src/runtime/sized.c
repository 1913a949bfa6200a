#include "runtime/sized.h"

#include <string.h>

/* No struct will grow past this, so a larger size is a field that was never set. */
enum { MOST_BYTES = 4096 };

iso_status iso_check_size(const char *name, size_t given_size, size_t first_size)
{
    if (given_size < first_size || given_size > MOST_BYTES)
        return ISO_FAIL(ISO_ERR_ARGUMENT, "%s->size is %zu; set it to sizeof *%s", name, given_size,
                        name);
    return ISO_OK;
}

void iso_copy_sized(void *to, size_t to_size, const void *from, size_t from_size)
{
    memset(to, 0, to_size);
    memcpy(to, from, to_size < from_size ? to_size : from_size);
}

iso_status iso_read_sized(const char *name, void *copy, size_t size, const void *given,
                          size_t first_size)
{
    const size_t given_size = *(const size_t *)given;
    ISO_TRY(iso_check_size(name, given_size, first_size));
    for (size_t i = size; i < given_size; i++)
        if (((const char *)given)[i])
            return ISO_FAIL(ISO_ERR_ARGUMENT,
                            "%s sets a field at byte %zu, which needs an isobit later than %s",
                            name, i, ISO_VERSION);
    iso_copy_sized(copy, size, given, given_size);
    return ISO_OK;
}
