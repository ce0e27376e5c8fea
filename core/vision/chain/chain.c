#include "core/vision/chain/chain.h"

#include <stdlib.h>
#include <string.h>

#include "core/vision/chain/crop.h"
#include "core/vision/chain/prompts.h"
#include "core/vision/image/pixels.h"
#include "core/vision/page/page.h"
#include "core/vision/task/predictor.h"

/* Each smaller batch needs a plan of its own, and a worker keeps only a few. */
#define CROPS_AT_ONCE 4
/* PaddleOCR's, for a line of a page. */
#define LEAST_TEXT_SCORE 0.5F

typedef struct {
    const sn_later_stage *stage;
    sn_worker *worker;
    sn_predictor *predictor; /* NULL for the decoder of prompts */
} chain_link;

struct sn_chain {
    const sn_recipe *first;
    chain_link links[SN_MAX_LATER_STAGES];
    int link_count;
    sn_image *crops[CROPS_AT_ONCE];
    sn_image *opaque; /* the image without its alpha, for the stages that take none */
};

/* The detections that a stage may run on. */
typedef struct {
    sn_detection **items;
    int count;
} subject_list;

sn_later_field sn_field_of_stage(const sn_recipe *later)
{
    const sn_head *head = sn_head_find(later->head);
    if (!head)
        return SN_FIELD_NONE;
    if (sn_task_finds_objects(later->task))
        return head->flags & SN_HEAD_ONE_OBJECT ? SN_FIELD_KEYPOINTS : SN_FIELD_DETECTIONS;
    if (later->task == SN_TASK_CLASSIFY)
        return SN_FIELD_CLASSES;
    if (later->task == SN_TASK_TEXT)
        return SN_FIELD_TEXT;
    if (later->task == SN_TASK_EMBED)
        return SN_FIELD_EMBEDDING;
    return head == &sn_head_matte && later->task == SN_TASK_IMAGE ? SN_FIELD_MASK : SN_FIELD_NONE;
}

unsigned sn_later_fields(const sn_recipe *first)
{
    unsigned fields = 0;
    for (int i = 0; i < first->stage_count; i++)
        fields |= sn_field_of_stage(first->stages[i].recipe);
    return fields;
}

unsigned sn_fields_among(const sn_detection *detections, int count)
{
    unsigned fields = 0;
    for (const sn_detection *found = detections; count-- > 0; found++) {
        fields |= found->class_count > 0 ? SN_FIELD_CLASSES : 0;
        fields |= found->text ? SN_FIELD_TEXT : 0;
        fields |= found->embedding_size > 0 ? SN_FIELD_EMBEDDING : 0;
        fields |= found->was_searched ? SN_FIELD_DETECTIONS : 0;
        fields |= sn_fields_among(found->detections, found->detection_count);
    }
    return fields;
}

bool sn_recipe_has_head(const sn_recipe *recipe, const char *head)
{
    return recipe->head && strcmp(recipe->head, head) == 0;
}

sn_status sn_recipe_expect_objects(const sn_recipe *recipe, const char *flag, sn_error *error)
{
    if (sn_task_finds_objects(recipe->task))
        return SN_OK;
    return sn_fail(error, SN_BAD_ARGUMENT, "%s needs a detector, but the task is '%s'", flag,
                   sn_task_name(recipe->task));
}

bool sn_recipe_gives_masks(const sn_recipe *first)
{
    bool gives_masks = first->task == SN_TASK_SEGMENT || (sn_later_fields(first) & SN_FIELD_MASK);
    for (int i = 0; i < first->stage_count; i++)
        gives_masks |= first->stages[i].recipe->task == SN_TASK_SEGMENT;
    return gives_masks;
}

/* ---- Creating ---- */

static sn_status open_link(chain_link *link, const sn_worker_options *workers, sn_error *error)
{
    const sn_later_stage *stage = link->stage;
    if (sn_field_of_stage(stage->recipe) == SN_FIELD_NONE || stage->recipe->stage_count > 0)
        return sn_fail(error, SN_BAD_ARGUMENT, "its recipe does not suit a later stage");
    if (sn_worker_create(stage->model, workers, &link->worker, error) != SN_OK)
        return error->status;
    /* OpenBLAS may round differently for another batch size. */
    const bool runs_alone = sn_worker_describe(link->worker).backend == SN_BACKEND_BLAS;
    const sn_predictor_options wanted = { .batch = runs_alone ? 1 : CROPS_AT_ONCE };
    if (sn_predictor_create(stage->model, link->worker, stage->recipe, &wanted, &link->predictor,
                            error) != SN_OK)
        return error->status;
    link->predictor->takes_regions = true;
    return SN_OK;
}

