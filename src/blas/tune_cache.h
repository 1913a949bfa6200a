/* The file of tuned algorithms. docs/blas.md has its place and its format. */
#pragma once

#include <isobit/gemm.h>
#include <stdbool.h>

enum { TUNE_KEY_BYTES = 1024 };

/* FNV-1a. */
uint64_t iso_tune_hash(const char *text, size_t length);

/* A file that cannot be read or written is no error: it only saves time. */
bool iso_tune_cache_find(const char *key, iso_gemm_algorithm *algorithm);
void iso_tune_cache_add(const char *key, const iso_gemm_algorithm *algorithm);
