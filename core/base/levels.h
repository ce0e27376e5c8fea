/* How the optimiser describes quantised tensors to the kernels. A "level" is one uint8 or int8
 * element. */
#ifndef SN_BASE_LEVELS_H
#define SN_BASE_LEVELS_H

#include <stdbool.h>
#include <stdint.h>

/* Arrays with an entry for each column can be read this far past their last one. */
#define SN_INT8_WIDEST_PANEL 32

/* A level stands for (level - zero) * scale. */
typedef struct {
    float scale;
    int32_t zero;
    bool is_signed;
} sn_levels;

/* A number x becomes the level round(clamp(x, low, high)) + zero. */
typedef struct {
    float low, high;
    int32_t zero;
} sn_rounding;

/* out = rounding((a + b) / scale), where each of a and b is dequantised first. */
typedef struct {
    sn_levels a, b;
    float scale;
    sn_rounding rounding;
} sn_int8_sum;

#endif
