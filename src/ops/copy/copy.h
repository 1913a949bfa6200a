#pragma once

#include "runtime/backend.h"

/* iso_copy for checked views of the stream's device. It takes no hold on the stream. */
iso_status iso_copy_views(iso_stream *stream, const iso_tensor *y, const iso_tensor *x);
