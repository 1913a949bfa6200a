/* Opens drivers and vendor libraries at run time. They are never closed. */
#pragma once

#include "runtime/status.h"

#include <stdbool.h>

/* A function, and where its address goes in a table. */
typedef struct iso_symbol {
    const char *name;
    size_t offset;
} iso_symbol;

typedef struct iso_library {
    const char *variable;     /* if set in the environment, names the file to open */
    const char *const *files; /* otherwise these, up to a NULL; one already loaded wins */
    const char *remedy;       /* what to tell a user who has none */
    const iso_symbol *symbols;
    size_t symbol_count;
} iso_library;

/* Fills `table` and gives the dlopen handle. Or gives NULL, and the reason in `why`. */
void *iso_library_open(const iso_library *library, void *table, char why[ISO_MESSAGE_BYTES]);

/* Says whether a file, whose symbols are in the table, can be used, or else why not. */
typedef bool iso_library_test(void *handle, char why[ISO_MESSAGE_BYTES]);

/* The same, but a file that lacks a symbol or fails the test gives way to the next. */
void *iso_library_open_usable(const iso_library *library, iso_library_test *is_usable, void *table,
                              char why[ISO_MESSAGE_BYTES]);

/* Fills a further table. If it gives false, dlerror() names the missing symbol. */
bool iso_library_resolve(void *handle, const iso_symbol *symbols, size_t count, void *table);
