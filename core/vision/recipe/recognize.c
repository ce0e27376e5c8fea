/* Choosing the task and the head, from what was asked for and from the outputs' shapes. */
#include <stdio.h>
#include <string.h>

#include "core/base/phrase.h"
#include "core/vision/heads/dense.h"
#include "core/vision/heads/yolo.h"
#include "core/vision/recipe/setup.h"

#define MAX_HEADS 32
#define COCO_POSE_FIELDS (4 + 1 + 17 * 3)

typedef struct {
    const sn_head *heads[MAX_HEADS];
    int count;
} head_list;

static const sn_head *chosen_head(const sn_setup *setup)
{
    return sn_head_find(sn_asked_get(&setup->asked, "head").text);
}

static void choose_raw(sn_setup *setup)
{
    sn_asked_forget(&setup->asked, "head");
    if (!sn_asked_is(&setup->asked, "task", "raw"))
        sn_asked_forget(&setup->asked, "task");
    sn_asked_offer(&setup->asked, SN_FROM_DEFAULT, "task", "raw");
}

/* Where the task and the head disagree, the one from the weaker source goes. */
static sn_status reconcile(sn_setup *setup, sn_error *error)
{
    const sn_asked_value task = sn_asked_get(&setup->asked, "task");
    const sn_asked_value head = sn_asked_get(&setup->asked, "head");
    if (!task.text || !head.text || sn_head_does(chosen_head(setup), sn_setup_draft(setup).task))
        return SN_OK;
    if (task.from.source == head.from.source && task.from.source >= SN_SOURCE_RECIPE)
        return sn_fail(error, SN_BAD_ARGUMENT, "--head %s cannot do --task %s", head.text,
                       task.text);
    sn_asked_forget(&setup->asked, task.from.source < head.from.source ? "task" : "head");
    return SN_OK;
}

/* A model with inputs that only its user can fill is not a plain vision model. */
static bool needs_other_inputs(const sn_setup *setup)
{
    const sn_model_info *info = sn_model_describe(setup->model);
    sn_recipe recipe = sn_setup_draft(setup);
    recipe.task = SN_TASK_DETECT;
    for (int i = 0; i < info->input_count; i++)
        if (!info->inputs[i].has_default && !sn_recipe_feeds(&recipe, &info->inputs[i]))
            return true;
    return false;
}

/* Only metadata states the keypoints. Without it they are the columns that are left over. */
static void guess_keypoints(sn_setup *setup)
{
    const sn_recipe recipe = sn_setup_draft(setup);
    const sn_output *table = sn_pick_output(&setup->outputs, &recipe, sn_is_table);
    const sn_head *head = chosen_head(setup);
    const bool has_one_object =
        head ? head->flags & SN_HEAD_ONE_OBJECT : table && table->dims[2] <= 3;
    if (!table || setup->outputs.count != 1 || has_one_object)
        return;
    const bool has_cells_last = sn_find_pyramid(&setup->outputs, table->dims[2]).finest > 0;
    const bool is_coco_pose = has_cells_last && table->dims[1] == COCO_POSE_FIELDS &&
                              recipe.labels.count <= 1 && !sn_asked_has(&setup->asked, "task");
    if (recipe.task != SN_TASK_POSE && !is_coco_pose)
        return;
    const int64_t spare =
        has_cells_last ? table->dims[1] - 4 - sn_max(recipe.labels.count, 1) : table->dims[2] - 6;
    const int values = spare % 3 == 0 ? 3 : 2;
    if (spare % values == 0)
        sn_asked_offer(&setup->asked, SN_FROM_GUESS, "keypoints", "%lldx%d",
                       (long long)(spare / values), values);
}

static head_list heads_matching(const sn_setup *setup, sn_match_level level)
{
    const sn_recipe recipe = sn_setup_draft(setup);
    head_list list = { 0 };
    const sn_head *head;
    for (int i = 0; i < MAX_HEADS && (head = sn_head_by_index(i)); i++)
        if ((recipe.task == SN_TASK_RAW || sn_head_does(head, recipe.task)) &&
            sn_head_is_eligible(head, recipe.task) &&
            head->match(&setup->outputs, &recipe).level >= level)
            list.heads[list.count++] = head;
    return list;
}

static sn_status ask_for_head(const sn_setup *setup, const head_list *list, sn_error *error)
{
    char shapes[400], heads[1200] = "";
    sn_outputs_text(&setup->outputs, shapes, sizeof shapes);
    if (list->count == 0)
        return sn_fail(error, SN_BAD_ARGUMENT,
                       "no head reads %s for --task %s; --task raw gives the tensors as they are",
                       shapes, sn_asked_get(&setup->asked, "task").text);
    for (int i = 0; i < list->count; i++)
        sn_text_append(heads, sizeof heads, "--head %s (%s), ", list->heads[i]->name,
                       list->heads[i]->summary);
    return sn_fail(error, SN_BAD_ARGUMENT,
                   "nothing in the model says how to read %s; give %sor --task raw", shapes, heads);
}

