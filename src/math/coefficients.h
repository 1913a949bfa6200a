/* Written by tools/fit_coefficients.py. These values decide result bits. */
#pragma once

/* -2 ln(1 + m) = m (-2 + m P(m)), relative; error 1.8e-07. */
#define LOG_0 (0x1.00006ep+0f)
#define LOG_1 (-0x1.5558eep-1f)
#define LOG_2 (0x1.ff67bep-2f)
#define LOG_3 (-0x1.97b34p-2f)
#define LOG_4 (0x1.613a9p-2f)
#define LOG_5 (-0x1.4b531ap-2f)
#define LOG_6 (0x1.9c2ce2p-3f)

/* sin(pi t) = t P(t^2) for |t| <= 1/2, absolute; error 7.6e-09. */
#define SIN_0 (0x1.921fb4p+1f)
#define SIN_1 (-0x1.4abba2p+2f)
#define SIN_2 (0x1.466504p+1f)
#define SIN_3 (-0x1.31fbeep-1f)
#define SIN_4 (0x1.3911b2p-4f)

/* cos(pi t) = 1 + t^2 P(t^2) for |t| <= 1/2, absolute; error 5.4e-08. */
#define COS_0 (-0x1.3bd3bp+2f)
#define COS_1 (0x1.03bd9ap+2f)
#define COS_2 (-0x1.550206p+0f)
#define COS_3 (0x1.c29256p-3f)

/* log2(1 + r) = r P(r) for |r| <= 0.0162, absolute; error 2.0e-11. */
#define POW_NEAR_0 (0x1.715476384a99p+0)
#define POW_NEAR_1 (-0x1.715475f6fcca2p-1)
#define POW_NEAR_2 (0x1.ec89568dcf4aap-2)
#define POW_NEAR_3 (-0x1.716fa55e53808p-2)

/* ln(1 + r) = r - r^2/2 + r^3 P(r) for |r| <= 0.0198, relative; error 1.0e-12. */
#define POW_FAR_0 (0x1.555554p-2f)
#define POW_FAR_1 (-0x1p-2f)
#define POW_FAR_2 (0x1.99d4fep-3f)
#define POW_FAR_3 (-0x1.556ef4p-3f)

/* 2^f = 1 + f P(f) for |f| <= 1/64, absolute; error 1.1e-10. */
#define POW_EXP_0 (0x1.62e43p-1f)
#define POW_EXP_1 (0x1.ebfce4p-3f)
#define POW_EXP_2 (0x1.c6a014p-5f)

#define LOG2E_HIGH (0x1.715476p+0f)
#define LOG2E_LOW (0x1.4ae0cp-26f)
#define POW_FAR_START 0x3f360000U

