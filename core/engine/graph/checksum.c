/* Result files store this value, so it must stay the same from release to release. */
#include <string.h>

#include "core/engine/graph/model.h"

/* Independent sums keep the multiplier busy. */
#define LANES 4

static uint64_t mix(uint64_t sum, uint64_t word)
{
    sum = (sum ^ word) * 0x9e3779b97f4a7c15U;
    return sum ^ (sum >> 29);
}

static uint64_t add_file(uint64_t sum, const sn_mapping *file)
{
    uint64_t lanes[LANES] = { 0 }, words[LANES];
    size_t at = 0;
    for (; file->size - at >= sizeof words; at += sizeof words) {
        memcpy(words, file->bytes + at, sizeof words);
        for (int lane = 0; lane < LANES; lane++)
            lanes[lane] = mix(lanes[lane], words[lane]);
    }
    for (int lane = 0; lane < LANES; lane++)
        sum = mix(sum, lanes[lane]);
    for (; at < file->size; at++)
        sum = mix(sum, file->bytes[at]);
    return mix(sum, file->size);
}

uint64_t sn_model_checksum(const sn_model *model)
{
    uint64_t sum = 0;
    for (int i = 0; i < model->mapping_count; i++) {
        const sn_mapping *file = &model->mappings[i];
        sum = add_file(sum, file);
        sn_mapping_release_pages(file, file->bytes, file->size);
    }
    return sum;
}
