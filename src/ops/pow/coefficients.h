/* Written by `python -m tools.coefficients.pow`. These values decide result bits. */

/* log2(1 + r) = r P(r) for |r| <= 0.0162, absolute; error 2.0e-11. */
ISO_TERMS double pow_near_short_terms[] = {0x1.715476384a99p+0, -0x1.715475f6fcca2p-1,
                                           0x1.ec89568dcf4aap-2, -0x1.716fa55e53808p-2};

/* log2(1 + r) = r P(r) for |r| <= 0.0154, absolute; error 3.1e-20. */
ISO_TERMS double pow_near_terms_f64[] = {
    0x1.71547652b82fep+0, -0x1.71547652b82fep-1, 0x1.ec709dc3a4b38p-2, -0x1.71547652be104p-2,
    0x1.2776c407d9296p-2, -0x1.ec709b80ba0efp-3, 0x1.a64462a88cfe7p-3, -0x1.7180769b0b315p-3};

#if defined(REAL_BITS) && REAL_BITS == 32
/* ln(1 + r) = r - r^2/2 + r^3 P(r) for |r| <= 0.0198, relative; error 1.0e-12. */
ISO_TABLE float pow_far_terms[] = {0x1.555554p-2F, -0x1p-2F, 0x1.99d4fep-3F, -0x1.556ef4p-3F};

/* 2^f = 1 + f P(f) for |f| <= 1/64, absolute; error 1.1e-10. */
ISO_TABLE float pow_exp_terms[] = {0x1.62e43p-1F, 0x1.ebfce4p-3F, 0x1.c6a014p-5F};

#define LOG2E_HIGH (0x1.715476p+0F)
#define LOG2E_LOW (0x1.4ae0cp-26F)
#define POW_FAR_START 0x3f360000U
#define POW_GUESS_2 0x5f374000U
#define POW_GUESS_3 0x54a1d580U

