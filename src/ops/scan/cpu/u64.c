#define SUM_BITS 64
#define SUM_FLOAT false
#define SCAN_ENTRY iso_cpu_scan_u64
#include "ops/scan/cpu/scan.h"
