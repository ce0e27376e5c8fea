/* Choosing a table of kernels for this processor. */
#ifndef SN_CPU_ISA_H
#define SN_CPU_ISA_H

#include "core/kernels/kernels.h"

/* The tables that can run here, from the portable one up. NULL past the last. */
const sn_kernels *sn_kernels_at(int index);
/* The best table that can run here and is no better than `cap`, which may be NULL. */
sn_status sn_choose_kernels(const char *cap, const sn_kernels **out, sn_error *error);

#endif
