#include "ops/random/gpu/generator.h"

const iso_random_backend iso_random_backend_gpu = {
    .open = iso_gpu_rng_open,
    .close = iso_gpu_rng_close,
    .change = iso_gpu_rng_change,
    .draw = iso_gpu_random,
    .load_job = iso_gpu_load_job,
    .run_job = iso_gpu_run_job,
    .xorwow_seed = iso_gpu_xorwow_seed,
    .xorwow = iso_gpu_xorwow,
    .torch_cuda = iso_gpu_torch_cuda,
    .twister = iso_gpu_twister,
    .twister_jump = iso_gpu_twister_jump,
    .words_save = iso_gpu_words_save,
    .words_restore = iso_gpu_words_restore,
    .workspace = sizeof(iso_rng_state),
};
