/* What this machine offers. sn_cpu_count is public, and declared in sennet.h. */
#ifndef SN_SYS_MACHINE_H
#define SN_SYS_MACHINE_H

#include "sennet.h"

enum {
    SN_CPU_AVX2 = 1 << 0,   /* with FMA */
    SN_CPU_AVX512 = 1 << 1, /* F, BW, DQ and VL */
    SN_CPU_AVX512_VNNI = 1 << 2,
    SN_CPU_NEON = 1 << 3,
    SN_CPU_NEON_DOT = 1 << 4,
    SN_CPU_AVX_VNNI = 1 << 5,
    SN_CPU_AVX512_VBMI = 1 << 6,
    SN_CPU_AVX512_BF16 = 1 << 7,
    SN_CPU_NEON_I8MM = 1 << 8,
    SN_CPU_NEON_BF16 = 1 << 9,
    SN_CPU_SLOW_BF16 = 1 << 10,    /* its bfloat16 products take longer than float32's */
    SN_CPU_SPARE_ADDERS = 1 << 11, /* its vector additions run beside multiplications, for free */
    SN_CPU_WIDE_UNITS = 1 << 12,   /* it does not split a 512-bit operation in two */
};

/* Of data, for one core. */
typedef struct {
    int64_t l1_bytes, l2_bytes;
} sn_cache_sizes;

/* Usual sizes stand in for those that the system does not give. */
sn_cache_sizes sn_cpu_caches(void);
/* Those that the CPU has and the system lets programs use. */
unsigned sn_cpu_features(void);
/* The CPUs within the affinity mask and the cgroup's quota, whatever the environment asks for. */
int sn_cpus_available(void);
/* The machine's memory, or the cgroup's limit if that is less. */
uint64_t sn_memory_bytes(void);
/* What `ulimit -v` allows. */
uint64_t sn_address_space_bytes(void);
/* The most memory that this process has held. */
uint64_t sn_peak_resident_bytes(void);
/* Another number at each call, on every machine. It is no secret. */
uint64_t sn_machine_random(void);

#endif