/* The columns of enum pow_column. */
ISO_TABLE uint32_t pow_table[7][32] = {
    /* POW_NEAR_INVERSE */ {0x3f7c4235, 0x3f7491a5, 0x3f6d87c2, 0x3f66cf18, 0x3f606750, 0x3f5a6ea6,
                            0x3f545e39, 0x3f4f5aac, 0x3f4a623e, 0x3f4530ad, 0x3f40cba2, 0x3f3c4dac,
                            0x3f37f279, 0x3f33edee, 0x3f30403b, 0x3f2c5141, 0x3f28f576, 0x3f2580bb,
                            0x3f22363f, 0x3f1f8f92, 0x3f1c3752, 0x3f193355, 0x3f166ddf, 0x3f13a074,
                            0x3f10d248, 0x3f0e79c4, 0x3f0be10c, 0x3f09ec1b, 0x3f076499, 0x3f053b1d,
                            0x3f030f77, 0x3f00ff60},
    /* POW_EXP_HIGH */ {0x3f800000, 0x3f7ecd87, 0x3f7daac3, 0x3f7c980f, 0x3f7b95c2, 0x3f7aa43a,
                        0x3f79c3d3, 0x3f78f4f0, 0x3f7837f0, 0x3f778d3a, 0x3f76f532, 0x3f767043,
                        0x3f75fed7, 0x3f75a15b, 0x3f75583f, 0x3f7523f6, 0x3f7504f3, 0x3f74fbaf,
                        0x3f7508a4, 0x3f752c4d, 0x3f75672a, 0x3f75b9be, 0x3f76248c, 0x3f76a81e,
                        0x3f7744fd, 0x3f77fbb8, 0x3f78ccdf, 0x3f79b907, 0x3f7ac0c7, 0x3f7be4ba,
                        0x3f7d257d, 0x3f7e83b3},
    /* POW_FAR_LOG_LOW */ {0x35abc315, 0x33a5ad49, 0xb5c14fec, 0x35aedc1d, 0xb4e6ce86, 0x35f6865d,
                           0xb599d49a, 0xb5fb5a61, 0x35946fd9, 0x3469258a, 0xb5bd02f0, 0x3538c085,
                           0xb59e278b, 0xb4102b6b, 0x3510536f, 0x34ec0bac, 0x35b229c4, 0x35d2f47a,
                           0x00000000, 0x35264ecb, 0x3492d9f7, 0x34e33982, 0xb4f58015, 0x3574ffff,
                           0xb56adf38, 0xb5353b0d, 0xb589a627, 0xb4179a37, 0xb5fea808, 0xb56a1394,
                           0xb57d50f3, 0xb5a2e5e6},
    /* POW_NEAR_LOG */ {0xc2fdf520, 0xc2fdde42, 0xc2fdc8b0, 0xc2fdb37c, 0xc2fd9eb2, 0xc2fd8ac6,
                        0xc2fd75fa, 0xc2fd6454, 0xc2fd5268, 0xc2fd3f34, 0xc2fd2e8e, 0xc2fd1d24,
                        0xc2fd0bda, 0xc2fcfb8a, 0xc2fcec48, 0xc2fcdb9c, 0xc2fccd12, 0xc2fcbdce,
                        0xc2fcaef8, 0xc2fca2cc, 0xc2fc9326, 0xc2fc84c0, 0xc2fc7744, 0xc2fc6960,
                        0xc2fc5b34, 0xc2fc4f24, 0xc2fc418e, 0xc2fc3726, 0xc2fc297a, 0xc2fc1d96,
                        0xc2fc1174, 0xc2fc05bc},
    /* POW_EXP_LOW */ {0x00000000, 0xb34a3a0a, 0x3346cb6a, 0xb36ed17e, 0xb24e0611, 0xb3517dd9,
                       0x334b2482, 0xb31586de, 0x33092801, 0xb2e6f467, 0x331b85f2, 0x3099b6f1,
                       0xb3051aa8, 0xb2e2a0da, 0xb2006c56, 0xb3365942, 0x329302ae, 0x32c595dc,
                       0xb302e5a2, 0xb28e10a1, 0x31b3d0e5, 0xb31a472b, 0x31d1daf2, 0xb305bf64,
                       0xb27ce182, 0xb2f26443, 0xb1b4b0da, 0xb1da8a8f, 0xb1d290be, 0xb2d5b899,
                       0x31b0a147, 0xb2156afc},
    /* POW_FAR_INVERSE */ {0x3fb20000, 0x3fae0000, 0x3faa0000, 0x3fa80000, 0x3fa40000, 0x3fa00000,
                           0x3f9e0000, 0x3f9a0000, 0x3f980000, 0x3f940000, 0x3f920000, 0x3f900000,
                           0x3f8e0000, 0x3f8a0000, 0x3f880000, 0x3f860000, 0x3f840000, 0x3f820000,
                           0x3f800000, 0x3f780000, 0x3f700000, 0x3f6a0000, 0x3f640000, 0x3f5c0000,
                           0x3f580000, 0x3f520000, 0x3f4c0000, 0x3f480000, 0x3f440000, 0x3f3e0000,
                           0x3f3a0000, 0x3f360000},
    /* POW_FAR_LOG_HIGH */ {0xbef39380, 0xbee2c980, 0xbed19b80, 0xbec8de00, 0xbeb71100, 0xbea4d400,
                            0xbe9b8900, 0xbe889800, 0xbe7de100, 0xbe567b00, 0xbe426100, 0xbe2e0100,
                            0xbe195700, 0xbdde4200, 0xbdb32000, 0xbd875a00, 0xbd35d800, 0xbcb74000,
                            0x00000000, 0x3d3b9c00, 0x3dbeb000, 0x3e04bf00, 0x3e2b1f00, 0x3e5fe300,
                            0x3e7aff00, 0x3e924e80, 0x3ea7b800, 0x3eb65880, 0x3ec54500, 0x3edc3c00,
                            0x3eebf380, 0x3efc0280},
};

/* log2(1 + m) = m P(m), relative; error 1.1e-06. */
ISO_TABLE float pow_half_log_terms[] = {0x1.71548ep+0F,  -0x1.71568ep-1F, 0x1.ec28f2p-2F,
                                        -0x1.700052p-2F, 0x1.2ed836p-2F,  -0x1.13bda2p-2F,
                                        0x1.5ee7c4p-3F};

/* 2^f = 1 + f P(f) for |f| <= 1/2, relative; error 2.8e-06. */
ISO_TABLE float pow_half_exp_terms[] = {0x1.62e12cp-1F, 0x1.ec0374p-3F, 0x1.c9fc74p-5F,
                                        0x1.3a03c6p-7F};
#elif defined(REAL_BITS)
/* ln(1 + r) = r - r^2/2 + r^3 P(r) for |r| <= 0.0198, relative; error 1.9e-21. */
ISO_TERMS double pow_far_terms[] = {
    0x1.5555555555553p-2, -0x1.ffffffffffff8p-3, 0x1.99999999ba817p-3, -0x1.555555557c8c4p-3,
    0x1.2492454a9a79cp-3, -0x1.fffff7d71d629p-4, 0x1.c7779e53d1573p-4, -0x1.99f27f66de9f8p-4};

