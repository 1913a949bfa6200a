#include "ops/reduce/backend.h"

#include "cpu/kernels/rows.h"

#define DECLARE(name, lanes, resident)                                                             \
    extern const cpu_row_operator PER_ISA(iso_cpu_##name##_##lanes);
#define ADDRESS(name, lanes, resident) &PER_ISA(iso_cpu_##name##_##lanes),

REDUCE_OPERATORS(DECLARE)
static const cpu_row_operator *const operators[] = {REDUCE_OPERATORS(ADDRESS)};

static size_t workspace(const iso_stream *stream, const iso_rows *plan, iso_reducer reducer)
{
    (void)stream, (void)reducer;
    return PER_ISA(iso_cpu_rows_workspace)(plan);
}

static iso_status run(const iso_hold *hold, const iso_rows *plan, iso_reducer reducer)
{
    PER_ISA(iso_cpu_rows)(plan, operators[reducer], hold->scratch);
    return ISO_OK;
}

const iso_reduce_backend PER_ISA(iso_reduce_backend) = {workspace, run};