sn_status sn_chain_create(const sn_recipe *first, const sn_worker_options *workers, sn_chain **out,
                          sn_error *error)
{
    sn_chain *chain = *out = calloc(1, sizeof *chain);
    if (!chain)
        return sn_fail_no_memory(error);
    if (first->stage_count > SN_MAX_LATER_STAGES || !sn_task_finds_objects(first->task))
        return sn_fail(error, SN_BAD_ARGUMENT, "up to %d stages can follow, and only a detector",
                       SN_MAX_LATER_STAGES);
    chain->first = first;
    sn_worker_options later = *workers;
    later.tap_count = 0;
    later.single_run = false;
    sn_status status = sn_image_create(NULL, &chain->opaque, error);
    for (int i = 0; i < CROPS_AT_ONCE && status == SN_OK; i++)
        status = sn_image_create(NULL, &chain->crops[i], error);
    while (status == SN_OK && chain->link_count < first->stage_count) {
        chain_link *link = &chain->links[chain->link_count];
        link->stage = &first->stages[chain->link_count++];
        const bool is_decoder = link == chain->links && sn_head_find(first->head) == &sn_head_sam;
        status = is_decoder ? sn_worker_create(link->stage->model, &later, &link->worker, error)
                            : open_link(link, &later, error);
        if (status != SN_OK)
            sn_error_prefix(error, "%s", link->stage->path);
    }
    return status;
}

void sn_chain_destroy(sn_chain *chain)
{
    if (!chain)
        return;
    for (int i = 0; i < chain->link_count; i++) {
        sn_predictor_destroy(chain->links[i].predictor);
        sn_worker_destroy(chain->links[i].worker);
    }
    for (int i = 0; i < CROPS_AT_ONCE; i++)
        sn_image_destroy(chain->crops[i]);
    sn_image_destroy(chain->opaque);
    free(chain);
}

sn_worker *sn_predictor_later_worker(const sn_predictor *predictor, int index)
{
    const sn_chain *chain = predictor ? predictor->chain : NULL;
    return chain && index < chain->link_count ? chain->links[index].worker : NULL;
}

/* ---- Running ---- */

sn_status sn_chain_answer_prompts(const sn_chain *chain, sn_reading *reading)
{
    const chain_link *decoder = &chain->links[0];
    if (sn_decode_prompts(reading, decoder->stage->model, decoder->worker) != SN_OK)
        return sn_error_prefix(reading->error, "%s", decoder->stage->path);
    return SN_OK;
}

static bool takes_class(const sn_recipe *recipe, int index)
{
    for (int i = 0; i < recipe->on_class_count; i++)
        if (recipe->on_classes[i] == index)
            return true;
    return recipe->on_class_count == 0;
}

static sn_status run_batch(const sn_chain *chain, const chain_link *link, const sn_pixels *image,
                           sn_detection *const *batch, int count, sn_result *result,
                           sn_error *error)
{
    const sn_recipe *recipe = link->stage->recipe;
    sn_crop crops[CROPS_AT_ONCE];
    sn_pixels pixels[CROPS_AT_ONCE] = { 0 };
    sn_result *made[CROPS_AT_ONCE];
    for (int i = 0; i < count; i++) {
        if (sn_crop_region(recipe, batch[i], image, chain->crops[i], &crops[i], error) != SN_OK)
            return error->status;
        pixels[i] = crops[i].pixels;
    }
    sn_status status = sn_predictor_run(link->predictor, pixels, count, made, error);
    /* One at a time, they may stay within the limits of memory and time. */
    const bool tries_again = status != SN_OK && status != SN_CANCELLED && count > 1;
    status = tries_again ? SN_OK : status;
    for (int i = 0; i < count; i++) {
        if (status == SN_OK && tries_again)
            status = sn_predictor_run(link->predictor, &pixels[i], 1, &made[i], error);
        if (status == SN_OK)
            status = sn_attach_result(result, batch[i], recipe, &crops[i], made[i], error);
        sn_result_destroy(made[i]);
    }
    return status;
}

static sn_status run_link(const sn_chain *chain, const chain_link *link, const sn_pixels *image,
                          subject_list subjects, sn_result *result, sn_error *error)
{
    sn_status status = SN_OK;
    for (int next = 0; next < subjects.count && status == SN_OK;) {
        sn_detection *batch[CROPS_AT_ONCE];
        int count = 0;
        for (; next < subjects.count && count < CROPS_AT_ONCE; next++)
            if (takes_class(link->stage->recipe, subjects.items[next]->index))
                batch[count++] = subjects.items[next];
        if (count > 0)
            status = run_batch(chain, link, image, batch, count, result, error);
    }
    return status == SN_OK ? SN_OK : sn_error_prefix(error, "%s", link->stage->path);
}

static void add_subjects(subject_list *list, sn_detection *found, int count, sn_arena *arena)
{
    for (int i = 0; i < count && !arena->failed; i++) {
        list->items = sn_arena_grow(arena, list->items, list->count, sizeof(sn_detection *));
        if (list->items)
            list->items[list->count++] = &found[i];
    }
}

