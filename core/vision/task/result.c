#include "core/vision/task/result.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/arena.h"
#include "core/base/memory.h"
#include "core/base/numbers.h"

typedef struct {
    sn_result result; /* first, so that either pointer stands for the other */
    sn_arena arena;
    /* The owner may edit the public arrays, so what must grow or be freed is tracked here. */
    sn_detection *detections;
    int detection_capacity;
    sn_tensor **tensors;
    int tensor_count;
} owned_result;

const char *sn_task_name(sn_task task)
{
    static const char *const names[] = { "raw", "classify", "detect", "segment", "pose",
                                         "obb", "image",    "text",   "embed" };
    return (unsigned)task < (unsigned)SN_COUNT_OF(names) ? names[task] : NULL;
}

bool sn_task_finds_objects(sn_task task)
{
    return task == SN_TASK_DETECT || task == SN_TASK_SEGMENT || task == SN_TASK_POSE ||
           task == SN_TASK_OBB;
}

sn_status sn_result_create(sn_task task, int width, int height, sn_result **out, sn_error *error)
{
    owned_result *owned = calloc(1, sizeof *owned);
    *out = NULL;
    if (!owned)
        return sn_fail_no_memory(error);
    owned->result = (sn_result){ .task = task, .width = width, .height = height };
    *out = &owned->result;
    return SN_OK;
}

void sn_result_destroy(sn_result *result)
{
    owned_result *owned = (owned_result *)result;
    if (!owned)
        return;
    for (int i = 0; i < owned->tensor_count; i++)
        sn_tensor_destroy(owned->tensors[i]);
    sn_arena_clear(&owned->arena);
    free(owned);
}

static sn_arena *arena_of(sn_result *result)
{
    return &((owned_result *)result)->arena;
}

void *sn_result_allocate(sn_result *result, int64_t count, size_t element_size)
{
    return sn_arena_array(arena_of(result), count, element_size);
}

const char *sn_result_copy_text(sn_result *result, const char *text)
{
    return sn_arena_text(arena_of(result), text, strlen(text));
}

const char *sn_result_label(sn_result *result, const sn_labels *labels, int index)
{
    const char *name = sn_labels_name(labels, index);
    return name ? sn_result_copy_text(result, name)
                : sn_arena_format(arena_of(result), "%d", index);
}

sn_detection *sn_result_add_detection(sn_result *result)
{
    owned_result *owned = (owned_result *)result;
    const int count = result->detection_count;
    if (result->detections != owned->detections || count >= owned->detection_capacity) {
        if (count > INT32_MAX / 4)
            return NULL;
        const int capacity = 2 * count + 8;
        sn_detection *larger = sn_result_allocate(result, capacity, sizeof *larger);
        if (!larger)
            return NULL;
        if (count > 0)
            memcpy(larger, result->detections, (size_t)count * sizeof *larger);
        result->detections = owned->detections = larger;
        owned->detection_capacity = capacity;
    }
    sn_detection *added = &result->detections[result->detection_count++];
    *added = (sn_detection){ 0 };
    return added;
}

sn_mask *sn_result_add_mask(sn_result *result, int x, int y, int width, int height)
{
    sn_mask *mask = sn_result_allocate(result, 1, sizeof *mask);
    uint8_t *on = sn_result_allocate(result, (int64_t)width * height, 1);
    if (!mask || !on)
        return NULL;
    *mask = (sn_mask){ x, y, width, height, .on = on };
    return mask;
}

const sn_pixels *sn_result_add_image(sn_result *result, int width, int height,
                                     sn_pixel_format format)
{
    sn_pixels *image = sn_result_allocate(result, 1, sizeof *image);
    void *data = sn_result_allocate(result, (int64_t)width * height, sn_pixel_size(format));
    if (!image || !data)
        return NULL;
    *image = (sn_pixels){ .data = data, .width = width, .height = height, .format = format };
    result->picture = image;
    return image;
}

sn_status sn_result_add_output(sn_result *result, const char *name, const sn_tensor *tensor,
                               sn_error *error)
{
    owned_result *owned = (owned_result *)result;
    const int count = owned->tensor_count;
    const char **names = sn_arena_grow(&owned->arena, result->output_names, count, sizeof *names);
    sn_tensor **tensors = sn_arena_grow(&owned->arena, owned->tensors, count, sizeof *tensors);
    const char *copy = sn_result_copy_text(result, name);
    if (!names || !tensors || !copy)
        return sn_fail_no_memory(error);
    const sn_status status = sn_tensor_clone(NULL, tensor, &tensors[count], error);
    if (status != SN_OK)
        return status;
    names[count] = copy;
    owned->tensors = tensors;
    result->output_names = names;
    result->outputs = (const sn_tensor **)tensors;
    result->output_count = owned->tensor_count = count + 1;
    return SN_OK;
}
