/* Written by tools/fit_coefficients.py. These values decide result bits. */
#pragma once

/* -2 ln(1 + m) = m (-2 + m P(m)), relative; error 1.8e-07. */
#define LOG_0 (0x1.00006ep+0F)
#define LOG_1 (-0x1.5558eep-1F)
#define LOG_2 (0x1.ff67bep-2F)
#define LOG_3 (-0x1.97b34p-2F)
#define LOG_4 (0x1.613a9p-2F)
#define LOG_5 (-0x1.4b531ap-2F)
#define LOG_6 (0x1.9c2ce2p-3F)

/* sin(pi t) = t P(t^2) for |t| <= 1/2, absolute; error 7.6e-09. */
#define SIN_0 (0x1.921fb4p+1F)
#define SIN_1 (-0x1.4abba2p+2F)
#define SIN_2 (0x1.466504p+1F)
#define SIN_3 (-0x1.31fbeep-1F)
#define SIN_4 (0x1.3911b2p-4F)

/* cos(pi t) = 1 + t^2 P(t^2) for |t| <= 1/2, absolute; error 5.4e-08. */
#define COS_0 (-0x1.3bd3bp+2F)
#define COS_1 (0x1.03bd9ap+2F)
#define COS_2 (-0x1.550206p+0F)
#define COS_3 (0x1.c29256p-3F)

/* log2(1 + r) = r P(r) for |r| <= 0.0162, absolute; error 2.0e-11. */
#define POW_NEAR_0 (0x1.715476384a99p+0)
#define POW_NEAR_1 (-0x1.715475f6fcca2p-1)
#define POW_NEAR_2 (0x1.ec89568dcf4aap-2)
#define POW_NEAR_3 (-0x1.716fa55e53808p-2)

/* ln(1 + r) = r - r^2/2 + r^3 P(r) for |r| <= 0.0198, relative; error 1.0e-12. */
#define POW_FAR_0 (0x1.555554p-2F)
#define POW_FAR_1 (-0x1p-2F)
#define POW_FAR_2 (0x1.99d4fep-3F)
#define POW_FAR_3 (-0x1.556ef4p-3F)

/* 2^f = 1 + f P(f) for |f| <= 1/64, absolute; error 1.1e-10. */
#define POW_EXP_0 (0x1.62e43p-1F)
#define POW_EXP_1 (0x1.ebfce4p-3F)
#define POW_EXP_2 (0x1.c6a014p-5F)

#define LOG2E_HIGH (0x1.715476p+0F)
#define LOG2E_LOW (0x1.4ae0cp-26F)
#define POW_FAR_START 0x3f360000U

