/* Perspective maps, and resampling an image through one. As in OpenCV, a map takes the index of a
 * pixel to the index of a pixel. */
#ifndef SN_VISION_WARP_H
#define SN_VISION_WARP_H

#include "sennet_image.h"

typedef struct {
    double m[3][3];
} sn_homography;

/* Scales, then moves. */
sn_homography sn_homography_scale(double scale_x, double scale_y, double left, double top);
/* Takes the unit square's corners, clockwise from the top left one, to these. */
sn_homography sn_homography_to_quad(const sn_point corners[4]);
/* The rotation, scale and shift that take `from` closest to `to`, by least squares. */
sn_homography sn_homography_fit_similarity(const sn_point *from, const sn_point *to, int count);
sn_homography sn_homography_then(sn_homography first, sn_homography second);
/* Of a map that flattens the plane, it is not finite. */
sn_homography sn_homography_invert(sn_homography map);
sn_point sn_homography_apply(const sn_homography *map, double x, double y);

typedef enum {
    SN_WARP_LINEAR, /* with black around the source */
    SN_WARP_CUBIC,  /* with the source's edge repeated around it */
} sn_warp_filter;

/* Fills `target`, which has the source's format. `map` goes from the target to the source. */
void sn_pixels_warp(const sn_pixels *source, const sn_homography *map, sn_warp_filter filter,
                    const sn_pixels *target);

#endif
