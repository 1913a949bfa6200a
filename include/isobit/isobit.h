/* isobit: tensor operators that give the same bits on every device. */
#ifndef ISOBIT_ISOBIT_H
#define ISOBIT_ISOBIT_H

#include <isobit/attention.h>
#include <isobit/blas.h>
#include <isobit/blas_table.h>
#include <isobit/elementwise.h>
#include <isobit/gemm.h>
#include <isobit/index.h>
#include <isobit/matmul.h>
#include <isobit/norm.h>
#include <isobit/partial.h>
#include <isobit/pow.h>
#include <isobit/random.h>
#include <isobit/reduce.h>
#include <isobit/runtime.h>
#include <isobit/sample.h>
#include <isobit/scan.h>
#include <isobit/softmax.h>

#endif
