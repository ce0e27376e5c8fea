/* The tree must never change a result, so NMS is judged against loops over every pair. */
#include <math.h>
#include <string.h>

#include "sennet_nms.h"
#include "tests/unit/harness.h"

enum { COUNT = 600 };

typedef struct {
    float boxes[COUNT * 5], scores[COUNT];
    int32_t classes[COUNT];
    sn_nms_input input;
    sn_nms_options options;
} scene;

typedef struct {
    int32_t indices[COUNT], owners[COUNT];
    float scores[COUNT];
    int count;
} outcome;

/* Whole numbers bring ties, duplicates, flat boxes and overlaps right at the threshold. */
static void make_scene(sn_test *t, scene *s, sn_box_form form, int round)
{
    const int values = form == SN_BOXES_ROTATED ? 5 : 4;
    const int64_t field = sn_test_between(t, 5, 150);
    for (ptrdiff_t i = 0; i < COUNT; i++) {
        float *box = s->boxes + i * values;
        for (int axis = 0; axis < 2; axis++) {
            box[axis] = (float)sn_test_between(t, -field, field);
            box[axis + 2] = (float)sn_test_between(t, -5, 40) + (values == 4 ? box[axis] : 0);
        }
        if (values == 5)
            box[4] = 3 * sn_test_float(t);
        s->scores[i] = (float)sn_test_between(t, 1, 200);
        s->classes[i] = (int32_t)sn_test_between(t, -1, 1) * 1000000;
    }
    s->input = (sn_nms_input){ COUNT, form, s->boxes, s->scores, round % 2 ? s->classes : NULL };
    s->options = (sn_nms_options){ .iou_threshold = (float)(round % 10) / 10 };
}

static float overlap_of(const scene *s, ptrdiff_t a, ptrdiff_t b)
{
    if (s->input.classes && s->classes[a] != s->classes[b])
        return 0;
    if (s->input.form == SN_BOXES_ROTATED)
        return sn_rotated_overlap(s->boxes + a * 5, s->boxes + b * 5);
    return sn_box_overlap(s->boxes + a * 4, s->boxes + b * 4, s->options.overlap);
}

static int best_unvisited(const float *scores, const bool *visited)
{
    int best = -1;
    for (int i = 0; i < COUNT; i++)
        if (!visited[i] && (best < 0 || scores[i] > scores[best]))
            best = i;
    return best;
}

static void suppress_plainly(const scene *s, outcome *want)
{
    const bool is_rotated = s->input.form == SN_BOXES_ROTATED;
    const float sigma = s->options.soft_sigma;
    bool visited[COUNT] = { false };
    float scores[COUNT];
    memcpy(scores, s->scores, sizeof scores);
    memset(want->owners, -1, sizeof want->owners);
    want->count = 0;

    for (int step = 0; step < COUNT; step++) {
        const int best = best_unvisited(scores, visited);
        visited[best] = true;
        if (want->owners[best] < 0) {
            want->owners[best] = best;
            want->scores[want->count] = scores[best];
            want->indices[want->count++] = best;
        } else if (!is_rotated) {
            continue;
        }
        for (int i = 0; i < COUNT; i++) {
            const float overlap = visited[i] || want->owners[i] >= 0 ? 0 : overlap_of(s, best, i);
            if (sigma > 0)
                scores[i] *= expf(-0.5F / sigma * overlap * overlap);
            else if (overlap > s->options.iou_threshold)
                want->owners[i] = want->owners[best];
        }
    }
}

static void expect_plain_outcome(sn_test *t, const scene *s, int round)
{
    outcome got;
    outcome want;
    sn_error error;
    sn_nms_result result = { got.indices, got.scores, got.owners, 0 };
    suppress_plainly(s, &want);
    SN_EXPECT(t, sn_nms(&s->input, &s->options, &result, &error) == SN_OK);

    bool same =
        result.count == want.count && memcmp(got.owners, want.owners, sizeof got.owners) == 0;
    for (int i = 0; same && i < want.count; i++)
        same = got.indices[i] == want.indices[i] && got.scores[i] == want.scores[i];
    SN_EXPECT_THAT(t, same, "round %d: kept %d, wanted %d", round, result.count, want.count);
}

static void upright_boxes_match_the_plain_procedure(sn_test *t)
{
    for (int round = 0; round < 30; round++) {
        scene s;
        make_scene(t, &s, SN_BOXES_CORNERS, round);
        s.options.overlap = round % 3 == 0 ? SN_OVERLAP_SMALLER : SN_OVERLAP_IOU;
        expect_plain_outcome(t, &s, round);
    }
}

static void soft_suppression_matches_the_plain_procedure(sn_test *t)
{
    for (int round = 0; round < 6; round++) {
        scene s;
        make_scene(t, &s, SN_BOXES_CORNERS, round);
        s.options.soft_sigma = 0.1F * (float)(round + 1);
        expect_plain_outcome(t, &s, round);
    }
}

