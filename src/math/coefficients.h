/* Written by tools/fit_coefficients.py. These values decide result bits. */
#pragma once

/* -2 ln(1 + m) = m (-2 + m P(m)), relative; error 1.8e-07. */
ISO_TABLE float log_terms_f32[] = {0x1.00006ep+0F, -0x1.5558eep-1F, 0x1.ff67bep-2F, -0x1.97b34p-2F,
                                   0x1.613a9p-2F,  -0x1.4b531ap-2F, 0x1.9c2ce2p-3F};

/* -2 ln(1 + m) = m (-2 + m P(m)), relative; error 6.0e-17. */
ISO_TERMS double log_terms_f64[] = {
    0x1.ffffffffffffp-1,  -0x1.55555555551a1p-1, 0x1.0000000001d8fp-1, -0x1.9999999a33dfbp-2,
    0x1.55555553c4004p-2, -0x1.249248df26433p-2, 0x1.0000002190e61p-2, -0x1.c71c9004e4d27p-3,
    0x1.9999b1b028006p-3, -0x1.74597ef9afde8p-3, 0x1.554f030d13e9bp-3, -0x1.3b50d200354dep-3,
    0x1.2534ed60e273ap-3, -0x1.0efb7e980e7aap-3, 0x1.efa3515a845f3p-4, -0x1.ecb7c886db253p-4,
    0x1.15f423e0f2b8dp-3, -0x1.fc8cd86c32773p-4, 0x1.bea7beabe56f3p-5};

/* sin(pi t) = t P(t^2) for |t| <= 1/2, absolute; error 7.6e-09. */
ISO_TABLE float sine_terms_f32[] = {0x1.921fb4p+1F, -0x1.4abba2p+2F, 0x1.466504p+1F,
                                    -0x1.31fbeep-1F, 0x1.3911b2p-4F};

/* sin(pi t) = t P(t^2) for |t| <= 1/2, absolute; error 8.9e-17. */
ISO_TERMS double sine_terms_f64[] = {
    0x1.921fb54442d11p+1, -0x1.4abbce625bbcp+2,  0x1.466bc67748a53p+1,  -0x1.32d2ccdf147a8p-1,
    0x1.507831929bcedp-4, -0x1.e305e9356212fp-8, 0x1.e89359904f499p-12, -0x1.61c1f983d5898p-16};

/* cos(pi t) = 1 + t^2 P(t^2) for |t| <= 1/2, absolute; error 5.4e-08. */
ISO_TABLE float cosine_terms_f32[] = {-0x1.3bd3bp+2F, 0x1.03bd9ap+2F, -0x1.550206p+0F,
                                      0x1.c29256p-3F};

/* cos(pi t) = 1 + t^2 P(t^2) for |t| <= 1/2, absolute; error 4.4e-18. */
ISO_TERMS double cosine_terms_f64[] = {
    -0x1.3bd3cc9be45dcp+2, 0x1.03c1f081b59c2p+2,  -0x1.55d3c7e3c0ebdp+0,  0x1.e1f50681b7953p-3,
    -0x1.a6d1efe66fff8p-6, 0x1.f9d25c57881f9p-10, -0x1.b696a0148f9dap-14, 0x1.168a3503cc0dap-18};

/* sqrt(2) erfinv(x) = x P(v - 5.5) for v = -2 ln(1 - x^2) <= 11.0, relative; error 2.1e-08. */
ISO_TABLE float centre_terms_f32[] = {
    0x1.1ae528p+1F,  0x1.61d3f8p-3F,   -0x1.d2c2ep-10F, -0x1.8107f4p-13F, 0x1.365a8ep-16F,
    -0x1.c1a7ap-22F, -0x1.f89d9ap-25F, 0x1.6a8c28p-28F, 0x1.612ecep-35F,  -0x1.67199ep-36F};

