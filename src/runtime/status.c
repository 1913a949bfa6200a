#include "runtime/status.h"

#include <stdarg.h>
#include <stdio.h>

static _Thread_local const char *current_call;
static _Thread_local char message[ISO_MESSAGE_BYTES];

const char *iso_version(void) { return ISO_VERSION; }

const char *iso_status_name(iso_status status)
{
#define NAME(status) [status] = #status
    static const char *const names[] = {
        NAME(ISO_OK),          NAME(ISO_ERR_ARGUMENT),    NAME(ISO_ERR_DTYPE),
        NAME(ISO_ERR_MEMORY),  NAME(ISO_ERR_UNAVAILABLE), NAME(ISO_ERR_DEVICE),
        NAME(ISO_ERR_CAPTURE), NAME(ISO_ERR_UNSUPPORTED),
    };
    return (size_t)status < ISO_COUNT(names) ? names[status] : "unknown status";
}

const char *iso_last_error(void) { return message; }

void iso_begin(const char *call) { current_call = call; }

const char *iso_current_call(void) { return current_call; }

void iso_set_error(const char *format, ...)
{
    const int used = snprintf(message, sizeof message, "%s: ", current_call);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message + used, sizeof message - (size_t)used, format, arguments);
    va_end(arguments);
}