/* The columns of enum pow_column. */
ISO_TABLE float pow_table[7][32] = {
    /* POW_NEAR_INVERSE */ {0x1.f8846ap-1F, 0x1.e9234ap-1F, 0x1.db0f84p-1F, 0x1.cd9e3p-1F,
                            0x1.c0ceap-1F,  0x1.b4dd4cp-1F, 0x1.a8bc72p-1F, 0x1.9eb558p-1F,
                            0x1.94c47cp-1F, 0x1.8a615ap-1F, 0x1.819744p-1F, 0x1.789b58p-1F,
                            0x1.6fe4f2p-1F, 0x1.67dbdcp-1F, 0x1.608076p-1F, 0x1.58a282p-1F,
                            0x1.51eaecp-1F, 0x1.4b0176p-1F, 0x1.446c7ep-1F, 0x1.3f1f24p-1F,
                            0x1.386ea4p-1F, 0x1.3266aap-1F, 0x1.2cdbbep-1F, 0x1.2740e8p-1F,
                            0x1.21a49p-1F,  0x1.1cf388p-1F, 0x1.17c218p-1F, 0x1.13d836p-1F,
                            0x1.0ec932p-1F, 0x1.0a763ap-1F, 0x1.061eeep-1F, 0x1.01fecp-1F},
    /* POW_NEAR_LOG */ {-0x1.fbea4p+6F,  -0x1.fbbc84p+6F, -0x1.fb916p+6F,  -0x1.fb66f8p+6F,
                        -0x1.fb3d64p+6F, -0x1.fb158cp+6F, -0x1.faebf4p+6F, -0x1.fac8a8p+6F,
                        -0x1.faa4dp+6F,  -0x1.fa7e68p+6F, -0x1.fa5d1cp+6F, -0x1.fa3a48p+6F,
                        -0x1.fa17b4p+6F, -0x1.f9f714p+6F, -0x1.f9d89p+6F,  -0x1.f9b738p+6F,
                        -0x1.f99a24p+6F, -0x1.f97b9cp+6F, -0x1.f95dfp+6F,  -0x1.f94598p+6F,
                        -0x1.f9264cp+6F, -0x1.f9098p+6F,  -0x1.f8ee88p+6F, -0x1.f8d2cp+6F,
                        -0x1.f8b668p+6F, -0x1.f89e48p+6F, -0x1.f8831cp+6F, -0x1.f86e4cp+6F,
                        -0x1.f852f4p+6F, -0x1.f83b2cp+6F, -0x1.f822e8p+6F, -0x1.f80b78p+6F},
    /* POW_EXP_HIGH */ {0x1p+0F,        0x1.fd9b0ep-1F, 0x1.fb5586p-1F, 0x1.f9301ep-1F,
                        0x1.f72b84p-1F, 0x1.f54874p-1F, 0x1.f387a6p-1F, 0x1.f1e9ep-1F,
                        0x1.f06fep-1F,  0x1.ef1a74p-1F, 0x1.edea64p-1F, 0x1.ece086p-1F,
                        0x1.ebfdaep-1F, 0x1.eb42b6p-1F, 0x1.eab07ep-1F, 0x1.ea47ecp-1F,
                        0x1.ea09e6p-1F, 0x1.e9f75ep-1F, 0x1.ea1148p-1F, 0x1.ea589ap-1F,
                        0x1.eace54p-1F, 0x1.eb737cp-1F, 0x1.ec4918p-1F, 0x1.ed503cp-1F,
                        0x1.ee89fap-1F, 0x1.eff77p-1F,  0x1.f199bep-1F, 0x1.f3720ep-1F,
                        0x1.f5818ep-1F, 0x1.f7c974p-1F, 0x1.fa4afap-1F, 0x1.fd0766p-1F},
    /* POW_EXP_LOW */ {0x0p+0F,          -0x1.947414p-25F, 0x1.8d96d4p-25F,  -0x1.dda2fcp-25F,
                       -0x1.9c0c22p-27F, -0x1.a2fbb2p-25F, 0x1.964904p-25F,  -0x1.2b0dbcp-25F,
                       0x1.125002p-25F,  -0x1.cde8cep-26F, 0x1.370be4p-25F,  0x1.336de2p-30F,
                       -0x1.0a355p-25F,  -0x1.c541b4p-26F, -0x1.00d8acp-27F, -0x1.6cb284p-25F,
                       0x1.26055cp-26F,  0x1.8b2bb8p-26F,  -0x1.05cb44p-25F, -0x1.1c2142p-26F,
                       0x1.67a1cap-28F,  -0x1.348e56p-25F, 0x1.a3b5e4p-28F,  -0x1.0b7ec8p-25F,
                       -0x1.f9c304p-27F, -0x1.e4c886p-26F, -0x1.6961b4p-28F, -0x1.b5151ep-28F,
                       -0x1.a5217cp-28F, -0x1.ab7132p-26F, 0x1.61428ep-28F,  -0x1.2ad5f8p-27F},
    /* POW_FAR_INVERSE */ {0x1.64p+0F, 0x1.5cp+0F, 0x1.54p+0F, 0x1.5p+0F,  0x1.48p+0F, 0x1.4p+0F,
                           0x1.3cp+0F, 0x1.34p+0F, 0x1.3p+0F,  0x1.28p+0F, 0x1.24p+0F, 0x1.2p+0F,
                           0x1.1cp+0F, 0x1.14p+0F, 0x1.1p+0F,  0x1.0cp+0F, 0x1.08p+0F, 0x1.04p+0F,
                           0x1p+0F,    0x1.fp-1F,  0x1.ep-1F,  0x1.d4p-1F, 0x1.c8p-1F, 0x1.b8p-1F,
                           0x1.bp-1F,  0x1.a4p-1F, 0x1.98p-1F, 0x1.9p-1F,  0x1.88p-1F, 0x1.7cp-1F,
                           0x1.74p-1F, 0x1.6cp-1F},
    /* POW_FAR_LOG_HIGH */ {-0x1.e727p-2F, -0x1.c593p-2F, -0x1.a337p-2F, -0x1.91bcp-2F,
                            -0x1.6e22p-2F, -0x1.49a8p-2F, -0x1.3712p-2F, -0x1.113p-2F,
                            -0x1.fbc2p-3F, -0x1.acf6p-3F, -0x1.84c2p-3F, -0x1.5c02p-3F,
                            -0x1.32aep-3F, -0x1.bc84p-4F, -0x1.664p-4F,  -0x1.0eb4p-4F,
                            -0x1.6bbp-5F,  -0x1.6e8p-6F,  0x0p+0F,       0x1.7738p-5F,
                            0x1.7d6p-4F,   0x1.097ep-3F,  0x1.563ep-3F,  0x1.bfc6p-3F,
                            0x1.f5fep-3F,  0x1.249dp-2F,  0x1.4f7p-2F,   0x1.6cb1p-2F,
                            0x1.8a8ap-2F,  0x1.b878p-2F,  0x1.d7e7p-2F,  0x1.f805p-2F},
    /* POW_FAR_LOG_LOW */ {0x1.57862ap-20F,  0x1.4b5a92p-24F,  -0x1.829fd8p-20F, 0x1.5db83ap-20F,
                           -0x1.cd9d0cp-22F, 0x1.ed0cbap-20F,  -0x1.33a934p-20F, -0x1.f6b4c2p-20F,
                           0x1.28dfb2p-20F,  0x1.d24b14p-23F,  -0x1.7a05ep-20F,  0x1.71810ap-21F,
                           -0x1.3c4f16p-20F, -0x1.2056d6p-23F, 0x1.20a6dep-21F,  0x1.d81758p-22F,
                           0x1.645388p-20F,  0x1.a5e8f4p-20F,  0x0p+0F,          0x1.4c9d96p-21F,
                           0x1.25b3eep-22F,  0x1.c67304p-22F,  -0x1.eb002ap-22F, 0x1.e9fffep-21F,
                           -0x1.d5be7p-21F,  -0x1.6a761ap-21F, -0x1.134c4ep-20F, -0x1.2f346ep-23F,
                           -0x1.fd501p-20F,  -0x1.d42728p-21F, -0x1.faa1e6p-21F, -0x1.45cbccp-20F},
};