/* The columns of enum pow_column. */
ISO_TABLE float pow_table[7][32] = {
    /* POW_NEAR_INVERSE */ {0x1.f8846ap-1f, 0x1.e9234ap-1f, 0x1.db0f84p-1f, 0x1.cd9e3p-1f,
                            0x1.c0ceap-1f,  0x1.b4dd4cp-1f, 0x1.a8bc72p-1f, 0x1.9eb558p-1f,
                            0x1.94c47cp-1f, 0x1.8a615ap-1f, 0x1.819744p-1f, 0x1.789b58p-1f,
                            0x1.6fe4f2p-1f, 0x1.67dbdcp-1f, 0x1.608076p-1f, 0x1.58a282p-1f,
                            0x1.51eaecp-1f, 0x1.4b0176p-1f, 0x1.446c7ep-1f, 0x1.3f1f24p-1f,
                            0x1.386ea4p-1f, 0x1.3266aap-1f, 0x1.2cdbbep-1f, 0x1.2740e8p-1f,
                            0x1.21a49p-1f,  0x1.1cf388p-1f, 0x1.17c218p-1f, 0x1.13d836p-1f,
                            0x1.0ec932p-1f, 0x1.0a763ap-1f, 0x1.061eeep-1f, 0x1.01fecp-1f},
    /* POW_NEAR_LOG */ {-0x1.fbea4p+6f,  -0x1.fbbc84p+6f, -0x1.fb916p+6f,  -0x1.fb66f8p+6f,
                        -0x1.fb3d64p+6f, -0x1.fb158cp+6f, -0x1.faebf4p+6f, -0x1.fac8a8p+6f,
                        -0x1.faa4dp+6f,  -0x1.fa7e68p+6f, -0x1.fa5d1cp+6f, -0x1.fa3a48p+6f,
                        -0x1.fa17b4p+6f, -0x1.f9f714p+6f, -0x1.f9d89p+6f,  -0x1.f9b738p+6f,
                        -0x1.f99a24p+6f, -0x1.f97b9cp+6f, -0x1.f95dfp+6f,  -0x1.f94598p+6f,
                        -0x1.f9264cp+6f, -0x1.f9098p+6f,  -0x1.f8ee88p+6f, -0x1.f8d2cp+6f,
                        -0x1.f8b668p+6f, -0x1.f89e48p+6f, -0x1.f8831cp+6f, -0x1.f86e4cp+6f,
                        -0x1.f852f4p+6f, -0x1.f83b2cp+6f, -0x1.f822e8p+6f, -0x1.f80b78p+6f},
    /* POW_EXP_HIGH */ {0x1p+0f,        0x1.fd9b0ep-1f, 0x1.fb5586p-1f, 0x1.f9301ep-1f,
                        0x1.f72b84p-1f, 0x1.f54874p-1f, 0x1.f387a6p-1f, 0x1.f1e9ep-1f,
                        0x1.f06fep-1f,  0x1.ef1a74p-1f, 0x1.edea64p-1f, 0x1.ece086p-1f,
                        0x1.ebfdaep-1f, 0x1.eb42b6p-1f, 0x1.eab07ep-1f, 0x1.ea47ecp-1f,
                        0x1.ea09e6p-1f, 0x1.e9f75ep-1f, 0x1.ea1148p-1f, 0x1.ea589ap-1f,
                        0x1.eace54p-1f, 0x1.eb737cp-1f, 0x1.ec4918p-1f, 0x1.ed503cp-1f,
                        0x1.ee89fap-1f, 0x1.eff77p-1f,  0x1.f199bep-1f, 0x1.f3720ep-1f,
                        0x1.f5818ep-1f, 0x1.f7c974p-1f, 0x1.fa4afap-1f, 0x1.fd0766p-1f},
    /* POW_EXP_LOW */ {0x0p+0f,          -0x1.947414p-25f, 0x1.8d96d4p-25f,  -0x1.dda2fcp-25f,
                       -0x1.9c0c22p-27f, -0x1.a2fbb2p-25f, 0x1.964904p-25f,  -0x1.2b0dbcp-25f,
                       0x1.125002p-25f,  -0x1.cde8cep-26f, 0x1.370be4p-25f,  0x1.336de2p-30f,
                       -0x1.0a355p-25f,  -0x1.c541b4p-26f, -0x1.00d8acp-27f, -0x1.6cb284p-25f,
                       0x1.26055cp-26f,  0x1.8b2bb8p-26f,  -0x1.05cb44p-25f, -0x1.1c2142p-26f,
                       0x1.67a1cap-28f,  -0x1.348e56p-25f, 0x1.a3b5e4p-28f,  -0x1.0b7ec8p-25f,
                       -0x1.f9c304p-27f, -0x1.e4c886p-26f, -0x1.6961b4p-28f, -0x1.b5151ep-28f,
                       -0x1.a5217cp-28f, -0x1.ab7132p-26f, 0x1.61428ep-28f,  -0x1.2ad5f8p-27f},
    /* POW_FAR_INVERSE */ {0x1.64p+0f, 0x1.5cp+0f, 0x1.54p+0f, 0x1.5p+0f,  0x1.48p+0f, 0x1.4p+0f,
                           0x1.3cp+0f, 0x1.34p+0f, 0x1.3p+0f,  0x1.28p+0f, 0x1.24p+0f, 0x1.2p+0f,
                           0x1.1cp+0f, 0x1.14p+0f, 0x1.1p+0f,  0x1.0cp+0f, 0x1.08p+0f, 0x1.04p+0f,
                           0x1p+0f,    0x1.fp-1f,  0x1.ep-1f,  0x1.d4p-1f, 0x1.c8p-1f, 0x1.b8p-1f,
                           0x1.bp-1f,  0x1.a4p-1f, 0x1.98p-1f, 0x1.9p-1f,  0x1.88p-1f, 0x1.7cp-1f,
                           0x1.74p-1f, 0x1.6cp-1f},
    /* POW_FAR_LOG_HIGH */ {-0x1.e727p-2f, -0x1.c593p-2f, -0x1.a337p-2f, -0x1.91bcp-2f,
                            -0x1.6e22p-2f, -0x1.49a8p-2f, -0x1.3712p-2f, -0x1.113p-2f,
                            -0x1.fbc2p-3f, -0x1.acf6p-3f, -0x1.84c2p-3f, -0x1.5c02p-3f,
                            -0x1.32aep-3f, -0x1.bc84p-4f, -0x1.664p-4f,  -0x1.0eb4p-4f,
                            -0x1.6bbp-5f,  -0x1.6e8p-6f,  0x0p+0f,       0x1.7738p-5f,
                            0x1.7d6p-4f,   0x1.097ep-3f,  0x1.563ep-3f,  0x1.bfc6p-3f,
                            0x1.f5fep-3f,  0x1.249dp-2f,  0x1.4f7p-2f,   0x1.6cb1p-2f,
                            0x1.8a8ap-2f,  0x1.b878p-2f,  0x1.d7e7p-2f,  0x1.f805p-2f},
    /* POW_FAR_LOG_LOW */ {0x1.57862ap-20f,  0x1.4b5a92p-24f,  -0x1.829fd8p-20f, 0x1.5db83ap-20f,
                           -0x1.cd9d0cp-22f, 0x1.ed0cbap-20f,  -0x1.33a934p-20f, -0x1.f6b4c2p-20f,
                           0x1.28dfb2p-20f,  0x1.d24b14p-23f,  -0x1.7a05ep-20f,  0x1.71810ap-21f,
                           -0x1.3c4f16p-20f, -0x1.2056d6p-23f, 0x1.20a6dep-21f,  0x1.d81758p-22f,
                           0x1.645388p-20f,  0x1.a5e8f4p-20f,  0x0p+0f,          0x1.4c9d96p-21f,
                           0x1.25b3eep-22f,  0x1.c67304p-22f,  -0x1.eb002ap-22f, 0x1.e9fffep-21f,
                           -0x1.d5be7p-21f,  -0x1.6a761ap-21f, -0x1.134c4ep-20f, -0x1.2f346ep-23f,
                           -0x1.fd501p-20f,  -0x1.d42728p-21f, -0x1.faa1e6p-21f, -0x1.45cbccp-20f},
};
