/* The later stages of a setup: how their models are recognised, and how they join the first. */
#include <stdlib.h>
#include <string.h>

#include "core/base/phrase.h"
#include "core/vision/chain/chain.h"
#include "core/vision/chain/prompts.h"
#include "core/vision/recipe/setup.h"

#define FACE_EMBEDDER_SIDE 112

static sn_match_level level_of(const sn_setup *setup, const sn_head *head)
{
    const sn_recipe recipe = sn_setup_draft(setup);
    const bool does_task = recipe.task == SN_TASK_RAW || sn_head_does(head, recipe.task);
    return does_task ? head->match(&setup->outputs, &recipe).level : SN_MATCH_NO;
}

const sn_head *sn_guess_later_head(const sn_setup *setup)
{
    const sn_head *head;
    bool has_other = false;
    for (int i = 0; (head = sn_head_by_index(i)); i++) {
        if (level_of(setup, head) != SN_MATCH_LIKELY)
            continue;
        if (head->flags & SN_HEAD_ONE_OBJECT)
            return head;
        has_other |= head != &sn_head_image && head != &sn_head_semantic;
    }
    if (has_other)
        return NULL;
    if (level_of(setup, &sn_head_matte) != SN_MATCH_NO)
        return &sn_head_matte;
    return level_of(setup, &sn_head_classify) != SN_MATCH_NO ? &sn_head_classify : NULL;
}

bool sn_embeds_faces(const sn_setup *setup, const sn_head *head)
{
    return head == &sn_head_embedding && setup->outputs.input_height == FACE_EMBEDDER_SIDE &&
           setup->outputs.input_width <= FACE_EMBEDDER_SIDE;
}

void sn_guess_region(sn_setup *setup, const sn_head *head)
{
    const char *usual = "";
    if (head == &sn_head_ctc)
        usual = "region=rectified";
    else if (sn_embeds_faces(setup, head))
        usual = "region=aligned";
    else if (head == &sn_head_landmarks)
        usual = "region=square margin=0.25";
    else if (head == &sn_head_heat_maps || head == &sn_head_simcc)
        usual = "region=square margin=0.125";
    /* A margin suits only the region that it goes with. */
    if (!sn_asked_has(&setup->asked, "region") || sn_asked_is(&setup->asked, "region", "square"))
        sn_asked_offer_list(&setup->asked, head == &sn_head_ctc ? SN_FROM_DEFAULT : SN_FROM_GUESS,
                            usual);
}

/* ---- Prompts ---- */

void sn_recognize_sam(sn_setup *setup)
{
    if (setup->stages[0].model && sn_model_takes_prompts(setup->stages[0].model))
        sn_asked_offer_list(&setup->asked, (sn_origin){ SN_SOURCE_MODEL, "the decoder's inputs" },
                            "task=segment head=sam");
    if (setup->is_later && sn_model_takes_prompts(setup->model))
        setup->input = NULL;
}

/* Returns where the prompt ends, or NULL if it is malformed. */
static const char *scan_prompt(const char *text, sn_prompt *out)
{
    int count = 0;
    do {
        char *end;
        const char *start = text + (count > 0);
        out->at[count] = strtof(start, &end);
        if (end == start || !isfinite(out->at[count++]))
            return NULL;
        text = end + strspn(end, " ");
    } while (*text == ',' && count < 4);
    out->is_box = count == 4;
    const bool is_whole =
        count == 2 || (count == 4 && out->at[0] < out->at[2] && out->at[1] < out->at[3]);
    return is_whole && (*text == ';' || *text == '\0') ? text : NULL;
}

sn_status sn_settle_prompts(sn_setup *setup, sn_error *error)
{
    const char *text = sn_asked_get(&setup->asked, "prompts").text;
    if (!text)
        return SN_OK;
    if (sn_head_find(setup->recipe.head) != &sn_head_sam)
        return sn_fail(error, SN_BAD_ARGUMENT,
                       "--point and --box are for Segment Anything, as in: sennet encoder.onnx "
                       "photo.jpg --then decoder.onnx --point 200,400");
    sn_prompt *prompts = sn_arena_array(&setup->arena, (int64_t)strlen(text), sizeof *prompts);
    if (!prompts)
        return sn_fail_no_memory(error);
    setup->recipe.prompts = prompts;
    while (*text) {
        const char *end = scan_prompt(text, &prompts[setup->recipe.prompt_count++]);
        if (!end)
            return sn_fail(error, SN_BAD_ARGUMENT,
                           "a point is X,Y and a box is X1,Y1,X2,Y2, from its top left corner; "
                           "\"%.*s\" is neither",
                           (int)strcspn(text, ";"), text);
        text = end + (*end == ';');
    }
    return SN_OK;
}

/* ---- Joining ---- */

