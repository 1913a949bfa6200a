/* Takes a fuzzer's bytes apart. Past their end, they are zeros. */
#pragma once

#include <isobit/isobit.h>
#include <stdbool.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

#define EXPECT(condition) ((condition) ? (void)0 : fuzz_fail(__FILE__, __LINE__, #condition))
_Noreturn void fuzz_fail(const char *file, int line, const char *condition);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

void input_begin(const uint8_t *data, size_t size);
bool input_remains(void);

uint8_t next_byte(void);
uint64_t next_word(void);

/* Seldom, so that most of a call's arguments are sound at once. */
static inline bool next_is_odd(void) { return next_byte() >= 250; }

/* Near a power of two, of either sign, or else any. */
int64_t next_integer(void);

/* Small, at the edge of some dtype, or else any. */
double next_real(void);

/* Mostly the first. */
static inline int64_t usually(int64_t value) { return next_is_odd() ? next_integer() : value; }
