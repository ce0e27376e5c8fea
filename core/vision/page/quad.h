/* The geometry of lines of text. A quad's corners go clockwise from the line's own top left, and a
 * direction is a unit vector. */
#ifndef SN_VISION_QUAD_H
#define SN_VISION_QUAD_H

#include "sennet_task.h"

typedef struct {
    sn_point center, direction;
    float width, height; /* along the direction, and across it */
} sn_oriented_box;

/* How far a point lies along a direction, and how far below that axis. */
static inline sn_point sn_project(sn_point point, sn_point direction)
{
    return (sn_point){ point.x * direction.x + point.y * direction.y,
                       point.y * direction.x - point.x * direction.y };
}

/* The smallest box around the points that runs in that direction. */
sn_oriented_box sn_enclose_along(const sn_point *points, int count, sn_point direction);
/* The smallest in any direction. It sorts the points, and `hull` has room for twice as many. */
sn_oriented_box sn_enclose_points(sn_point *points, int count, sn_point *hull);
void sn_oriented_box_corners(sn_oriented_box box, sn_point quad[4]);

/* The box that a quad nearly is. */
sn_oriented_box sn_quad_measure(const sn_point quad[4]);
/* Starts the quad at the corner from which it runs most nearly in that direction. */
void sn_quad_face(sn_point quad[4], sn_point direction);

/* Clips the line's quad to the result's image, and sets its box. */
void sn_line_settle(sn_detection *line, const sn_result *result);

#endif
