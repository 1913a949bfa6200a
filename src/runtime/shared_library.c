#include "runtime/shared_library.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool iso_library_resolve(void *handle, const iso_symbol *symbols, size_t count, void *table)
{
    for (size_t i = 0; i < count; i++) {
        void *address = dlsym(handle, symbols[i].name);
        if (!address)
            return false;
        memcpy((char *)table + symbols[i].offset, &address, sizeof address);
    }
    return true;
}

static bool has_symbols(const iso_library *library, void *handle, void *table,
                        char why[ISO_MESSAGE_BYTES])
{
    if (iso_library_resolve(handle, library->symbols, library->symbol_count, table))
        return true;
    snprintf(why, ISO_MESSAGE_BYTES, "%s; %s", dlerror(), library->remedy);
    return false;
}

void *iso_library_open_usable(const iso_library *library, iso_library_test *is_usable, void *table,
                              char why[ISO_MESSAGE_BYTES])
{
    const char *const chosen[] = {getenv(library->variable), NULL};
    const char *const *files = chosen[0] && *chosen[0] ? chosen : library->files;
    bool found = false; /* why one file is unusable says more than that another is missing */
    for (int loads = 0; loads < 2; loads++) {
        for (size_t i = 0; files[i]; i++) {
            void *handle = dlopen(files[i], loads ? RTLD_NOW : RTLD_NOW | RTLD_NOLOAD);
            if (handle && has_symbols(library, handle, table, why) &&
                (!is_usable || is_usable(handle, why)))
                return handle;
            if (handle && !is_usable)
                return NULL;
            found |= handle != NULL;
            if (loads && i == 0 && !found)
                snprintf(why, ISO_MESSAGE_BYTES, "%s; %s, or name the file in %s", dlerror(),
                         library->remedy, library->variable);
        }
    }
    return NULL;
}

void *iso_library_open(const iso_library *library, void *table, char why[ISO_MESSAGE_BYTES])
{
    return iso_library_open_usable(library, NULL, table, why);
}
