#pragma once

#include <isobit/blas_table.h>

/* Runs rotg or rotmg where its values lie. The stream is held. */
iso_status iso_blas_construct_rotation(iso_stream *stream, const iso_blas_call *call);
