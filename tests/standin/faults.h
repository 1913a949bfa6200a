/* Makes one of the stand-in's calls fail, and counts the objects that it has handed out. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* The `nth` call from now of this name, counting from 1, is to return `code`. */
void standin_fail(const char *name, int nth, int code);
bool standin_has_failed(void);

/* Allocations, streams, events, handles and user objects. */
int standin_live(void);
void *standin_new(size_t bytes);
void standin_delete(void *object);

/* Gives 0, or the code. A call that destroys something asks last, so that it still does. */
int standin_fault(const char *name);

#define MAY_FAIL(name)                                                                             \
    do {                                                                                           \
        const int fault = standin_fault(name);                                                     \
        if (fault)                                                                                 \
            return fault;                                                                          \
    } while (0)
