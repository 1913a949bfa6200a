/* Cuts a draw's output into boxes: see gpu_box_args. */
#pragma once

#include "ops/random/gpu/arguments.h"

/* Lists the axes as they lie in y's memory, from the fastest. */
void iso_gpu_order_axes(const iso_layout *layout, int *order);

/* Sets all that depends on the layout of `args->plan`. */
void iso_gpu_cut_boxes(gpu_box_args *args);
