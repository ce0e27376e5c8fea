#include "core/vision/track/motion.h"

#include <math.h>

enum { X, Y, WIDTH, HEIGHT };

/* Standard deviations, as shares of the box's side along the same axis. */
#define POSITION_NOISE (1.0 / 20)
#define SPEED_NOISE (1.0 / 160)

static double measure(const float box[4], int coordinate)
{
    const double low = box[coordinate % 2], high = box[coordinate % 2 + 2];
    return coordinate < WIDTH ? (low + high) / 2 : high - low;
}

static double variance(const sn_motion *motion, int coordinate, double noise)
{
    const double deviation = noise * fmax(motion->at[WIDTH + coordinate % 2].value, 1);
    return deviation * deviation;
}

sn_motion sn_motion_start(const float box[4])
{
    sn_motion motion;
    for (int i = 0; i < 4; i++)
        motion.at[i] = (sn_coordinate){ .value = measure(box, i) };
    for (int i = 0; i < 4; i++) {
        motion.at[i].value_variance = variance(&motion, i, 2 * POSITION_NOISE);
        motion.at[i].speed_variance = variance(&motion, i, 10 * SPEED_NOISE);
    }
    return motion;
}

void sn_motion_predict(sn_motion *motion, bool is_hidden)
{
    const sn_motion before = *motion;
    for (int i = 0; i < 4; i++) {
        sn_coordinate *c = &motion->at[i];
        if (is_hidden && i >= WIDTH)
            c->speed = 0;
        c->value += c->speed;
        c->value_variance +=
            2 * c->covariance + c->speed_variance + variance(&before, i, POSITION_NOISE);
        c->covariance += c->speed_variance;
        c->speed_variance += variance(&before, i, SPEED_NOISE);
    }
}

void sn_motion_correct(sn_motion *motion, const float box[4])
{
    const sn_motion before = *motion;
    for (int i = 0; i < 4; i++) {
        sn_coordinate *c = &motion->at[i];
        const double total = c->value_variance + variance(&before, i, POSITION_NOISE);
        const double value_gain = c->value_variance / total, speed_gain = c->covariance / total;
        const double surprise = measure(box, i) - c->value;
        c->value += value_gain * surprise;
        c->speed += speed_gain * surprise;
        c->speed_variance -= speed_gain * c->covariance;
        c->covariance *= 1 - value_gain;
        c->value_variance *= 1 - value_gain;
    }
}

double sn_motion_overlap(const sn_motion *motion, const float box[4])
{
    double shared = 1;
    for (int axis = X; axis <= Y; axis++) {
        const double centre = motion->at[axis].value, half = motion->at[WIDTH + axis].value / 2;
        const double side = fmin(centre + half, box[axis + 2]) - fmax(centre - half, box[axis]);
        if (!(side > 0))
            return 0;
        shared *= side;
    }
    const double own = motion->at[WIDTH].value * motion->at[HEIGHT].value;
    return shared / (own + measure(box, WIDTH) * measure(box, HEIGHT) - shared);
}
