/* The vectors that kernels are written in. The build names the instruction set's header, which
 * gives `floats` (with C's arithmetic operators), the tile's size, and:
 *   multiply_add(a, b, c), square_root(x)
 *   at_least(low, x), at_most(high, x)    NaN in x passes through
 *   load_part, store_part                 of 1 to LANES - 1 floats; other lanes load as zero
 *   sign_bits(x)                          bit i is the sign of lane i
 *   transpose_block(from, row_bytes, to)  BLOCK rows of BLOCK floats, at any alignment
 *   load_bytes, load_halves               up to LANES of 8 or 16 bits, each in a lane of `bits`
 *   store_bytes, store_halves             the low 8 or 16 bits of up to LANES lanes */
#ifndef SN_KERNELS_VECTOR_H
#define SN_KERNELS_VECTOR_H

#include <assert.h>
#include <math.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/engine/kernels/kernels.h"

/* Tiles stay in registers only if their functions are inlined and their loops unrolled. Builds that
 * only test the kernels can go without, and compile much sooner. */
#if defined(SN_NO_INLINE)
#define INLINE static inline __attribute__((unused))
#else
#define INLINE static inline __attribute__((always_inline, unused))
#endif
#if defined(SN_NO_UNROLL)
#define UNROLL
#elif defined(__clang__)
#define UNROLL _Pragma("clang loop unroll(full)")
#else
#define UNROLL _Pragma("GCC unroll 24")
#endif

#include SN_SIMD_HEADER

/* KERNEL(gemm) is sn_gemm_avx2 in the AVX2 build. */
#define KERNEL(name) KERNEL_FOR(name, ISA)
#define KERNEL_FOR(name, isa) JOIN_KERNEL_NAME(name, isa)
#define JOIN_KERNEL_NAME(name, isa) sn_##name##_##isa
#define ISA_NAME QUOTE_EXPANDED(ISA)
#define QUOTE_EXPANDED(isa) QUOTE(isa)
#define QUOTE(isa) #isa

/* A GEMM kernel may ask for narrower panels than its widest tile. */
#ifndef PANEL_VECTORS
#define PANEL_VECTORS TILE_VECTORS
#endif
enum { PANEL_COLS = PANEL_VECTORS * LANES };
typedef int32_t ints __attribute__((vector_size(sizeof(floats))));

INLINE floats splat(float x)
{
    return x - (floats){ 0 };
}

INLINE bits splat_bits(uint32_t x)
{
    return x + (bits){ 0 };
}

INLINE bits load_bits(const void *from)
{
    bits x;
    memcpy(&x, from, sizeof x);
    return x;
}

/* Not memcpy, which gcc does in integers, and then converts through the stack. */
typedef floats unaligned_floats __attribute__((aligned(1), may_alias));

INLINE floats load(const float *from)
{
    return *(const unaligned_floats *)from;
}

INLINE void store(float *to, floats x)
{
    *(unaligned_floats *)to = x;
}

/* A whole vector if `count` is LANES or more. */
INLINE floats load_up_to(const float *from, int64_t count)
{
    return count >= LANES ? load(from) : load_part(from, count);
}

INLINE void store_up_to(float *to, floats x, int64_t count)
{
    if (count >= LANES)
        store(to, x);
    else
        store_part(to, x, count);
}

/* sum + a * b of floats, for a tile's inner loop. gcc spills a tile if it may choose among x86's
 * three forms of this instruction, or if the sums are cast to floats and back. */
