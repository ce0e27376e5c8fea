/* Whether this thread's arithmetic takes denormals for zero. They are a hundred times slower on
 * some CPUs, and seldom matter. */
#ifndef SN_SYS_FLOAT_MODE_H
#define SN_SYS_FLOAT_MODE_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

static inline void sn_restore_float_mode(uint64_t mode)
{
#if defined(__x86_64__)
    _mm_setcsr((unsigned)mode);
#elif defined(__aarch64__)
    __asm__ volatile("msr fpcr, %0" : : "r"(mode));
#else
    (void)mode;
#endif
}

/* Returns the old mode. */
static inline uint64_t sn_set_denormal_flushing(bool flushes)
{
    uint64_t mode = 0;
#if defined(__x86_64__)
    const uint64_t flush = 0x8040; /* results, and inputs */
    mode = _mm_getcsr();
#elif defined(__aarch64__)
    const uint64_t flush = 1U << 24;
    __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
#else
    const uint64_t flush = 0;
#endif
    sn_restore_float_mode(flushes ? mode | flush : mode & ~flush);
    return mode;
}

#endif