static sn_status check_suits(const sn_setup *later, sn_error *error)
{
    static const char *const decoding[] = { "alpha",        "orientation", "bit-depth",
                                            "sample-range", "bands",       "color-profile" };
    for (int i = 0; i < SN_COUNT_OF(decoding) && !later->is_settled; i++)
        if (sn_setting_find(decoding[i]) >= 0 &&
            sn_asked_get(&later->asked, decoding[i]).from.source == SN_SOURCE_FLAG)
            return sn_fail(error, SN_BAD_ARGUMENT,
                           "an image is decoded once, for all the models; give --%s", decoding[i]);
    if (later->recipe.input && sn_field_of_stage(&later->recipe) != SN_FIELD_NONE)
        return SN_OK;
    char shapes[400];
    sn_outputs_text(&later->outputs, shapes, sizeof shapes);
    return sn_fail(error, SN_BAD_ARGUMENT,
                   "a later stage takes an image, and gives classes, text, keypoints, a matte, an "
                   "embedding or objects; say which of them %s is with --then-set head=NAME",
                   shapes);
}

/* Of the detector whose detections the stage with this index runs on. */
static sn_setup *find_detector(sn_setup *first, int index, const char **path)
{
    while (index-- > 0) {
        *path = first->stages[index].path;
        if (sn_field_of_stage(first->stages[index].recipe) == SN_FIELD_DETECTIONS)
            return first->later_setups[index];
    }
    *path = first->path ? first->path : "the first model";
    return first;
}

static bool share_a_class(const sn_recipe *a, const sn_recipe *b)
{
    bool is_shared = a->on_class_count == 0 || b->on_class_count == 0;
    for (int i = 0; i < a->on_class_count; i++)
        for (int k = 0; k < b->on_class_count; k++)
            is_shared |= a->on_classes[i] == b->on_classes[k];
    return is_shared;
}

/* Keypoints may be refined, and classes add up, but a detection has only one of the others. */
static sn_status check_keeps_earlier(const sn_setup *first, int index, sn_error *error)
{
    const sn_recipe *own = &first->later_setups[index]->recipe;
    const sn_later_field field = sn_field_of_stage(own);
    while (index-- > 0 && (field & (SN_FIELD_TEXT | SN_FIELD_EMBEDDING | SN_FIELD_MASK))) {
        const sn_later_stage *earlier = &first->stages[index];
        if (sn_field_of_stage(earlier->recipe) == SN_FIELD_DETECTIONS)
            break;
        if (sn_field_of_stage(earlier->recipe) == field && share_a_class(own, earlier->recipe))
            return sn_fail(error, SN_BAD_ARGUMENT,
                           "its results would replace those of %s; give each its own "
                           "--then-classes",
                           earlier->path);
    }
    return SN_OK;
}

static void pass_on_notes(sn_setup *first, const sn_later_stage *stage, const sn_setup *later)
{
    const sn_model_info *info = sn_model_describe(stage->model);
    for (int i = 0; i < info->warning_count; i++)
        sn_setup_add_note(first, SN_SETTING_IMAGE, true, "%s: %s", stage->path, info->warnings[i]);
    for (int i = 0; i < later->note_count; i++)
        sn_setup_add_note(first, SN_SETTING_IMAGE, later->notes[i].is_warning,
                          "%s, whose flags are given as --then-set NAME=VALUE: %s", stage->path,
                          later->notes[i].text);
}

sn_status sn_setup_join(sn_setup *first, int index, sn_setup *later, sn_error *error)
{
    sn_later_stage *stage = &first->stages[index];
    first->later_setups[index] = later;
    stage->recipe = &later->recipe;
    later->recipe.drops_alpha = sn_setup_decoding(first, NULL).alpha.mode == SN_ALPHA_DROP;
    const char *classes = sn_asked_get(&later->asked, "on-classes").text, *detector_path;
    sn_setup *detector = find_detector(first, index, &detector_path);
    if (classes && sn_find_classes(detector, classes, &later->recipe.on_classes,
                                   &later->recipe.on_class_count, error) != SN_OK)
        return sn_error_prefix(error, "--then-classes, for %s", detector_path);
    const bool is_decoder = index == 0 && sn_head_find(first->recipe.head) == &sn_head_sam;
    if (is_decoder != sn_model_takes_prompts(stage->model))
        return sn_fail(error, SN_BAD_ARGUMENT,
                       "%s: SAM's encoder must come first, and its decoder second", stage->path);
    if ((!is_decoder && check_suits(later, error)) || check_keeps_earlier(first, index, error))
        return sn_error_prefix(error, "%s", stage->path);
    pass_on_notes(first, stage, later);
    first->recipe.stages = first->stages;
    first->recipe.stage_count = index + 1;
    return first->arena.failed ? sn_fail_no_memory(error) : SN_OK;
}

const sn_setup *sn_setup_later(const sn_setup *setup, int index)
{
    return index >= 0 && index < setup->recipe.stage_count ? setup->later_setups[index] : NULL;
}
