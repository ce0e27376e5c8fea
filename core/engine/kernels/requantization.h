#ifndef SN_KERNELS_REQUANTIZATION_H
#define SN_KERNELS_REQUANTIZATION_H

/* What a kernel of integers can do with its sums before it stores them. It gives the same bytes as
 * the fused kernel would, for the stages that it has:
 *
 *     x = sum * scale[col] + offset[col]
 *     if the job has a residual:
 *         x = round(clamp(x, grid_low, grid_high)) * grid_scale       if grid_scale is not 0
 *         x = x + (residual - residual_zero) * residual_scale * residual_factor[col]
 *         x = x * factor[col] * out_factor
 *     out = clamp(round(x) + zero, low, high)
 */
typedef struct {
    const float *scale;
    const float *offset, *residual_factor, *factor; /* each may be NULL */
    float grid_low, grid_high, grid_scale;
    float residual_zero, residual_scale;
    float out_factor, zero, low, high;
} sn_requantization;

#endif
