/* A small seeded generator (SplitMix64) that gives the same numbers on every machine. */
#ifndef SN_BASE_RANDOM_H
#define SN_BASE_RANDOM_H

#include <stdint.h>

typedef struct {
    uint64_t state; /* any value is a good seed */
} sn_random;

static inline uint64_t sn_random_bits(sn_random *random)
{
    random->state += 0x9e3779b97f4a7c15U;
    uint64_t bits = random->state;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebU;
    return bits ^ (bits >> 31);
}

/* In [0, 1). */
static inline double sn_random_uniform(sn_random *random)
{
    return (double)(sn_random_bits(random) >> 11) * 0x1p-53;
}

#endif
