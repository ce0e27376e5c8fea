/* Identities across frames, by the method of "ByteTrack: Multi-Object Tracking by Associating Every
 * Detection Box" (Zhang and others, 2022). Sure detections are matched to the tracks first. Those
 * of low score then hold the tracks that are left over, as when an object is partly hidden. */
#ifndef SN_VISION_TRACK_TRACKER_H
#define SN_VISION_TRACK_TRACKER_H

#include "sennet_task.h"

/* A detector should be asked for everything above this. */
#define SN_LOWEST_TRACKED_SCORE 0.1F

typedef struct sn_tracker sn_tracker;

/* A detection is sure from `sure_score` on. */
sn_status sn_tracker_create(float sure_score, sn_tracker **out, sn_error *error);
void sn_tracker_destroy(sn_tracker *tracker);
/* For another video, whose numbers start from 1 again. The tallies go on. */
void sn_tracker_restart(sn_tracker *tracker);

/* Takes the next frame, and gives its detections their `track`. It drops those that are neither
 * sure nor tracked. As they changed nothing, a new tracker that is given what is left of each frame
 * comes to the same numbers. `time` is in seconds, or 0 throughout. */
sn_status sn_tracker_update(sn_tracker *tracker, sn_result *result, double time, sn_error *error);
/* For an image that is no frame: drops what is not sure. Any thread may call it. */
void sn_tracker_drop_unsure(const sn_tracker *tracker, sn_result *result);

/* Draws the way that each object of the last frame has come, on that frame. */
void sn_tracker_draw_trails(const sn_tracker *tracker, const sn_pixels *canvas);

/* A track counts for the class that most of its detections had. */
typedef struct {
    int index;
    char label[64];
    int64_t count; /* of tracks; it may be 0 */
} sn_track_tally;

/* Returns how many there are. They are valid until the next update. */
int sn_tracker_tallies(const sn_tracker *tracker, const sn_track_tally **out);

#endif
