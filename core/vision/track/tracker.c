#include "core/vision/track/tracker.h"

#include <math.h>
#include <stdlib.h>

#include "core/base/memory.h"
#include "core/base/numbers.h"
#include "core/vision/track/assignment.h"
#include "core/vision/track/motion.h"

/* A lost track is given up after both of these. */
#define FRAMES_KEPT 30
#define SECONDS_KEPT 1.0
/* Detectors waver between classes such as car and truck, so another class only counts less. */
#define WEIGHT_OF_OTHER_CLASS 0.7
#define TRAIL_LENGTH 32

typedef enum {
    TRACK_NEW = 1, /* seen once, in the last frame; it has no number yet */
    TRACK_SEEN = 2,
    TRACK_LOST = 4,
} track_state;

typedef struct {
    track_state state;
    int number;
    sn_motion motion;
    int64_t last_frame; /* in which it was seen */
    double last_time;
    int class_index; /* by Boyer and Moore's majority vote */
    int64_t lead;
    int tally; /* where it is counted, or -1 */
    int64_t sightings;
    sn_point trail[TRAIL_LENGTH]; /* a ring */
} track;

struct sn_tracker {
    float sure_score;
    int64_t frame;
    double time;
    int last_number;
    track *tracks;
    int count;
    sn_track_tally *tallies;
    int tally_count;
};

/* One round of matching, among the tracks and detections that earlier rounds have left. */
typedef struct {
    unsigned states;
    bool takes_sure;
    double least_likeness;
} round_rule;

static const round_rule rounds[] = {
    { TRACK_SEEN | TRACK_LOST, true, 0.2 },
    { TRACK_SEEN, false, 0.5 },
    { TRACK_NEW, true, 0.3 },
};

sn_status sn_tracker_create(float sure_score, sn_tracker **out, sn_error *error)
{
    *out = calloc(1, sizeof **out);
    if (!*out)
        return sn_fail_no_memory(error);
    (*out)->sure_score = sure_score;
    return SN_OK;
}

void sn_tracker_destroy(sn_tracker *t)
{
    if (!t)
        return;
    free(t->tracks);
    free(t->tallies);
    free(t);
}

void sn_tracker_restart(sn_tracker *t)
{
    t->frame = t->count = t->last_number = 0;
}

int sn_tracker_tallies(const sn_tracker *t, const sn_track_tally **out)
{
    *out = t->tallies;
    return t->tally_count;
}

/* ---- One track ---- */

/* -1 if memory runs out. */
static int find_tally(sn_tracker *t, const sn_detection *found)
{
    for (int i = 0; i < t->tally_count; i++)
        if (t->tallies[i].index == found->index)
            return i;
    sn_track_tally *tallies = realloc(t->tallies, ((size_t)t->tally_count + 1) * sizeof *tallies);
    if (!tallies)
        return -1;
    t->tallies = tallies;
    sn_track_tally *added = &tallies[t->tally_count];
    *added = (sn_track_tally){ .index = found->index };
    int length = 0;
    while (found->label && found->label[length] && length < (int)sizeof added->label - 1)
        length++;
    while (length > 0 && (found->label[length] & 0xC0) == 0x80)
        length--; /* never half a character */
    for (int i = 0; i < length; i++)
        added->label[i] = found->label[i];
    return t->tally_count++;
}

/* False if memory runs out. */
static bool note_sighting(sn_tracker *t, track *own, sn_detection *found)
{
    own->last_frame = t->frame;
    own->last_time = t->time;
    own->trail[own->sightings++ % TRAIL_LENGTH] =
        (sn_point){ (float)own->motion.at[0].value, (float)own->motion.at[1].value };
    if (own->lead == 0)
        own->class_index = found->index;
    own->lead += found->index == own->class_index ? 1 : -1;
    if (own->state == TRACK_NEW)
        return true;

    if (own->number == 0)
        own->number = ++t->last_number;
    found->track = own->number;
    if (own->tally >= 0 && found->index != own->class_index)
        return true;
    const int tally = find_tally(t, found);
    if (tally < 0)
        return false;
    if (own->tally >= 0)
        t->tallies[own->tally].count--;
    t->tallies[tally].count++;
    own->tally = tally;
    return true;
}

/* ---- One frame ---- */

static bool is_sure(const sn_tracker *t, const sn_detection *found)
{
    return found->score >= t->sure_score;
}

static double gain_of(const round_rule *rule, const track *own, const sn_detection *found)
{
    double likeness = sn_motion_overlap(&own->motion, found->box);
    if (found->index != own->class_index)
        likeness *= WEIGHT_OF_OTHER_CLASS;
    const double gain = likeness - rule->least_likeness;
    /* Of two boxes on one object, the surer is likelier to be the object. */
    return rule->takes_sure ? gain * fmin(fmax(found->score, 0.01), 1) : gain;
}