/* The rows of a detector that has no more to say for itself, or NULL. */
static const sn_output *find_detector_rows(const sn_setup *setup)
{
    const sn_recipe recipe = sn_setup_draft(setup);
    const sn_output *rows = sn_pick_output(&setup->outputs, &recipe, sn_is_list);
    if (!rows || sn_output_dim(rows, -2) == 1)
        return NULL;
    const bool has_cells = sn_find_pyramid(&setup->outputs, sn_output_dim(rows, -2)).finest > 0;
    return has_cells || sn_output_dim(rows, -1) == 6 ? rows : NULL;
}

/* A graph that selects its rows may have as many as a grid has cells, by chance. */
static bool selects_six_columns(const sn_setup *setup)
{
    const sn_output *rows = find_detector_rows(setup);
    return rows && rows->rank == 3 && rows->dims[2] == 6 && setup->outputs.count == 1 &&
           sn_selects_rows(setup->model);
}

static void leave_unread(sn_setup *setup, const head_list *possible)
{
    char shapes[400], heads[300] = "";
    sn_outputs_text(&setup->outputs, shapes, sizeof shapes);
    for (int i = 0; i < possible->count; i++)
        sn_text_append(heads, sizeof heads, "%s%s", i > 0 ? "|" : " ", possible->heads[i]->name);
    sn_setup_add_note(
        setup, SN_SETTING_OUTPUTS, false,
        "assumed --task raw, as no layout is evident in %s; to read it, give --head%s", shapes,
        heads);
    choose_raw(setup);
}

static sn_status guess_head(sn_setup *setup, sn_error *error)
{
    const head_list likely = heads_matching(setup, SN_MATCH_LIKELY);
    const head_list possible = heads_matching(setup, SN_MATCH_POSSIBLE);
    const sn_task task = sn_setup_draft(setup).task;
    const sn_head *head = setup->is_later ? sn_guess_later_head(setup) : NULL;
    if (head) {
        sn_asked_offer(&setup->asked, SN_FROM_GUESS, "head", "%s", head->name);
        return SN_OK;
    }
    if (likely.count == 1 && !selects_six_columns(setup))
        head = likely.heads[0];
    else if (likely.count > 1)
        return ask_for_head(setup, &likely, error);
    else if ((task != SN_TASK_RAW && possible.count == 1) ||
             (task == SN_TASK_IMAGE && possible.count > 0))
        head = possible.heads[0];
    else if (task != SN_TASK_RAW || (possible.count > 0 && find_detector_rows(setup)))
        return ask_for_head(setup, &possible, error);

    if (!head) {
        leave_unread(setup, &possible);
        return SN_OK;
    }
    /* Some tasks have but one head, and some metadata allows but one. */
    const bool is_implied =
        task == SN_TASK_CLASSIFY || task == SN_TASK_TEXT || task == SN_TASK_EMBED;
    const sn_origin from = is_implied      ? sn_asked_get(&setup->asked, "task").from
                           : setup->family ? (sn_origin){ SN_SOURCE_MODEL, "YOLOv5 metadata" }
                                           : SN_FROM_GUESS;
    sn_asked_offer(&setup->asked, from, "head", "%s", head->name);
    return SN_OK;
}

static sn_status guess_border(sn_setup *setup, sn_error *error)
{
    const sn_recipe recipe = sn_setup_draft(setup);
    const sn_dense dense = sn_find_dense(&setup->outputs, &recipe);
    const int border = sn_find_border(&setup->outputs, dense);
    if (border > 0)
        sn_asked_offer(&setup->asked, SN_FROM_GUESS, "output-border", "%d", border);
    /* Padding could not be cut from such an image again at the right place. */
    if (border < 0 && recipe.task == SN_TASK_IMAGE &&
        sn_asked_get(&setup->asked, "stride").from.source == SN_SOURCE_GUESS)
        sn_asked_forget(&setup->asked, "stride");
    if (border >= 0 || recipe.tile_width == 0 || sn_asked_has(&setup->asked, "output-border"))
        return SN_OK;
    return sn_fail(
        error, SN_BAD_ARGUMENT,
        "the model makes %dx%d of %dx%d, trimming its sides unevenly, so its tiles would "
        "not join; leave out --tile",
        dense.width, dense.height, setup->outputs.input_width, setup->outputs.input_height);
}

/* Only a run shows how much a map is trimmed. */
static bool may_trim_a_map(const sn_setup *setup)
{
    const sn_head *head = chosen_head(setup);
    bool may_trim = false;
    for (int i = 0; head && (head->flags & SN_HEAD_DENSE) && i < setup->outputs.count; i++)
        may_trim |= setup->outputs.items[i].may_be_trimmed;
    return may_trim && !sn_asked_has(&setup->asked, "output-border");
}

