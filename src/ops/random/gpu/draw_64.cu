#define DRAW_BITS 64
#include "ops/random/gpu/draw.h"

GPU_DRAWS_64(DEFINE, )
