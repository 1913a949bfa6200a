/* Cumsum for one type of sum: lanes.h says what the includer defines. It also defines
 * SCAN_ENTRY, the function's name. */
#pragma once

#include "ops/scan/cpu/batch.h"
#include "ops/scan/cpu/columns.h"
#include "ops/scan/cpu/rows.h"

void PER_ISA(SCAN_ENTRY)(const iso_scan_plan *plan, void *scratch)
{
    if (!scan_in_batches(plan))
        (iso_cpu_scans_columns(plan) ? scan_columns : scan_rows)(plan, scratch);
}
