/* Each BLAS call: X(name, workspace query, views that it writes, patterns, arguments). The other
 * operators are in cli/operators.c.
 *
 * The query is NONE for a call without scratch, and ANY for one whose need has no query.
 * The patterns are as in cli/operators.h, with more characters. R is the real part's dtype, and a
 * digit is that extent. s is the extent of a factor's side, b and t are the rows of a band and of a
 * triangular band, and p is the length of a packed triangle. */
#pragma once

#define V1 c->a.views
#define V2 V1, c->a.views + 1
#define V3 V2, c->a.views + 2
#define AB c->alpha, c->beta

// clang-format off
#define BLAS_CALLS(X)                                                                              \
    X(blas_asum, BLAS, 1, "R n", V2)                                                               \
    X(blas_nrm2, BLAS, 1, "R n", V2)                                                               \
    X(blas_iamax, BLAS, 1, "I n", V2)                                                              \
    X(blas_iamin, BLAS, 1, "I n", V2)                                                              \
    X(blas_dot, BLAS, 1, "1 n n", V3)                                                              \
    X(blas_dotu, BLAS, 1, "1 n n", V3)                                                             \
    X(blas_dotc, BLAS, 1, "1 n n", V3)                                                             \
    X(blas_axpy, BLAS, 1, "n n", V2, c->alpha)                                                     \
    X(blas_scal, BLAS, 1, "n", V1, c->alpha)                                                       \
    X(blas_copy, BLAS, 1, "n n", V2)                                                               \
    X(blas_swap, BLAS, 2, "n n", V2)                                                               \
    X(blas_rot, BLAS, 2, "n n", V2, AB)                                                            \
    X(blas_rotm, BLAS, 2, "n n 5", V3)                                                             \
    X(blas_rotg, BLAS, 4, "1 1 R 1", V3, c->a.views + 3)                                           \
    X(blas_gemv, BLAS, 1, "*m *mn *n", V3, AB, c->a.flags)                                         \
    X(blas_gbmv, BLAS, 1, "*m *bn *n", V3, AB, c->kl, c->k, c->a.flags)                            \
    X(blas_hemv, BLAS, 1, "*n *nn *n", V3, AB, c->a.flags)                                         \
    X(blas_symv, BLAS, 1, "*n *nn *n", V3, AB, c->a.flags)                                         \
    X(blas_hbmv, BLAS, 1, "*n *tn *n", V3, AB, c->k, c->a.flags)                                   \
    X(blas_sbmv, BLAS, 1, "*n *tn *n", V3, AB, c->k, c->a.flags)                                   \
    X(blas_hpmv, BLAS, 1, "*n *p *n", V3, AB, c->a.flags)                                          \
    X(blas_spmv, BLAS, 1, "*n *p *n", V3, AB, c->a.flags)                                          \
    X(blas_trmv, BLAS, 1, "*n *nn *n", V3, c->a.flags)                                             \
    X(blas_trsv, BLAS, 1, "*n *nn *n", V3, c->a.flags)                                             \
    X(blas_tbmv, BLAS, 1, "*n *tn *n", V3, c->k, c->a.flags)                                       \
    X(blas_tbsv, BLAS, 1, "*n *tn *n", V3, c->k, c->a.flags)                                       \
    X(blas_tpmv, BLAS, 1, "*n *p *n", V3, c->a.flags)                                              \
    X(blas_tpsv, BLAS, 1, "*n *p *n", V3, c->a.flags)                                              \
    X(blas_ger, BLAS, 1, "*mn *m *n", V3, c->alpha)                                                \
    X(blas_geru, BLAS, 1, "*mn *m *n", V3, c->alpha)                                               \
    X(blas_gerc, BLAS, 1, "*mn *m *n", V3, c->alpha)                                               \
    X(blas_her, BLAS, 1, "*nn *n", V2, c->alpha, c->a.flags)                                       \
    X(blas_syr, BLAS, 1, "*nn *n", V2, c->alpha, c->a.flags)                                       \
    X(blas_hpr, BLAS, 1, "*p *n", V2, c->alpha, c->a.flags)                                        \
    X(blas_spr, BLAS, 1, "*p *n", V2, c->alpha, c->a.flags)                                        \
    X(blas_her2, BLAS, 1, "*nn *n *n", V3, c->alpha, c->a.flags)                                   \
    X(blas_syr2, BLAS, 1, "*nn *n *n", V3, c->alpha, c->a.flags)                                   \
    X(blas_hpr2, BLAS, 1, "*p *n *n", V3, c->alpha, c->a.flags)                                    \
    X(blas_spr2, BLAS, 1, "*p *n *n", V3, c->alpha, c->a.flags)                                    \
    X(blas_hemm, BLAS, 1, "*mn *ss *mn", V3, AB, c->a.flags)                                       \
    X(blas_symm, BLAS, 1, "*mn *ss *mn", V3, AB, c->a.flags)                                       \
    X(blas_herk, BLAS, 1, "*nn *nk", V2, AB, c->a.flags)                                           \
    X(blas_syrk, BLAS, 1, "*nn *nk", V2, AB, c->a.flags)                                           \
    X(blas_her2k, BLAS, 1, "*nn *nk *nk", V3, AB, c->a.flags)                                      \
    X(blas_syr2k, BLAS, 1, "*nn *nk *nk", V3, AB, c->a.flags)                                      \
    X(blas_trmm, BLAS, 1, "*mn *ss *mn", V3, c->alpha, c->a.flags)                                 \
    X(blas_trsm, BLAS, 1, "*mn *ss *mn", V3, c->alpha, c->a.flags)                                 \
    X(blas_gemm, GEMM, 1, "O*mn *mk *kn", V3, AB, &c->options)                                     \
    X(blas_gemm_pointers, GEMM, 1, "Omn mk kn", &c->addresses, V3, AB, &c->options)                \
    X(blas_gemm_algorithms, NONE, 0, "O*mn *mk *kn", V3, &c->options, &c->best, &(size_t){1})      \
    X(blas_gemm_tune, ANY, 0, "O*mn *mk *kn", V3, &c->options, &c->best)                           \
    X(blas_gemm_time, ANY, 0, "O*mn *mk *kn", V3, &c->options, &(double){0})                       \
    X(blas_gemv_time, ANY, 0, "*m *mn *n", V3, c->a.flags, &(double){0})                           \
    X(blas_rotmg, BLAS, 5, "1 1 1 1 5", V3, c->a.views + 3, c->a.views + 4)
// clang-format on