/* 2^f = 1 + f P(f) for |f| <= 1/64, absolute; error 5.6e-20. */
ISO_TERMS double pow_exp_terms[] = {0x1.62e42fefa39efp-1,  0x1.ebfbdff82c58fp-3,
                                    0x1.c6b08d702d844p-5,  0x1.3b2ab6fb9830fp-7,
                                    0x1.5d886f8122b51p-10, 0x1.4309695051547p-13};

#define LOG2E_HIGH (0x1.71547652b82fep+0)
#define LOG2E_LOW (0x1.777d0ffda0d24p-56)
#define POW_FAR_START 0x3fe6c00000000000U
#define POW_GUESS_2 0x5fe6e80000000000U
#define POW_GUESS_3 0x553ee80000000000U

/* The columns of enum pow_column. */
ISO_TABLE uint32_t pow_table[10][32] = {
    /* POW_NEAR_INVERSE */ {0x3fef81a5, 0x3fee90d0, 0x3fedad4d, 0x3fecd94d, 0x3fec0d5f, 0x3feb4db9,
                            0x3fea9874, 0x3fe9ecde, 0x3fe947ce, 0x3fe8ac7d, 0x3fe816ca, 0x3fe789ce,
                            0x3fe704c2, 0x3fe67ff1, 0x3fe605a1, 0x3fe58f2e, 0x3fe51aba, 0x3fe4b156,
                            0x3fe4496a, 0x3fe3e204, 0x3fe381b7, 0x3fe32444, 0x3fe2c9ea, 0x3fe27428,
                            0x3fe21e97, 0x3fe1ceb1, 0x3fe18178, 0x3fe13305, 0x3fe0ecc1, 0x3fe0a360,
                            0x3fe06443, 0x3fe0212b},
    /* POW_EXP_HIGH */ {0x3ff00000, 0x3fefd9b0, 0x3fefb558, 0x3fef9301, 0x3fef72b8, 0x3fef5487,
                        0x3fef387a, 0x3fef1e9d, 0x3fef06fe, 0x3feef1a7, 0x3feedea6, 0x3feece08,
                        0x3feebfda, 0x3feeb42b, 0x3feeab07, 0x3feea47e, 0x3feea09e, 0x3fee9f75,
                        0x3feea114, 0x3feea589, 0x3feeace5, 0x3feeb737, 0x3feec491, 0x3feed503,
                        0x3feee89f, 0x3feeff76, 0x3fef199b, 0x3fef3720, 0x3fef5818, 0x3fef7c97,
                        0x3fefa4af, 0x3fefd076},
    /* POW_FAR_LOG_LOW */ {0x3eb57862, 0x3e74b5a9, 0xbeb829fd, 0x3eb5db83, 0xbe9cd9d0, 0x3ebed0cb,
                           0xbeb33a93, 0xbebf6b4c, 0x3eb28dfb, 0x3e8d24b1, 0xbeb7a05e, 0x3ea71810,
                           0xbeb3c4f1, 0xbe82056d, 0x3ea20a6d, 0x3e9d8175, 0x3eb64538, 0x3eba5e8f,
                           0x00000000, 0x3ea4c9d9, 0x3e925b3e, 0x3e9c6730, 0xbe9eb002, 0x3eae9fff,
                           0xbead5be7, 0xbea6a761, 0xbeb134c4, 0xbe82f346, 0xbebfd501, 0xbead4272,
                           0xbeafaa1e, 0xbeb45cbc},
    /* POW_NEAR_LOG */ {0x3f96f6c0, 0x3fb0efd0, 0x3fbbd5a0, 0x3fc324c0, 0x3fc85078, 0x3fcd4f38,
                        0x3fd114b4, 0x3fd37008, 0x3fd5c354, 0x3fd80184, 0x3fda3874, 0x3fdc5b1c,
                        0x3fde6adc, 0x3fe042dc, 0x3fe14086, 0x3fe23b7c, 0x3fe33786, 0x3fe42058,
                        0x3fe50a80, 0x3fe5f82e, 0x3fe6d9ec, 0x3fe7b92e, 0x3fe89520, 0x3fe969be,
                        0x3fea41c6, 0x3feb0f1e, 0x3febd908, 0x3feca9c2, 0x3fed67e2, 0x3fee31c2,
                        0x3feee22e, 0x3fefa0ac},
    /* POW_EXP_LOW */ {0x00000000, 0x3c8cd252, 0x3c979aa6, 0xbc955652, 0xbc801b15, 0x3c9aecf7,
                       0x3c968efd, 0x3c82f7e1, 0x3c834d75, 0xbc924aed, 0x3c859f48, 0x3c4363ed,
                       0x3c7690ce, 0xbc78dec6, 0x3c9063e1, 0xbc8c33c5, 0xbc93b3ef, 0xbc781f64,
                       0xbc7b32dc, 0xbc9369b6, 0x3c8db72f, 0xbc5da9b8, 0x3c71affc, 0xbc91bbd1,
                       0x3c8c1a77, 0xbc68d6f4, 0x3c736eae, 0x3c676b2c, 0x3c74a385, 0xbc82d521,
                       0xbc8ff712, 0x3c8a64a9},
    /* POW_FAR_INVERSE */ {0x3ff64000, 0x3ff5c000, 0x3ff54000, 0x3ff50000, 0x3ff48000, 0x3ff40000,
                           0x3ff3c000, 0x3ff34000, 0x3ff30000, 0x3ff28000, 0x3ff24000, 0x3ff20000,
                           0x3ff1c000, 0x3ff14000, 0x3ff10000, 0x3ff0c000, 0x3ff08000, 0x3ff04000,
                           0x3ff00000, 0x3fef0000, 0x3fee0000, 0x3fed4000, 0x3fec8000, 0x3feb8000,
                           0x3feb0000, 0x3fea4000, 0x3fe98000, 0x3fe90000, 0x3fe88000, 0x3fe7c000,
                           0x3fe74000, 0x3fe6c000},
    /* POW_FAR_LOG_HIGH */ {0xbfde7270, 0xbfdc5930, 0xbfda3370, 0xbfd91bc0, 0xbfd6e220, 0xbfd49a80,
                            0xbfd37120, 0xbfd11300, 0xbfcfbc20, 0xbfcacf60, 0xbfc84c20, 0xbfc5c020,
                            0xbfc32ae0, 0xbfbbc840, 0xbfb66400, 0xbfb0eb40, 0xbfa6bb00, 0xbf96e800,
                            0x00000000, 0x3fa77380, 0x3fb7d600, 0x3fc097e0, 0x3fc563e0, 0x3fcbfc60,
                            0x3fcf5fe0, 0x3fd249d0, 0x3fd4f700, 0x3fd6cb10, 0x3fd8a8a0, 0x3fdb8780,
                            0x3fdd7e70, 0x3fdf8050},
    /* POW_NEAR_INVERSE, low */ {0x5794de35, 0x6534a37c, 0x7eaeb7c9, 0x0532abce, 0xe0c3769b,
                                 0x8b43a471, 0x0c89b0a2, 0x8c8e386c, 0xe06b15c6, 0x9220fe9e,
                                 0xa583565c, 0xfe1c17ec, 0x96ab4c93, 0x091adef0, 0xcd924e70,
                                 0x92306b81, 0x45ce1473, 0x78bc76a5, 0xaaa3b1b3, 0x3bbb1273,
                                 0x6d797fdd, 0xb637b307, 0xbc592681, 0xe199379d, 0x5e0b23ed,
                                 0x7d192d83, 0xccdb1802, 0x10717448, 0x511097a5, 0x024379cf,
                                 0xea54d322, 0xfbe0b724},
    /* POW_EXP_HIGH, low */ {0x00000000, 0xd3158574, 0x6cf9890f, 0xd0125b51, 0x3c7d517b, 0x3168b9aa,
                             0x6e756238, 0xf51fdee1, 0x0a31b715, 0x373aa9cb, 0x4c123422, 0x6061892d,
                             0xd5362a27, 0x569d4f82, 0xdd485429, 0xb03a5585, 0x667f3bcd, 0xe8ec5f74,
                             0x73eb0187, 0x994cce13, 0x422aa0db, 0xb0cdc5e5, 0x82a3f090, 0xb23e255d,
                             0x995ad3ad, 0xf2fb5e47, 0xdd85529c, 0xdcef9069, 0xdcfba487, 0x337b9b5f,
                             0xa2a490da, 0x5b6e4540},
    /* POW_FAR_LOG_LOW, low */ {0xacb7ceba, 0x2a606047, 0x814275f1, 0xa3dd2d35, 0xcde578d5,
                                0x91d406db, 0x37b36645, 0x2dd72c26, 0x2febb8ae, 0x36c101ee,
                                0x0765fba4, 0xa5e18180, 0x5c343ea4, 0x5dd31d96, 0xd9d30667,
                                0x819530c2, 0x813c6765, 0x4b759d64, 0x00000000, 0x58d55de6,
                                0xed319ced, 0x32495d24, 0x9a6f9bc7, 0xd3301bc1, 0x072dbdc0,
                                0x949d97df, 0xe99e1c6c, 0xe2bf924b, 0x0b366656, 0x7c8080ed,
                                0x5439e15a, 0xcbf99ca2},
};
#endif