INLINE bits add_product(bits sum, bits a, bits b)
{
#ifdef HAS_X86_REGISTERS
    __asm__ volatile("vfmadd231ps %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
    return sum;
#else
    return (bits)multiply_add((floats)a, (floats)b, (floats)sum);
#endif
}

/* The same, for sums that are floats throughout. */
INLINE floats add_float_product(floats sum, floats a, floats b)
{
#ifdef HAS_X86_REGISTERS
    __asm__ volatile("vfmadd231ps %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
    return sum;
#else
    return multiply_add(a, b, sum);
#endif
}

/* a + b, to the same bits. AMD's adders and multipliers work side by side, so a kernel that is
 * mostly additions gives some of them to the multipliers. */
INLINE floats add_on_multiplier(floats a, floats b)
{
#ifdef HAS_X86_REGISTERS
    __asm__("vfmadd231ps %2, %1, %0" : "+v"(a) : "v"(b), "v"(splat(1)));
    return a;
#else
    return a + b;
#endif
}

/* Hides a variable's value from the compiler, which then computes what follows from it on the spot.
 * Otherwise it would do so ahead of the loop, and keep dozens of results on the stack. */
#define FORGET(x) __asm__ volatile("" : "+r"(x))

/* Has a vector worked out by this point. Otherwise gcc puts off a long sum until its result is
 * needed, and spills every term meanwhile. */
#ifdef HAS_X86_REGISTERS
#define HOLD(x) __asm__ volatile("" : "+v"(x))
#else
#define HOLD(x) (void)(x)
#endif

enum { CACHE_LINE = 64 };

INLINE void prefetch(uintptr_t address)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the address need not be in any object. */
    __builtin_prefetch((const void *)address, 0, 2);
}

/* For a line that will be stored to. */
INLINE void prefetch_to_write(uintptr_t address)
{
#ifdef HAS_X86_REGISTERS
    __asm__ volatile("prefetchw (%0)" : : "r"(address));
#else
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the address need not be in any object. */
    __builtin_prefetch((const void *)address, 1, 2);
#endif
}

INLINE floats clamp(floats x, floats low, floats high)
{
    return at_most(high, at_least(low, x));
}

INLINE floats choose(bits condition, floats if_true, floats if_false)
{
    return (floats)((condition & (bits)if_true) | (~condition & (bits)if_false));
}

INLINE bits where_nan(floats x)
{
    return (bits)(x != x); /* NOLINT(misc-redundant-expression): which is the test for NaN */
}

INLINE floats larger_or_nan(floats largest, floats x)
{
    return choose((bits)(x <= INFINITY), at_least(x, largest), x);
}

/* NaN becomes `low`. */
INLINE floats clamp_or_low(floats x, floats low, floats high)
{
#ifdef HAS_X86_REGISTERS
    return at_most(high, at_least(x, low)); /* which gives its second operand for NaN */
#else
    return at_most(high, choose((bits)(x > low), x, low));
#endif
}

typedef float four_floats __attribute__((vector_size(16)));

INLINE float sum_lanes(floats x)
{
#ifdef __AVX512F__
    return _mm512_reduce_add_ps(x);
#else
    four_floats quarters[LANES / 4];
    memcpy(quarters, &x, sizeof x);
    UNROLL
    for (int i = 1; i < LANES / 4; i++)
        quarters[0] += quarters[i];
    return (quarters[0][0] + quarters[0][2]) + (quarters[0][1] + quarters[0][3]);
#endif
}

INLINE four_floats larger_of(four_floats a, four_floats b)
{
    typedef int32_t four_ints __attribute__((vector_size(16)));
    const four_ints is_first = a > b;
    return (four_floats)((is_first & (four_ints)a) | (~is_first & (four_ints)b));
}

INLINE float max_lanes(floats x)
{
#ifdef __AVX512F__
    return _mm512_reduce_max_ps(x);
#else
    four_floats quarters[LANES / 4];
    memcpy(quarters, &x, sizeof x);
    four_floats largest = quarters[0];
    UNROLL
    for (int i = 1; i < LANES / 4; i++)
        largest = larger_of(largest, quarters[i]);
    largest = larger_of(largest, (four_floats){ largest[2], largest[3], largest[0], largest[1] });
    return largest[0] > largest[1] ? largest[0] : largest[1];
#endif
}

/* Bit i is set if the comparison holds in lane i. */
INLINE unsigned lanes_where(bits condition)
{
    return sign_bits((floats)condition);
}

/* The first `count` lanes of x, and `filler` in the others. */
INLINE floats keep_first(floats x, int64_t count, float filler)
{
    static const float lane_numbers[16] = { 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15 };
    return choose((bits)(load(lane_numbers) < splat((float)count)), x, splat(filler));
}

#endif
