/* Written by `python -m tools.coefficients.functions`. These values decide result bits. */
#pragma once

#define F32_LN2 (0x1.62e43p-1F)
#define F32_LN2_LOW (-0x1.05c61p-29F)
#define F32_LOG2E (0x1.715476p+0F)
#define F32_LOG2E_LOW (0x1.4ae0cp-26F)
#define F32_PI (0x1.921fb6p+1F)
#define F32_PI_LOW (-0x1.777a5cp-24F)
#define F32_PI_LOWEST (-0x1.ee59dap-49F)
#define F32_INVERSE_PI (0x1.45f306p-2F)
#define F32_SQRT2 (0x1.6a09e6p+0F)
#define F32_SQRT2_LOW (0x1.9fcef4p-26F)
#define F32_NORMAL_PEAK (0x1.988454p-2F)
#define F32_GELU_LINEAR (0x1.988454p+0F)
#define F32_GELU_LINEAR_LOW (-0x1.857936p-25F)
#define F32_GELU_CUBIC (0x1.2444f2p-4F)
#define F32_GELU_CUBIC_LOW (0x1.49b16ap-29F)

/* (2^f - 1) / f, from -0.5001 to 0.5001, relative; error 1.1e-08. */
ISO_TABLE float exp2_estimate_terms_f32[] = {0x1.62e43p-1F,  0x1.ebfbdep-3F,  0x1.c6af6ep-5F,
                                             0x1.3b2ba4p-7F, 0x1.5f07d6p-10F, 0x1.4304eep-13F};

/* 2 atanh(s) / s in s^2, from 0 to 0.02944, relative; error 6.9e-10. */
ISO_TABLE float log_estimate_terms_f32[] = {0x1p+1F, 0x1.555588p-1F, 0x1.995786p-2F,
                                            0x1.32705cp-2F};

/* 2 atanh(s) / s in s^2, from 0 to 0.1111, relative; error 4.0e-09. */
ISO_TABLE float softplus_estimate_terms_f32[] = {0x1p+1F, 0x1.5554ep-1F, 0x1.99dad6p-2F,
                                                 0x1.1e5206p-2F, 0x1.20876cp-2F};

/* sin(r) / r in r^2, from 0 to 2.5, relative; error 5.7e-09. */
ISO_TABLE float sin_estimate_terms_f32[] = {0x1p+0F, -0x1.555548p-3F, 0x1.110e6p-7F,
                                            -0x1.9f5f6p-13F, 0x1.5cf2e8p-19F};

/* tanh(x) / x in x^2, from 0 to 25, relative; error 6.1e-08. */
ISO_TABLE float tanh_estimate_terms_f32[] = {0x1.fffffep-1F, 0x1.00fd66p-3F, 0x1.48dfeep-9F,
                                             0x1.5bde54p-18F};
ISO_TABLE float below_tanh_estimate_terms_f32[] = {0x1p+0F, 0x1.d5d3ep-2F, 0x1.6a56f2p-6F,
                                                   0x1.628704p-13F};

/* erf(x) / x in x^2, from 0 to 9, relative; error 1.0e-08. */
ISO_TABLE float erf_estimate_terms_f32[] = {0x1.20dd74p+0F, 0x1.8f45e6p-3F, 0x1.9c47f6p-5F,
                                            0x1.cd195cp-9F, 0x1.64c474p-13F};
ISO_TABLE float below_erf_estimate_terms_f32[] = {0x1p+0F,        0x1.0320ccp-1F,  0x1.d01adap-4F,
                                                  0x1.cd5daep-7F, 0x1.ed2d88p-11F, 0x1.abb54ap-17F};

/* Phi(-a) e^(a^2 / 2), from 0 to 15, relative; error 6.3e-09. */
ISO_TABLE float tail_estimate_terms_f32[] = {0x1p-1F, 0x1.c1cbcp-2F, 0x1.78b836p-3F, 0x1.4ed3a6p-5F,
                                             0x1.1016dp-8F};
ISO_TABLE float below_tail_estimate_terms_f32[] = {0x1p+0F,        0x1.ad2812p+0F, 0x1.349892p+0F,
                                                   0x1.e2a82ep-2F, 0x1.a3ab0cp-4F, 0x1.55026ep-7F};

