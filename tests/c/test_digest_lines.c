/* How `isobit verify` reads its cases. */
#include "../../cli/digests.h"
#include "harness.h"

TEST(a_digest_line_is_read_whole)
{
    digest_case c;
    EXPECT(!read_digest_case("jax.normal float16 2 3 4 -0.5 inf 00ff\nthe next line", &c));
    EXPECT(strcmp(c.engine, "jax") == 0 && strcmp(c.op->name, "random_normal") == 0);
    EXPECT(c.dtype == ISO_F16 && c.out_dtype == ISO_F16 && c.shape[0] == 2 && c.shape[1] == 3);
    EXPECT(c.seed == 4 && c.a == -0.5 && c.b > 1e308 && c.digest == 255);
    EXPECT(!read_digest_case("copy float64>int8 1 1 0 0 0 0", &c));
    EXPECT(!*c.engine && c.dtype == ISO_F64 && c.out_dtype == ISO_I8);
}

TEST(a_misspelt_digest_line_is_refused)
{
    static const char *const cases[][2] = {
        {"philox.nromal float32 1 5 0 0 1 0", "operator"},
        {"philox.norm float32 1 5 0 0 1 0", "operator"},
        {"philox.cumsum float32 1 5 0 0 1 0", "operator"},
        {"normal float32 1 5 0 0 1 0", "operator"},
        {"random_normal float32 1 5 0 0 1 0", "operator"},
        {"cumsum float 1 5 0 0 1 0", "dtype"},
        {"cumsum float320 1 5 0 0 1 0", "dtype"},
        {"cumsum complex128 1 5 0 0 1 0", "8 bytes"},
        {"cumsum float32> 1 5 0 0 1 0", "dtype"},
        {"powc float32>float64 1 5 0 0 1 0", "no dtype of its own"},
        {"cumsum float32 1 5e3 0 0 1 0", "columns"},
        {"cumsum float32 0 5 0 0 1 0", "rows"},
        {"cumsum float32 1 5 -1 0 1 0", "numbers"},
        {"cumsum float32 1 5 18446744073709551616 0 1 0", "numbers"},
        {"cumsum float32 1 5 0 0,5 1 0", "numbers"},
        {"cumsum float32 1 5 0 0 1 ?", "numbers"},
        {"cumsum float32 1 5 0 0 1\n0", "8 fields"},
        {"cumsum float32 1 5 0 0 1 0 0", "8 fields"},
        {"", "8 fields"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        test_case("%s", cases[i][0]);
        const char *fault = read_digest_case(cases[i][0], &(digest_case){0});
        EXPECT(fault && strstr(fault, cases[i][1]));
    }
}