static subject_list find_nested(subject_list parents, sn_arena *arena)
{
    subject_list nested = { 0 };
    for (int i = 0; i < parents.count; i++)
        add_subjects(&nested, parents.items[i]->detections, parents.items[i]->detection_count,
                     arena);
    return nested;
}

/* ---- Pages ---- */

typedef struct {
    const sn_chain *chain;
    const chain_link *link;
    const sn_pixels *image;
    sn_result *result;
} line_reader;

static bool reads_lines_of(const sn_recipe *later, const sn_recipe *detector)
{
    return later->task == SN_TASK_TEXT && later->region == SN_REGION_RECTIFIED &&
           sn_head_find(detector->head) == &sn_head_db;
}

bool sn_recipe_reads_pages(const sn_recipe *first)
{
    for (int i = 0; i < first->stage_count; i++) {
        if (reads_lines_of(first->stages[i].recipe, first))
            return true;
        if (sn_field_of_stage(first->stages[i].recipe) == SN_FIELD_DETECTIONS)
            break;
    }
    return false;
}

/* Lines differ in width, so they could not share a batch. */
static sn_status read_line(void *context, sn_detection *line, sn_error *error)
{
    const line_reader *reader = context;
    return run_batch(reader->chain, reader->link, reader->image, &line, 1, reader->result, error);
}

/* Each parent is a page, whose lines are its detections. */
static sn_status read_pages(line_reader reader, subject_list parents, sn_error *error)
{
    const float conf = reader.link->stage->recipe->conf;
    for (int i = 0; i < parents.count; i++) {
        sn_detection *parent = parents.items[i];
        if (!parent->was_searched)
            continue;
        sn_page page = { reader.result,
                         parent->detections,
                         parent->detection_count,
                         read_line,
                         &reader,
                         conf > 0 ? conf : LEAST_TEXT_SCORE };
        if (sn_page_read(&page, error) != SN_OK)
            return sn_error_prefix(error, "%s", reader.link->stage->path);
        parent->detection_count = page.count;
        parent->text = sn_page_text(reader.result, page.lines, page.count);
        if (!parent->text)
            return sn_fail_no_memory(error);
        parent->text_score = 0;
        for (int k = 0; k < page.count; k++)
            parent->text_score += page.lines[k].text_score / (float)page.count;
    }
    return SN_OK;
}

/* ---- The whole chain ---- */

static void blend_on_white(const sn_pixels *floats)
{
    float *pixel = floats->data;
    for (int64_t i = 0; i < (int64_t)floats->width * floats->height; i++, pixel += 4)
        for (int c = 0; c < 3; c++)
            pixel[c] = pixel[c] * pixel[3] + 1 - pixel[3];
}

/* The first model took alpha, so the decoder has left the image's transparency as it was. */
static sn_status choose_image(const sn_chain *chain, const sn_recipe *recipe,
                              const sn_pixels *image, sn_pixels *out, sn_error *error)
{
    *out = *image;
    if (recipe->drops_alpha || sn_pixel_channels(image->format) < 4 ||
        sn_channels_count(recipe->preprocess.channels) == 4)
        return SN_OK;
    if (sn_image_assign(chain->opaque, image, SN_PIXELS_RGBA_FLOAT, error) != SN_OK)
        return error->status;
    const sn_pixels floats = sn_image_pixels(chain->opaque);
    blend_on_white(&floats);
    sn_image_narrow(chain->opaque, sn_pixel_format_for(3, sn_pixel_is_float(image->format)));
    *out = sn_image_pixels(chain->opaque);
    return SN_OK;
}

sn_status sn_chain_run(sn_chain *chain, const sn_pixels *image, sn_result *result, sn_error *error)
{
    sn_arena arena = { 0 };
    sn_detection whole = { .was_searched = true,
                           .detection_count = result->detection_count,
                           .detections = result->detections };
    subject_list parents = { 0 };
    add_subjects(&parents, &whole, 1, &arena);
    const sn_recipe *detector = chain->first;
    sn_status status = SN_OK;
    for (int i = 0; i < chain->link_count && status == SN_OK && !arena.failed; i++) {
        const chain_link *link = &chain->links[i];
        if (!link->predictor)
            continue;
        sn_pixels source;
        status = choose_image(chain, link->stage->recipe, image, &source, error);
        const subject_list subjects = find_nested(parents, &arena);
        if (status == SN_OK && reads_lines_of(link->stage->recipe, detector))
            status = read_pages((line_reader){ chain, link, &source, result }, parents, error);
        else if (status == SN_OK)
            status = run_link(chain, link, &source, subjects, result, error);
        if (sn_field_of_stage(link->stage->recipe) == SN_FIELD_DETECTIONS) {
            parents = subjects;
            detector = link->stage->recipe;
        }
    }
    result->detection_count = whole.detection_count;
    result->text = whole.text;
    if (arena.failed)
        status = sn_fail_no_memory(error);
    sn_arena_clear(&arena);
    return status;
}