/* sqrt(2) erfinv(x) = x P(v - 5.5) for v = -2 ln(1 - x^2) <= 11.0, relative; error 7.0e-17. */
ISO_TERMS double centre_terms_f64[] = {
    0x1.1ae527bead167p+1,   0x1.61d3f8764df58p-3,   -0x1.d2be69bdc07f2p-10, -0x1.8107ee706ca32p-13,
    0x1.3606cb8218d4ap-16,  -0x1.c22496d5eeae1p-22, -0x1.e798d981c7bbdp-25, 0x1.6eae9ed13c386p-28,
    -0x1.8f64e1f4635b7p-35, -0x1.9297b4f5d2f1ap-36, 0x1.b101dfeead345p-40,  0x1.9f14e477f6293p-46,
    -0x1.3f1bb4b825627p-47, 0x1.c5e14c2a0d6ecp-52,  0x1.8c4f03867e6d8p-56,  -0x1.d81c1937061a9p-59,
    0x1.46d95ff08cfa7p-64,  0x1.d545a6cbe9b2dp-67,  -0x1.0e2301b790ea1p-70, -0x1.540d6ac0acab9p-76,
    0x1.ef310738d79dcp-79,  -0x1.770814272704ep-85};

/* z^2 = v - ln(2 pi v) + P(ln v) / v for v = -2 ln Q(z) >= 13.7, relative in z; error 5.1e-08. */
ISO_TABLE float tail_terms_f32[] = {0x1.a5cee8p-1F, 0x1.235406p-1F, 0x1.2534b4p-4F,
                                    -0x1.22780ap-8F};

/* z^2 = v - ln(2 pi v) + P(ln v) / v for v = -2 ln Q(z) >= 13.7, relative in z; error 4.5e-17. */
ISO_TERMS double tail_terms_f64[] = {
    0x1.dcbff0f034481p-1,  0x1.8b5c666b08d21p-2,   0x1.43a723ae4010ep-2,  -0x1.4bc903cfa961dp-2,
    0x1.4cb2f88fb6a52p-2,  -0x1.f67c5fdc7395ap-3,  0x1.23979940baef2p-3,  -0x1.0bf88af1ec601p-4,
    0x1.8ce097eac76dep-6,  -0x1.dec94cc56dcc2p-8,  0x1.da3d104e0345cp-10, -0x1.841f2e30fdb2ap-12,
    0x1.07ba303922863p-14, -0x1.2a86c0c3d8cd9p-17, 0x1.19dda01ae52edp-20, -0x1.bbc11e0bd1fb7p-24,
    0x1.22731a78dd657p-27, -0x1.3a87f31aa5515p-31, 0x1.177e512217335p-35, -0x1.92c00912382acp-40,
    0x1.ce850b50af105p-45, -0x1.9cc7bad4ecb8ap-50, 0x1.13925d61cd956p-55, -0x1.02a863645cc2ep-61,
    0x1.301463f6e946cp-68, -0x1.50784b15f2152p-76};

/* Q(x) exp(x^2 / 2) (x + 5) = P((x - 5) / (x + 5)) for x >= 0, absolute; error 1.6e-17. */
ISO_TERMS double mills_terms_f64[] = {
    0x1.89d3abe1f95aep-1,   -0x1.54ad03f27ca19p-1, 0x1.fb31653876fd9p-2,   -0x1.410ed5f8758d9p-2,
    0x1.51f6329effdcep-3,   -0x1.1b1c254ca793bp-4, 0x1.54b4d4f5a2359p-6,   -0x1.88590e919f5f4p-9,
    -0x1.a25038ca0b0afp-11, 0x1.1daf19fd84df7p-11, -0x1.f2141ae3b73dap-15, -0x1.a16fc916d1cc4p-15,
    0x1.17dbb786dad9ap-16,  0x1.0b0ce905b6a3dp-18, -0x1.73a1f359309a2p-19, -0x1.662385ec25d93p-22,
    0x1.d17126fce0881p-22,  0x1.4b53832ca0e74p-25, -0x1.218da7b043324p-24, -0x1.dcf8ada5baf45p-28,
    0x1.3eb07c76a1fb4p-27,  0x1.5d7920963a499p-30, -0x1.afcdad6622d3bp-31, -0x1.24bc80a8e5f28p-33};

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
