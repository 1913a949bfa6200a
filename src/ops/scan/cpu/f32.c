#define SUM_BITS 32
#define SUM_FLOAT true
#define SCAN_ENTRY iso_cpu_scan_f32
#include "ops/scan/cpu/scan.h"
