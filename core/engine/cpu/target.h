/* The processor that plans are made for: its kernels and its caches. */
#ifndef SN_CPU_TARGET_H
#define SN_CPU_TARGET_H

#include "core/engine/kernels/kernels.h"

typedef struct {
    const char *isa;   /* as sn_isa_name gives it */
    unsigned features; /* those of core/sys/machine.h that its kernels use */
    sn_kernels kernels;
    int64_t l1_bytes, l2_bytes; /* of data, for one core */
} sn_target;

/* The best that this machine can run, up to the instruction set `cap` if that is not NULL. */
sn_status sn_target_open(sn_target *target, const char *cap, sn_error *error);

/* Whether its bfloat16 GEMM is faster than its float32 one. */
bool sn_gains_from_bf16(const sn_target *target);

/* Each target on the way to the best, for tests: the one at `index` has one more tier than the one
 * before. False past the last. */
bool sn_target_at(int index, sn_target *target);

#endif