#define F64_LN2 (0x1.62e42fefa39efp-1)
#define F64_LN2_LOW (0x1.abc9e3b39803fp-56)
#define F64_LOG2E (0x1.71547652b82fep+0)
#define F64_LOG2E_LOW (0x1.777d0ffda0d24p-56)
#define F64_PI (0x1.921fb54442d18p+1)
#define F64_PI_LOW (0x1.1a62633145c07p-53)
#define F64_PI_LOWEST (-0x1.f1976b7ed8fbcp-109)
#define F64_INVERSE_PI (0x1.45f306dc9c883p-2)
#define F64_SQRT2 (0x1.6a09e667f3bcdp+0)
#define F64_SQRT2_LOW (-0x1.bdd3413b26456p-54)
#define F64_NORMAL_PEAK (0x1.9884533d43651p-2)
#define F64_GELU_LINEAR (0x1.9884533d43651p+0)
#define F64_GELU_LINEAR_LOW (-0x1.cbc0d30ebfd15p-54)
#define F64_GELU_CUBIC (0x1.2444f2a4d8b4bp-4)
#define F64_GELU_CUBIC_LOW (-0x1.6c843a29d1c7p-61)

/* (2^f - 1) / f, from -0.5001 to 0.5001, relative; error 4.5e-12. */
ISO_TERMS double exp2_estimate_terms_f64[] = {
    0x1.62e42fef9cdd5p-1,  0x1.ebfbdff85ffabp-3, 0x1.c6b08da6aa9c8p-5,  0x1.3b2ab69f785d7p-7,
    0x1.5d877615bfa8bp-10, 0x1.43099e14f23ap-13, 0x1.00c094d24d01dp-16, 0x1.62bcfa5390441p-20};

/* 2 atanh(s) / s in s^2, from 0 to 0.02944, relative; error 4.2e-12. */
ISO_TERMS double log_estimate_terms_f64[] = {0x1.0000000004a14p+1, 0x1.555554dad48e8p-1,
                                             0x1.999a9c8ea9deep-2, 0x1.2432bfdb2642ap-2,
                                             0x1.e3afc6b8d586ep-3};

/* 2 atanh(s) / s in s^2, from 0 to 0.1111, relative; error 2.5e-12. */
ISO_TERMS double softplus_estimate_terms_f64[] = {
    0x1.0000000002c2p+1,  0x1.5555552fa99c8p-1, 0x1.9999c38333b54p-2, 0x1.248993600bc7ap-2,
    0x1.c8d2bc924d775p-3, 0x1.5e8e4ed8ad642p-3, 0x1.c00bc2a5e5006p-3};

/* sin(r) / r in r^2, from 0 to 2.5, relative; error 6.8e-14. */
ISO_TERMS double sin_estimate_terms_f64[] = {
    0x1.ffffffffffd96p-1,  -0x1.555555553efcep-3,  0x1.1111110880c9dp-7, -0x1.a019fca73fb88p-13,
    0x1.71dcd7cf574f6p-19, -0x1.adfe53a0c6b47p-26, 0x1.527c02411d5c5p-33};

/* tanh(x) / x in x^2, from 0 to 83.27, relative; error 1.9e-12. */
ISO_TERMS double tanh_estimate_terms_f64[] = {
    0x1.fffffffffbfb1p-1, 0x1.249593c45ea81p-3,  0x1.32c7bda4eaa12p-8,  0x1.9e772dd09b4abp-15,
    0x1.5b03054aacc8p-23, 0x1.8a0914a21757dp-34, -0x1.672f57c2180eep-46};
ISO_TERMS double below_tanh_estimate_terms_f64[] = {0x1p+0,
                                                    0x1.e7a01f3722279p-2,
                                                    0x1.ecd4b81314d0dp-6,
                                                    0x1.211c055837341p-11,
                                                    0x1.bdfd55e99a231p-19,
                                                    0x1.67276a072439ep-28};

/* erf(x) / x in x^2, from 0 to 15.44, relative; error 5.8e-12. */
ISO_TERMS double erf_estimate_terms_f64[] = {
    0x1.20dd750422b73p+0,  0x1.94f1d40ee12c3p-3,  0x1.d8de7c38e0c12p-5,  0x1.3d53db275ecb7p-8,
    0x1.092599e23f398p-11, 0x1.60afce906f722p-16, 0x1.92c3925195bc3p-21, 0x1.a9266d0678053p-29};
ISO_TERMS double below_erf_estimate_terms_f64[] = {0x1p+0,
                                                   0x1.04628759922cdp-1,
                                                   0x1.ee4b59fb78d6bp-4,
                                                   0x1.1e3a895f16f29p-6,
                                                   0x1.b9264c54a8ccap-10,
                                                   0x1.c8f062720961p-14,
                                                   0x1.27c48ea66a38bp-18,
                                                   0x1.3f80f5f9ee226p-24};