/* `scratch` has room for two numbers for each track, and one for each detection. */
static bool play_round(sn_tracker *t, const round_rule *rule, sn_result *result, int *scratch)
{
    int *rows = scratch, *chosen = rows + t->count, *columns = chosen + t->count;
    int row_count = 0, column_count = 0;
    for (int i = 0; i < t->count; i++)
        if ((t->tracks[i].state & rule->states) && t->tracks[i].last_frame != t->frame)
            rows[row_count++] = i;
    for (int i = 0; i < result->detection_count; i++) {
        const sn_detection *found = &result->detections[i];
        const bool is_low = !is_sure(t, found) && found->score >= SN_LOWEST_TRACKED_SCORE;
        if (found->track == 0 && (rule->takes_sure ? is_sure(t, found) : is_low))
            columns[column_count++] = i;
    }
    double *gains = malloc(((size_t)row_count * (size_t)column_count + 1) * sizeof *gains);
    for (int row = 0; gains && row < row_count; row++)
        for (int column = 0; column < column_count; column++)
            gains[(int64_t)row * column_count + column] =
                gain_of(rule, &t->tracks[rows[row]], &result->detections[columns[column]]);
    bool has_memory = gains && sn_assign(gains, row_count, column_count, chosen);
    free(gains);

    for (int row = 0; row < row_count && has_memory; row++) {
        if (chosen[row] < 0)
            continue;
        track *own = &t->tracks[rows[row]];
        sn_detection *found = &result->detections[columns[chosen[row]]];
        own->state = TRACK_SEEN;
        sn_motion_correct(&own->motion, found->box);
        has_memory = note_sighting(t, own, found);
    }
    return has_memory;
}

static void give_up_unseen(sn_tracker *t)
{
    int kept = 0;
    for (track *own = t->tracks; own < t->tracks + t->count; own++) {
        const int64_t frames_unseen = t->frame - own->last_frame;
        const bool is_long_gone = frames_unseen > FRAMES_KEPT &&
                                  (t->time == 0 || t->time - own->last_time > SECONDS_KEPT);
        if (is_long_gone || (frames_unseen > 0 && own->state == TRACK_NEW))
            continue;
        if (frames_unseen > 0)
            own->state = TRACK_LOST;
        t->tracks[kept++] = *own;
    }
    t->count = kept;
}

/* A track gets its number when it is seen again, or at once in the first frame. */
static bool start_tracks(sn_tracker *t, sn_result *result)
{
    for (int i = 0; i < result->detection_count; i++) {
        sn_detection *found = &result->detections[i];
        if (found->track != 0 || !is_sure(t, found))
            continue;
        track *own = &t->tracks[t->count++];
        *own = (track){ .state = t->frame == 1 ? TRACK_SEEN : TRACK_NEW,
                        .motion = sn_motion_start(found->box),
                        .tally = -1 };
        if (!note_sighting(t, own, found))
            return false;
    }
    return true;
}

void sn_tracker_drop_unsure(const sn_tracker *t, sn_result *result)
{
    const int count = result->detection_count;
    /* What a limit on their number has left out scored less than the last. */
    if (count > 0 && !is_sure(t, &result->detections[count - 1]))
        result->is_truncated = false;
    result->detection_count = 0;
    for (int i = 0; i < count; i++)
        if (result->detections[i].track != 0 || is_sure(t, &result->detections[i]))
            result->detections[result->detection_count++] = result->detections[i];
}

sn_status sn_tracker_update(sn_tracker *t, sn_result *result, double time, sn_error *error)
{
    const size_t most = (size_t)t->count + (size_t)result->detection_count + 1;
    track *tracks = realloc(t->tracks, most * sizeof *tracks);
    if (!tracks)
        return sn_fail_no_memory(error);
    t->tracks = tracks;
    t->frame++;
    t->time = time;
    for (int i = 0; i < result->detection_count; i++)
        result->detections[i].track = 0;
    for (int i = 0; i < t->count; i++)
        sn_motion_predict(&tracks[i].motion, tracks[i].state == TRACK_LOST);

    int *scratch = malloc(2 * most * sizeof *scratch);
    bool has_memory = scratch != NULL;
    for (int i = 0; i < SN_COUNT_OF(rounds) && has_memory; i++)
        has_memory = play_round(t, &rounds[i], result, scratch);
    free(scratch);
    give_up_unseen(t);
    if (!has_memory || !start_tracks(t, result))
        return sn_fail_no_memory(error);
    sn_tracker_drop_unsure(t, result);
    return SN_OK;
}

/* ---- Drawing ---- */

void sn_tracker_draw_trails(const sn_tracker *t, const sn_pixels *canvas)
{
    const float stroke = fmaxf(sqrtf((float)canvas->width * (float)canvas->height) / 300, 2);
    for (int i = 0; i < t->count; i++) {
        const track *own = &t->tracks[i];
        const int64_t length = own->state == TRACK_SEEN ? sn_min(own->sightings, TRAIL_LENGTH) : 0;
        sn_color color = sn_color_for_index(own->number);
        for (int64_t age = length - 1; age > 0; age--) {
            const int64_t older = own->sightings - 1 - age;
            color.alpha = (uint8_t)(255 - 200 * age / TRAIL_LENGTH);
            sn_draw_line(canvas, own->trail[older % TRAIL_LENGTH],
                         own->trail[(older + 1) % TRAIL_LENGTH], stroke, color);
        }
    }
}
