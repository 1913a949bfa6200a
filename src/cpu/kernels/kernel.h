/* What each file that is compiled for an instruction set starts with. */
#pragma once

#include "cpu/isa.h"
#include "cpu/pool.h"
#include "lanes/simd.h"

/* The values in one task of a kernel that needs no order: tens of microseconds of work. */
enum { TASK_VALUES = 1 << 16 };
