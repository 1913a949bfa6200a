#define SUM_BITS 32
#define SUM_FLOAT false
#define SCAN_ENTRY iso_cpu_scan_u32
#include "ops/scan/cpu/scan.h"
