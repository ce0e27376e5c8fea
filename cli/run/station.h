/* What one worker thread owns, and what it does with its pictures. */
#ifndef CLI_RUN_STATION_H
#define CLI_RUN_STATION_H

#include "cli/run/plan.h"

/* A model that is ready for pictures. */
typedef struct {
    sn_worker *worker;
    sn_predictor *predictor;
} stage;

typedef struct {
    job *job;
    sn_image *image;
    sn_image_info info;
} picture_slot;

typedef struct {
    run_plan *plan;
    stage first, second;
    sn_font *font;
    /* One of each for every picture of a batch. */
    picture_slot *slots;
    sn_pixels *pixels;
    sn_result **results;
} station;

/* Prints what is wrong. Close the station whatever the outcome. */
exit_status station_open(station *s, run_plan *plan);
void station_close(station *s);

/* Gives each job a result or an error. */
void station_work(station *s, job *const *jobs, int count);
/* Safe from any thread. */
void station_cancel(const station *s);

#endif
