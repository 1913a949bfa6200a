#define DRAW_BITS 32
#include "ops/random/gpu/draw.h"

GPU_DRAWS_32(DEFINE, )