/* Settles the task and the count of classes. Shapes that are not `trusted` can refuse nothing. */
static sn_status adopt_head(sn_setup *setup, bool is_trusted, sn_error *error)
{
    const sn_head *head = chosen_head(setup);
    if (!setup->is_settled)
        sn_offer_head_defaults(setup, head);
    sn_recipe recipe = sn_setup_draft(setup);
    const sn_task suited = head->match(&setup->outputs, &recipe).task;
    sn_asked_offer(&setup->asked, sn_asked_get(&setup->asked, "head").from, "task", "%s",
                   sn_task_name(suited != SN_TASK_RAW ? suited : head->task));
    guess_keypoints(setup);
    recipe = sn_setup_draft(setup);
    const sn_match match = head->match(&setup->outputs, &recipe);
    if (match.level == SN_MATCH_NO && is_trusted)
        return sn_head_refuse(head, &setup->outputs, &recipe, error);
    if (match.task == SN_TASK_OBB && recipe.task != SN_TASK_OBB)
        return sn_fail(error, SN_BAD_ARGUMENT, "the model's boxes are rotated; use --task obb");
    setup->class_count = match.class_count > 0 ? match.class_count : setup->stated_class_count;
    return is_trusted && (head->flags & SN_HEAD_DENSE) ? guess_border(setup, error) : SN_OK;
}

/* A side file describes the trained model, of which this export may be only a part. */
static void doubt_side_file(sn_setup *setup)
{
    const sn_recipe recipe = sn_setup_draft(setup);
    if (sn_asked_get(&setup->asked, "head").from.source != SN_SOURCE_SIDE_FILE ||
        chosen_head(setup)->match(&setup->outputs, &recipe).level != SN_MATCH_NO)
        return;
    sn_asked_forget(&setup->asked, "head");
    if (sn_asked_get(&setup->asked, "task").from.source == SN_SOURCE_SIDE_FILE)
        sn_asked_forget(&setup->asked, "task");
}

static sn_status choose_head(sn_setup *setup, const sn_limits *limits, sn_error *error)
{
    bool is_trusted = sn_declare_outputs(setup);
    const bool has_task = sn_asked_has(&setup->asked, "task");
    if (!has_task && !chosen_head(setup) && (!setup->input || needs_other_inputs(setup))) {
        choose_raw(setup);
        return SN_OK;
    }
    const bool must_count_classes =
        setup->labels_from.source >= SN_SOURCE_RECIPE && !sn_outputs_have_shapes(&setup->outputs);
    if (!is_trusted &&
        (!has_task || !chosen_head(setup) || must_count_classes || may_trim_a_map(setup)))
        is_trusted = sn_try_model(setup, limits);
    if (is_trusted)
        doubt_side_file(setup);
    guess_keypoints(setup);
    const sn_status status = chosen_head(setup) ? SN_OK : guess_head(setup, error);
    return status == SN_OK && chosen_head(setup) ? adopt_head(setup, is_trusted, error) : status;
}

static sn_status check_output_name(const sn_setup *setup, sn_error *error)
{
    const char *name = sn_asked_get(&setup->asked, "read-output").text;
    char shapes[600];
    for (int i = 0; name && i < setup->outputs.count; i++)
        if (strcmp(setup->outputs.items[i].name, name) == 0)
            return SN_OK;
    sn_outputs_text(&setup->outputs, shapes, sizeof shapes);
    return name ? sn_fail(error, SN_BAD_ARGUMENT, "--read-output %s is not among the outputs: %s",
                          name, shapes)
                : SN_OK;
}

sn_status sn_recognize(sn_setup *setup, const sn_setup_options *options, sn_error *error)
{
    const bool is_raw = sn_asked_is(&setup->asked, "task", "raw");
    if (is_raw && sn_asked_get(&setup->asked, "task").from.source >=
                      sn_asked_get(&setup->asked, "head").from.source) {
        /* The head still says how the image is prepared, so that both runs feed the same. */
        sn_declare_outputs(setup);
        if (setup->input && chosen_head(setup))
            setup->family = sn_guess_family(setup, chosen_head(setup));
        choose_raw(setup);
        return SN_OK;
    }
    sn_status status = check_output_name(setup, error);
    if (status == SN_OK)
        status = reconcile(setup, error);
    if (status == SN_OK)
        status = choose_head(setup, &options->limits, error);
    if (status == SN_OK && chosen_head(setup) == &sn_head_ctc && setup->labels->labels.count == 0)
        status = sn_fail(error, SN_BAD_ARGUMENT,
                         "to read text, give the model's alphabet with --labels FILE, one symbol "
                         "on each line; or give --task raw");
    if (status != SN_BAD_ARGUMENT || !options->lenient)
        return status;
    sn_setup_add_note(setup, SN_SETTING_OUTPUTS, true, "%s", error->message);
    setup->is_unread = true;
    choose_raw(setup);
    return SN_OK;
}

bool sn_setup_could_be_matte(const sn_setup *setup)
{
    const sn_head *head = chosen_head(setup);
    const bool is_open = !head || head == &sn_head_image;
    return is_open && sn_head_matte.match(&setup->outputs, &setup->recipe).level != SN_MATCH_NO;
}
