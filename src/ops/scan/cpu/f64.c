#define SUM_BITS 64
#define SUM_FLOAT true
#define SCAN_ENTRY iso_cpu_scan_f64
#include "ops/scan/cpu/scan.h"
