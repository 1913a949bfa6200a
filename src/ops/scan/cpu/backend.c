#include "ops/scan/backend.h"

#include "ops/scan/cpu/chunks.h"

static iso_status workspace(const iso_scan_plan *plan, size_t *bytes)
{
    *bytes = iso_cpu_scan_workspace(plan);
    return ISO_OK;
}

static iso_status run(iso_stream *stream, const iso_scan_plan *plan)
{
    static void (*const by_sum[])(const iso_scan_plan *,
                                  void *) = {[ISO_U32] = PER_ISA(iso_cpu_scan_u32),
                                             [ISO_U64] = PER_ISA(iso_cpu_scan_u64),
                                             [ISO_F32] = PER_ISA(iso_cpu_scan_f32),
                                             [ISO_F64] = PER_ISA(iso_cpu_scan_f64)};
    iso_hold hold;
    ISO_TRY(iso_hold_begin(&hold, stream, iso_cpu_scan_workspace(plan)));
    by_sum[plan->sum](plan, hold.scratch);
    return iso_hold_end(&hold, ISO_OK);
}

const iso_scan_backend PER_ISA(iso_scan_backend) = {workspace, run};
