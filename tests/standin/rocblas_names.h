/* rocBLAS's name for a letter and a name of routines.h. */
#pragma once

#define ROCBLAS_NAME(letter, name) ROCBLAS_NAME_##letter(name)
#define ROCBLAS_NAME_S(name) rocblas_s##name
#define ROCBLAS_NAME_D(name) rocblas_d##name
#define ROCBLAS_NAME_C(name) rocblas_c##name
#define ROCBLAS_NAME_Z(name) rocblas_z##name
#define ROCBLAS_NAME_Sc(name) rocblas_sc##name
#define ROCBLAS_NAME_Dz(name) rocblas_dz##name
#define ROCBLAS_NAME_Cs(name) rocblas_cs##name
#define ROCBLAS_NAME_Zd(name) rocblas_zd##name
