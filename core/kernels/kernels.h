/* The microkernels. Each instruction set builds the same sources into one table. */
#ifndef SN_KERNELS_KERNELS_H
#define SN_KERNELS_KERNELS_H

#include "core/sennet.h"

typedef struct {
    const char *name;
} sn_kernels;

#endif
