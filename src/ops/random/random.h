#pragma once

#include "ops/random/distribution.h"
#include "ops/random/source.h"

/* Checks and makes a draw that has a recipe. It sets the request's count. */
iso_status iso_draw_recipe(iso_stream *stream, const iso_tensor *y, const iso_source *source,
                           iso_request *request);
