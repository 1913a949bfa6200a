#include "runtime/shared_library.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void *open_file(const iso_library *library, char why[ISO_MESSAGE_BYTES])
{
    const char *const chosen[] = {getenv(library->variable), NULL};
    const char *const *files = chosen[0] && *chosen[0] ? chosen : library->files;
    void *handle = NULL;
    for (size_t i = 0; files[i] && !handle; i++)
        handle = dlopen(files[i], RTLD_NOW | RTLD_NOLOAD);
    for (size_t i = 0; files[i] && !handle; i++) {
        handle = dlopen(files[i], RTLD_NOW);
        if (!handle && i == 0)
            snprintf(why, ISO_MESSAGE_BYTES, "%s; %s, or name the file in %s", dlerror(),
                     library->remedy, library->variable);
    }
    return handle;
}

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

void *iso_library_open(const iso_library *library, void *table, char why[ISO_MESSAGE_BYTES])
{
    void *handle = open_file(library, why);
    if (!handle || iso_library_resolve(handle, library->symbols, library->symbol_count, table))
        return handle;
    snprintf(why, ISO_MESSAGE_BYTES, "%s; %s", dlerror(), library->remedy);
    return NULL;
}
