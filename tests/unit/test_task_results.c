#include <string.h>

#include "sennet_task.h"
#include "tests/unit/harness.h"

#define WIDTH 7
#define HEIGHT 5
#define MAX_RUNS (WIDTH * HEIGHT + 1)

static bool is_on(const sn_mask *mask, int x, int y)
{
    x -= mask->x;
    y -= mask->y;
    return x >= 0 && x < mask->width && y >= 0 && y < mask->height && mask->on[y * mask->width + x];
}

/* Walks every pixel of the picture, as COCO's definition does. */
static int plain_runs(const sn_mask *mask, uint32_t runs[MAX_RUNS])
{
    int last = 0;
    for (int x = 0; x < WIDTH; x++)
        for (int y = 0; y < HEIGHT; y++) {
            last += is_on(mask, x, y) != last % 2;
            runs[last]++;
        }
    return last + 1;
}

static sn_mask *random_mask(sn_test *t, sn_result *result)
{
    const int x = (int)sn_test_between(t, 0, 2), y = (int)sn_test_between(t, 0, 1);
    sn_mask *mask = sn_result_add_mask(result, x, y, (int)sn_test_between(t, 0, WIDTH - x),
                                       (int)sn_test_between(t, 0, HEIGHT - y));
    const float threshold = 1.5F * sn_test_float(t);
    for (int i = 0; i < mask->width * mask->height; i++)
        mask->on[i] = sn_test_float(t) > threshold;
    return mask;
}

static void masks_go_to_runs_and_back(sn_test *t)
{
    sn_error error;
    sn_result *result;
    if (!SN_EXPECT(t, sn_result_create(SN_TASK_SEGMENT, WIDTH, HEIGHT, &result, &error) == SN_OK))
        return;
    for (int round = 0; round < 2000; round++) {
        const sn_mask *mask = random_mask(t, result);
        uint32_t want[MAX_RUNS] = { 0 }, got[MAX_RUNS] = { 0 }, again[MAX_RUNS] = { 0 };
        const int count = plain_runs(mask, want);
        SN_EXPECT(t, sn_mask_to_runs(mask, WIDTH, HEIGHT, NULL, 0) == count);
        SN_EXPECT(t, sn_mask_to_runs(mask, WIDTH, HEIGHT, got, MAX_RUNS) == count);
        SN_EXPECT(t, memcmp(got, want, sizeof want) == 0);

        sn_mask *back;
        if (SN_EXPECT(t, sn_result_add_mask_from_runs(result, want, count, &back, &error) == SN_OK))
            SN_EXPECT(t, plain_runs(back, again) == count && memcmp(again, want, sizeof want) == 0);
    }
    sn_mask *none;
    const uint32_t too_long[] = { 30, 6 };
    SN_EXPECT(t, sn_result_add_mask_from_runs(result, too_long, 2, &none, &error) == SN_BAD_VALUE);
    sn_result_destroy(result);
}

static void detections_can_be_added_after_some_are_dropped(sn_test *t)
{
    sn_error error;
    sn_result *result;
    if (!SN_EXPECT(t, sn_result_create(SN_TASK_DETECT, WIDTH, HEIGHT, &result, &error) == SN_OK))
        return;
    for (int i = 0; i < 100; i++) {
        sn_result_add_detection(result)->index = i;
        if (i % 2 == 1)
            result->detection_count--;
    }
    SN_EXPECT(t, result->detection_count == 50);
    for (int i = 0; i < result->detection_count; i++)
        SN_EXPECT(t, result->detections[i].index == 2 * i);
    sn_result_destroy(result);
}

static void a_name_beats_its_other_case_and_a_number(sn_test *t)
{
    const char *const names[] = { "Cat", "cat", NULL, "0" };
    const sn_labels labels = { SN_COUNT_OF(names), names };
    SN_EXPECT(t, sn_labels_find(&labels, "cat") == 1);
    SN_EXPECT(t, sn_labels_find(&labels, "CAT") == 0);
    SN_EXPECT(t, sn_labels_find(&labels, "0") == 3);
    SN_EXPECT(t, sn_labels_find(&labels, "2") == 2);
    SN_EXPECT(t, sn_labels_find(&labels, "dog") == -1);
}

int main(void)
{
    static const sn_test_case cases[] = {
        SN_TEST_CASE(masks_go_to_runs_and_back),
        SN_TEST_CASE(detections_can_be_added_after_some_are_dropped),
        SN_TEST_CASE(a_name_beats_its_other_case_and_a_number),
    };
    return sn_test_main(cases, SN_COUNT_OF(cases));
}
