/* How the library reports a failure. */
#pragma once

#include <inttypes.h>
#include <isobit/runtime.h>

#define ISO_COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* Returns from the caller unless the expression is ISO_OK. */
#define ISO_TRY(expression)                                                                        \
    do {                                                                                           \
        const iso_status try_status = (expression);                                                \
        if (try_status != ISO_OK)                                                                  \
            return try_status;                                                                     \
    } while (0)

/* Sets this thread's message, after the public call's name, and gives `status`.
 * A macro, so that static analysis sees the value. */
#define ISO_FAIL(status, ...) (iso_set_error(__VA_ARGS__), (status))

#define ISO_REQUIRE(pointer)                                                                       \
    do {                                                                                           \
        if (!(pointer))                                                                            \
            return ISO_FAIL(ISO_ERR_ARGUMENT, "%s is null", #pointer);                             \
    } while (0)

enum { ISO_MESSAGE_BYTES = 1024 };

/* Opens each public call that can fail, naming it for its messages. */
void iso_begin(const char *call);

/* The name last given to iso_begin. A user's callback may call in and change it. */
const char *iso_current_call(void);

__attribute__((format(printf, 1, 2), cold)) void iso_set_error(const char *format, ...);
