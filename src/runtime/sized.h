/* Public structs that start with their size. A caller's may be from an earlier release, and
 * shorter than the library's, or from a later one. */
#pragma once

#include "runtime/status.h"

/* `last` is the struct's last field in the first release that had it. It never changes. */
#define ISO_FIRST_SIZE(pointer, last)                                                              \
    (offsetof(__typeof__(*(pointer)), last) + sizeof((pointer)->last))

/* Sets *copy to *given, with zeros for the fields that the caller lacks. Fails if the caller has
 * set a field that the library lacks. */
#define ISO_READ_SIZED(copy, given, last)                                                          \
    iso_read_sized(#given, copy, sizeof *(copy), given, ISO_FIRST_SIZE(given, last))

iso_status iso_read_sized(const char *name, void *copy, size_t size, const void *given,
                          size_t first_size);

iso_status iso_check_size(const char *name, size_t given_size, size_t first_size);

/* Fills all of `to`: with as much of `from` as fits, and then zeros. */
void iso_copy_sized(void *to, size_t to_size, const void *from, size_t from_size);
