#include "ops/rows.h"

#include "cpu/rows.h"
#include "gpu/rows.h"

#define DECLARE(isa, type) extern const type type##_##isa;
ISO_ISAS(DECLARE, iso_cpu_rows_engine)

static const iso_cpu_rows_engine *cpu_engine(void)
{
    return (const iso_cpu_rows_engine *[]){
        ISO_ISAS(ISO_BACKEND_ADDRESS, iso_cpu_rows_engine)}[iso_cpu_isa()];
}

size_t iso_rows_workspace(const iso_stream *stream, const iso_rows *plan,
                          const iso_row_operator *op)
{
    return stream->device.kind == ISO_CPU ? cpu_engine()->workspace(plan, op->steps)
                                          : iso_gpu_rows_workspace(stream, plan, op->steps);
}

iso_status iso_rows_run_held(iso_stream *stream, const iso_rows *plan, const iso_row_operator *op,
                             void *scratch)
{
    if (stream->device.kind != ISO_CPU)
        return iso_gpu_rows(stream, plan, op->steps, &op->gpu, scratch);
    cpu_engine()->run(plan, op->cpu[iso_cpu_isa()], scratch);
    return ISO_OK;
}

static bool both_on_cpu(const iso_stream *stream, const iso_row_walk *walks,
                        iso_cpu_row_walk *found)
{
    if (stream->device.kind != ISO_CPU || !walks[0].op || !walks[1].op)
        return false;
    for (int i = 0; i < 2; i++)
        found[i] = (iso_cpu_row_walk){&walks[i].plan, walks[i].op->cpu[iso_cpu_isa()]};
    return true;
}

bool iso_rows_run_together(const iso_stream *stream, const iso_row_walk *walks, void *scratch)
{
    iso_cpu_row_walk both[2];
    return both_on_cpu(stream, walks, both) && cpu_engine()->run_bands(both, scratch);
}

size_t iso_rows_together_workspace(const iso_stream *stream, const iso_row_walk *walks)
{
    iso_cpu_row_walk both[2];
    return both_on_cpu(stream, walks, both) ? cpu_engine()->band_workspace(both) : 0;
}

iso_status iso_rows_run(iso_stream *stream, const iso_rows *plan, const iso_row_operator *op,
                        size_t *bytes)
{
    const size_t needed = iso_rows_workspace(stream, plan, op);
    if (bytes) {
        *bytes = needed;
        return ISO_OK;
    }
    iso_hold hold;
    ISO_TRY(iso_hold_begin(&hold, stream, needed));
    return iso_hold_end(&hold, iso_rows_run_held(stream, plan, op, hold.scratch));
}
