#define DRAW_BITS 32
#define DRAW_FLOATS iso_cpu_draw_floats_32
#include "ops/random/cpu/draw_floats.h"