static void rotated_boxes_match_the_plain_procedure(sn_test *t)
{
    for (int round = 1; round < 10; round++) {
        scene s;
        make_scene(t, &s, SN_BOXES_ROTATED, round);
        expect_plain_outcome(t, &s, round);
    }
}

static void overlaps_have_their_textbook_values(sn_test *t)
{
    const float square[4] = { 0, 0, 2, 2 };
    const float flipped_strip[4] = { 5, 2, 1, 0 };
    SN_EXPECT(t, sn_box_overlap(square, flipped_strip, SN_OVERLAP_IOU) == 0.2F);
    SN_EXPECT(t, sn_box_overlap(square, flipped_strip, SN_OVERLAP_SMALLER) == 0.5F);

    /* Crossed at their centres, sides of 4 and 2 have a Bhattacharyya coefficient of 0.8. */
    const float lying[5] = { 7, 7, 4, 2, 0 };
    const float standing[5] = { 7, 7, 4, 2, (float)M_PI_2 };
    SN_EXPECT(t, fabs(sn_rotated_overlap(lying, standing) - (1 - sqrt(0.2))) < 1e-6);
}

static void values_that_are_not_numbers_do_no_harm(sn_test *t)
{
    const float boxes[] = { 0, 0, 9, 9, NAN, 0, 9, 9, 0, 0, INFINITY, 9, 0, 0, 9, 9, 0, 0, 9, 9 };
    const float scores[] = { NAN, 4, 3, 2, -INFINITY };
    int32_t indices[5];
    sn_nms_result result = { .indices = indices };
    sn_error error;
    sn_nms_input input = { .count = 5, .boxes = boxes, .scores = scores };
    SN_EXPECT(t, sn_nms(&input, NULL, &result, &error) == SN_OK);
    SN_EXPECT(t, result.count == 3 && indices[0] == 1 && indices[1] == 2 && indices[2] == 3);
    const sn_nms_options options = { .iou_threshold = NAN };
    SN_EXPECT(t, sn_nms(&input, &options, &result, &error) == SN_BAD_ARGUMENT);
}

static void only_the_best_candidates_take_part(sn_test *t)
{
    const float boxes[] = { 0, 0, 1, 1, 5, 5, 6, 6, 5, 5, 6, 6 };
    const float scores[] = { 1, 2, 3 };
    int32_t indices[3];
    sn_nms_result result = { .indices = indices };
    sn_error error;
    sn_nms(&(sn_nms_input){ .count = 3, .boxes = boxes, .scores = scores },
           &(sn_nms_options){ .max_candidates = 2 }, &result, &error);
    SN_EXPECT(t, result.count == 1 && indices[0] == 2);
}

static void the_padded_form_has_tensorflows_peculiarities(sn_test *t)
{
    /* An overlap of exactly a half; then a box with no positive coordinate, which hides another. */
    const float boxes[2][3][4] = { { { 0, 0, 2, 2 }, { 0, 0, 2, 1 }, { 5, 5, 6, 6 } },
                                   { { -9, -9, 0, 0 }, { -9, -9, 1, 1 }, { 5, 5, 6, 6 } } };
    const float scores[2][3] = { { 2, 1, 3 }, { 3, 2, 1 } };
    int32_t indices[2][4];
    int32_t num_valid[2];
    memset(indices, -1, sizeof indices);
    sn_error error;
    const sn_nms_padded_options options = { .max_output_size = 4, .iou_threshold = 0.5F };
    SN_EXPECT(t, sn_nms_padded(&(sn_nms_batch){ 2, 3, (const float *)boxes, (const float *)scores },
                               &options, (int32_t *)indices, num_valid, &error) == SN_OK);

    const int32_t want[2][4] = { { 2, 0, 0, 0 }, { 2, 0, 0, 0 } };
    SN_EXPECT(t, memcmp(indices, want, sizeof want) == 0);
    SN_EXPECT(t, num_valid[0] == 2 && num_valid[1] == 1);
}

int main(void)
{
    static const sn_test_case cases[] = {
        SN_TEST_CASE(upright_boxes_match_the_plain_procedure),
        SN_TEST_CASE(soft_suppression_matches_the_plain_procedure),
        SN_TEST_CASE(rotated_boxes_match_the_plain_procedure),
        SN_TEST_CASE(overlaps_have_their_textbook_values),
        SN_TEST_CASE(values_that_are_not_numbers_do_no_harm),
        SN_TEST_CASE(only_the_best_candidates_take_part),
        SN_TEST_CASE(the_padded_form_has_tensorflows_peculiarities),
    };
    return sn_test_main(cases, SN_COUNT_OF(cases));
}