/* Phi(-a) e^(a^2 / 2), from 0 to 15, relative; error 1.2e-12. */
ISO_TERMS double tail_estimate_terms_f64[] = {
    0x1.00000000014b6p-1, 0x1.250e2d6b05e41p-1, 0x1.499794fc4eac9p-2, 0x1.be38c47785accp-4,
    0x1.7b9ba4ffb2d6ep-6, 0x1.81b29699be306p-9, 0x1.7415e1b0db1f1p-13};
ISO_TERMS double below_tail_estimate_terms_f64[] = {0x1p+0,
                                                    0x1.f150570a496cp+0,
                                                    0x1.b198575e4035fp+0,
                                                    0x1.ba54e15cf3f6bp-1,
                                                    0x1.1f2f66520120bp-2,
                                                    0x1.df68f05e26a26p-5,
                                                    0x1.e3668be7fa3a9p-8,
                                                    0x1.d2570572363aap-12};

/* (2 atanh(s) - 2 s) / s^3 in s^2, from 0 to 0.1111, relative; error 1.0e-08. */
ISO_TABLE float softplus_terms[] = {0x1.555556p-1F, 0x1.9998d2p-2F, 0x1.24c976p-2F, 0x1.bc83f8p-3F,
                                    0x1.dbcb18p-3F};

/* w, where 2 + (2.5 - w) a = e^(-a^2 / 2) / Phi(-a), from 0 to 15, relative; error 8.2e-08. */
ISO_TABLE float hazard_terms_f32[] = {0x1.cef758p-1F, 0x1.09e0bcp-1F, 0x1.1d9482p-3F,
                                      0x1.02adb8p-6F, -0x1.c46c1ap-15F};
ISO_TABLE float below_hazard_terms_f32[] = {0x1p+0F, 0x1.c0c06p-1F, 0x1.76d804p-2F, 0x1.4be6f6p-4F,
                                            0x1.0bac1cp-7F};

/* (2^f - 1) / f, from -0.5001 to 0.5001, relative; error 1.5e-05. */
ISO_TABLE float exp2_short_terms[] = {0x1.62e2d6p-1F, 0x1.ebff2p-3F, 0x1.c96b8p-5F, 0x1.3b228p-7F};

/* Phi(-a) e^(a^2 / 2), from 0 to 15.5, relative; error 2.6e-05. */
ISO_TABLE float tail_short_terms_f32[] = {0x1.0001bap-1F, 0x1.1f39bap-2F, 0x1.0401fp-4F};
ISO_TABLE float below_tail_short_terms_f32[] = {0x1p+0F, 0x1.5c14dep+0F, 0x1.6a663ap-1F,
                                                0x1.458d8ep-3F};

/* (e^r - 1 - r - r^2 / 2) / r^3, from -0.3467 to 0.3467, relative; error 5.8e-19. */
ISO_TERMS double exp_terms[] = {0x1.5555555555555p-3,  0x1.5555555555556p-5,  0x1.111111111111p-7,
                                0x1.6c16c16c162d4p-10, 0x1.a01a01a01b456p-13, 0x1.a01a01a6d8f2p-16,
                                0x1.71de3a4fdb31p-19,  0x1.27e4db62336edp-22, 0x1.ae645fdbd8e8p-26,
                                0x1.1f7309667a32dp-29, 0x1.616a37bcf06ebp-33};

/* (2 atanh(s / 2) - s) / s^3 in s^2, from 0 to 0.1178, relative; error 2.1e-20. */
ISO_TERMS double log_terms[] = {
    0x1.5555555555555p-4,  0x1.9999999999998p-7,  0x1.249249249296p-9,
    0x1.c71c71c64b965p-12, 0x1.745d17d3da6a2p-14, 0x1.3b137b0c4ac9ep-16,
    0x1.111d2dd78db55p-18, 0x1.debdbb513b171p-21, 0x1.e6b9c347d47b9p-23};
ISO_TERMS double lows_log_terms[] = {0x1.5575c783b770fp-58, 0x1.eb63452f99ec9p-62};

