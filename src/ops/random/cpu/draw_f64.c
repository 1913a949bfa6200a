#define DRAW_BITS 64
#define DRAW_FLOATS iso_cpu_draw_floats_64
#include "ops/random/cpu/draw_floats.h"
