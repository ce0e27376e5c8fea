/* OpenBLAS in place of the matrix kernel. It is opened on first need, so that sennet starts fast
 * and runs without it. */
#ifndef SN_CPU_BLAS_H
#define SN_CPU_BLAS_H

#include "core/cpu/schedule.h"

/* Switches `cpu` over, and names the kernels that OpenBLAS chose. */
sn_status sn_blas_open(sn_cpu *cpu, const char **core_name, sn_error *error);
void sn_blas_gemm(const sn_cpu *cpu, const sn_gemm *job);

#endif