/* (sin(r) / r - 1) / r^2 in r^2, from 0 to 0.617, relative; error 7.1e-20. */
ISO_TERMS double sin_terms[] = {
    -0x1.5555555555555p-3,  0x1.111111111111p-7,   -0x1.a01a01a019928p-13, 0x1.71de3a545ed33p-19,
    -0x1.ae64540ffb714p-26, 0x1.61217d01e0217p-33, -0x1.ab16b6258373ep-41};
ISO_TERMS double lows_sin_terms[] = {-0x1.54e60e2497333p-57};

/* (cos(r) - 1) / r^2 in r^2, from 0 to 0.617, relative; error 4.0e-19. */
ISO_TERMS double cos_terms[] = {-0x1p-1,
                                0x1.5555555555551p-5,
                                -0x1.6c16c16c15d42p-10,
                                0x1.a01a019ddb363p-16,
                                -0x1.27e4f8dfec6d9p-22,
                                0x1.1eea7bb9498f7p-29,
                                -0x1.8ff7f6b9bc876p-37};
ISO_TERMS double lows_cos_terms[] = {0x1.dd74efe9e3f0dp-63};

/* erf(x) / x in x^2, from 0 to 1, relative; error 1.3e-19. */
ISO_TERMS double erf_terms[] = {
    0x1.20dd750429b6dp+0,  -0x1.812746b0379e6p-2,  0x1.ce2f21a042b2p-4,   -0x1.b82ce3128498cp-6,
    0x1.565bcd0db0069p-8,  -0x1.c02db3d8e62bdp-11, 0x1.f9a321a056d7bp-14, -0x1.f4d1df2aac5dep-17,
    0x1.b9def0e64c56ap-20, -0x1.5f1d30cd5d55fp-23, 0x1.f7a3d367d648bp-27, -0x1.386a02a1259d8p-30,
    0x1.0577b28214f28p-34};
ISO_TERMS double lows_erf_terms[] = {0x1.182f3638dc147p-56, 0x1.e27f6e470bdeep-58,
                                     0x1.820e924a76c89p-59};

/* (a + 4) Phi(-a) e^(a^2 / 2) in t = (a - 4) / (a + 4), from -1 to 0.82, relative; error 1.1e-18.
 */
ISO_TERMS double tail_terms[] = {
    0x1.82b4bb8c94dcep-1,  -0x1.373e3a893c28ap-1,  0x1.8c6dbf2cfc2b4p-2,   -0x1.7dff2bff68361p-3,
    0x1.eec4cc3e4d3p-5,    -0x1.ee2761048f98ap-8,  -0x1.c81719d54f793p-9,  0x1.ab825fc558f68p-10,
    0x1.17a4ae34290f8p-13, -0x1.e4a426b80e918p-13, -0x1.001e5a4f4c3edp-19, 0x1.26d0b72fe72dap-15,
    0x1.80b3030817ba7p-21, -0x1.8d4e92c32e2d9p-18, -0x1.51eb1c2c2c595p-21, 0x1.1258827f5b634p-20,
    0x1.23662c0c361e8p-22, -0x1.4e9dcc686ca12p-23, -0x1.6d6d986547dafp-24, 0x1.e9bc5fbb1869ap-27,
    0x1.509c21d774628p-26, 0x1.636a651671ec3p-30,  -0x1.6de365cd5e532p-29, -0x1.2ff0ffc8fe22ep-31,
    0x1.36b9fb80c1a3fp-34};
ISO_TERMS double lows_tail_terms[] = {-0x1.a85c9baf29b3ep-56, -0x1.d07e67b8004ap-56,
                                      -0x1.6bb2055b7111p-57, 0x1.2598d8a29d71fp-57,
                                      -0x1.60cea0246f926p-66};

/* 2 / pi. The first word lies before the point. */
ISO_TABLE uint64_t two_over_pi[] = {
    0x0000000000000000U, 0xa2f9836e4e441529U, 0xfc2757d1f534ddc0U, 0xdb6295993c439041U,
    0xfe5163abdebbc561U, 0xb7246e3a424dd2e0U, 0x06492eea09d1921cU, 0xfe1deb1cb129a73eU,
    0xe88235f52ebb4484U, 0xe99c7026b45f7e41U, 0x3991d639835339f4U, 0x9c845f8bbdf9283bU,
    0x1ff897ffde05980fU, 0xef2f118b5a0a6d1fU, 0x6d367ecf27cb09b7U, 0x4f463f669e5fea2dU,
    0x7527bac7ebe5f17bU, 0x3d0739f78a5292eaU, 0x6bfb5fb11f8d5d08U, 0x56033046fc7b6babU};
