/* Written by `python -m tools.coefficients.random`. These values decide result bits. */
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

/* ln x! - ln(sqrt(2 pi x) (x / e)^x) = P(x^-2) / x for an integer x > 0, absolute; error 3.0e-16.
 */
ISO_TERMS double stirling_terms_f64[] = {
    0x1.5555555555476p-4,   -0x1.6c16c1630d5c7p-9, 0x1.a019dd01d130ap-11,
    -0x1.3804dc0e5926dp-11, 0x1.b6714d1d7a5ccp-11, -0x1.cf6703324b1a5p-10,
    0x1.09af6fdc49d03p-8,   -0x1.9ccd578e92a2p-8,  0x1.c89d4de5f3bc5p-9};
