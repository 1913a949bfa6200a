/* The families of operators. Each has the folder of its name. */
#pragma once

#define ISO_FAMILIES(X)                                                                            \
    X(attention)                                                                                   \
    X(copy)                                                                                        \
    X(elementwise)                                                                                 \
    X(index)                                                                                       \
    X(matmul)                                                                                      \
    X(norm)                                                                                        \
    X(partial)                                                                                     \
    X(pow)                                                                                         \
    X(random)                                                                                      \
    X(reduce)                                                                                      \
    X(sample)                                                                                      \
    X(scan)                                                                                        \
    X(softmax)
