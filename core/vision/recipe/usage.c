/* Which settings apply to a model. A flag that does not is wrong usage, as
 * its user expects something of it. A recipe or a preset may serve several models. */
#include <string.h>

#include "core/base/phrase.h"
#include "core/vision/heads/pairs.h"
#include "core/vision/recipe/preprocessing.h"
#include "core/vision/recipe/setup.h"

#define ANY_TASK (~0U)
#define OBJECTS                                                                                    \
    (SN_TASK_BIT(SN_TASK_DETECT) | SN_TASK_BIT(SN_TASK_SEGMENT) | SN_TASK_BIT(SN_TASK_POSE) |      \
     SN_TASK_BIT(SN_TASK_OBB))
#define CLASSES SN_TASK_BIT(SN_TASK_CLASSIFY)
#define IMAGE SN_TASK_BIT(SN_TASK_IMAGE)
#define TEXT SN_TASK_BIT(SN_TASK_TEXT)
#define READ (OBJECTS | CLASSES | IMAGE | TEXT)

static const struct {
    const char *name;
    unsigned tasks;
    unsigned needs, excludes; /* flags of the head: one of the first, and none of the second */
} scopes[] = {
    { "task", .tasks = ANY_TASK },
    { "head", .tasks = ANY_TASK },
    { "read-output", ANY_TASK, .excludes = SN_HEAD_MANY_OUTPUTS },
    { "labels", .tasks = OBJECTS | CLASSES | TEXT },
    { "loose-labels", .tasks = OBJECTS | CLASSES | TEXT },
    { "activation", READ, .excludes = SN_HEAD_FINAL_SCORES },
    { "force-activation", READ, .excludes = SN_HEAD_FINAL_SCORES },
    { "top", .tasks = CLASSES },
    { "conf", OBJECTS | CLASSES | TEXT, .excludes = SN_HEAD_DENSE | SN_HEAD_ONE_OBJECT },
    { "iou", OBJECTS, .excludes = SN_HEAD_DENSE | SN_HEAD_ONE_OBJECT },
    { "max-det", OBJECTS, .excludes = SN_HEAD_DENSE | SN_HEAD_ONE_OBJECT },
    { "classes", OBJECTS | CLASSES, .excludes = SN_HEAD_ONE_OBJECT },
    { "agnostic", OBJECTS, .excludes = SN_HEAD_DENSE | SN_HEAD_ONE_OBJECT },
    { "multi-label", OBJECTS, .excludes = SN_HEAD_DENSE | SN_HEAD_ONE_OBJECT | SN_HEAD_ONE_CLASS },
    { "nms", OBJECTS, .excludes = SN_HEAD_DENSE | SN_HEAD_ONE_OBJECT },
    { "keypoints", OBJECTS, .excludes = SN_HEAD_DENSE | SN_HEAD_MANY_OUTPUTS | SN_HEAD_NO_BATCH },
    { "box-order", OBJECTS, .needs = SN_HEAD_OPEN_BOXES },
    { "box-units", OBJECTS, .excludes = SN_HEAD_DENSE },
    { "background", READ, .needs = SN_HEAD_BACKGROUND },
    { "output-range", .tasks = IMAGE },
    { "original-size", .tasks = IMAGE },
    { "output-border", READ, .needs = SN_HEAD_DENSE },
    { "text-order", .tasks = TEXT },
    { "tile", OBJECTS | IMAGE, .excludes = SN_HEAD_ONE_OBJECT },
    { "tile-overlap", .tasks = OBJECTS | IMAGE },
    { "columns", .tasks = OBJECTS },
};

typedef enum { APPLIES, NOT_TO_TASK, NOT_TO_HEAD, NEEDS_TILES } verdict;

static verdict judge(const sn_recipe *recipe, const char *name)
{
    const sn_head *head = sn_head_find(recipe->head);
    const unsigned flags = head ? head->flags : 0;
    for (int i = 0; i < SN_COUNT_OF(scopes); i++) {
        if (strcmp(scopes[i].name, name) != 0)
            continue;
        if (!(scopes[i].tasks & SN_TASK_BIT(recipe->task)))
            return NOT_TO_TASK;
        if ((scopes[i].needs && !(flags & scopes[i].needs)) || (flags & scopes[i].excludes))
            break;
        if (strcmp(name, "columns") == 0 && head != &sn_head_rows)
            return NOT_TO_HEAD;
        if (head == &sn_head_db && sn_is_word_of(name, "iou agnostic nms keypoints box-units tile"))
            return NOT_TO_HEAD;
        return strcmp(name, "tile-overlap") == 0 && recipe->tile_width == 0 ? NEEDS_TILES : APPLIES;
    }
    /* Saying that centred boxes are centred only spares them the test of their values. */
    const bool confirms_centres = strcmp(name, "box-order") == 0 && (flags & SN_HEAD_CENTRED) &&
                                  recipe->box_order == SN_ORDER_CXCYWH;
    return confirms_centres ? APPLIES : NOT_TO_HEAD;
}

bool sn_applies_to_outputs(const sn_setup *setup, const char *name)
{
    const sn_recipe *recipe = &setup->recipe;
    if (recipe->task == SN_TASK_RAW)
        return strcmp(name, "task") == 0;
    /* Classes and text have no threshold of their own. */
    if (strcmp(name, "conf") == 0 && !sn_task_finds_objects(recipe->task) &&
        !sn_asked_has(&setup->asked, name))
        return false;
    return judge(recipe, name) == APPLIES;
}

/* "auto" and a switch that is off ask for nothing. */
static bool is_asked_by_flag(const sn_setup *setup, const char *name)
{
    return sn_asked_get(&setup->asked, name).from.source == SN_SOURCE_FLAG &&
           !sn_asked_is(&setup->asked, name, "auto") && !sn_asked_is(&setup->asked, name, "false");
}

static sn_status refuse(const sn_setup *setup, const char *name, verdict found, sn_error *error)
{
    const sn_recipe *recipe = &setup->recipe;
    if (found == NEEDS_TILES)
        return sn_fail(error, SN_BAD_ARGUMENT, "--%s needs --tile", name);
    if (found == NOT_TO_HEAD)
        return sn_fail(
            error, SN_BAD_ARGUMENT,
            "--%s does not apply to the %s head (%s); leave it out, or give another --head", name,
            recipe->head, sn_head_find(recipe->head)->summary);
    const bool is_given = sn_asked_get(&setup->asked, "task").from.source == SN_SOURCE_FLAG;
    return sn_fail(error, SN_BAD_ARGUMENT, "--%s does not apply to the task %s; leave it out%s",
                   name, sn_task_name(recipe->task),
                   is_given ? "" : ", or say what the model does with --task or --head");
}

/* What the graph does to the scores, where it is evident which output holds them. */
static sn_activation activation_in_graph(const sn_setup *setup)
{
    const sn_pair pair = sn_find_pair(&setup->outputs);
    if (pair.boxes && sn_task_finds_objects(setup->recipe.task))
        return pair.scores->activation;
    for (int i = 0; i < setup->outputs.count; i++) {
        const sn_output *output = &setup->outputs.items[i];
        if (setup->recipe.output ? strcmp(setup->recipe.output, output->name) == 0
                                 : setup->outputs.count == 1)
            return output->activation;
    }
    return SN_ACTIVATION_NONE;
}

static sn_status check_activation(sn_setup *setup, sn_error *error)
{
    const sn_recipe *recipe = &setup->recipe;
    const sn_activation own = activation_in_graph(setup);
    const char *own_name = own == SN_ACTIVATION_SIGMOID ? "sigmoid" : "softmax";
    if (!is_asked_by_flag(setup, "activation") || recipe->activation == SN_ACTIVATION_NONE ||
        own == SN_ACTIVATION_NONE || recipe->force_activation)
        return SN_OK;
    if (own != recipe->activation)
        return sn_fail(error, SN_BAD_ARGUMENT,
                       "the model ends in a %s, so --activation %s would be a second activation; "
                       "leave it out, or add --force-activation",
                       own_name, sn_asked_get(&setup->asked, "activation").text);
    sn_setup_add_note(setup, SN_SETTING_OUTPUTS, false,
                      "the model applies a %s itself, so --activation adds none", own_name);
    return SN_OK;
}

static sn_status check_fit_uses(const sn_setup *setup, const char *name, sn_error *error)
{
    const sn_preprocess *image = &setup->recipe.preprocess;
    const char *fit = sn_asked_get(&setup->asked, "fit").text;
    const bool may_pad = strcmp(name, "pad") == 0 && image->fit != SN_FIT_STRETCH;
    if (!setup->input || !is_asked_by_flag(setup, name) || may_pad ||
        sn_preprocess_uses(image, name))
        return SN_OK;
    return sn_fail(error, SN_BAD_ARGUMENT,
                   "--%s does nothing with --fit %s; leave it out, or give another --fit", name,
                   fit ? fit : "stretch");
}

/* These go with some fits only, and a fit is often guessed. */
static sn_status check_fit(const sn_setup *setup, sn_error *error)
{
    static const char *const names[] = { "short-side", "crop-share", "resize", "pad" };
    sn_status status = SN_OK;
    for (int i = 0; status == SN_OK && i < SN_COUNT_OF(names); i++)
        status = check_fit_uses(setup, names[i], error);
    for (int i = 0; status == SN_OK && sn_refinement_at(i); i++)
        status = check_fit_uses(setup, sn_refinement_at(i), error);
    return status;
}

sn_status sn_check_usage(sn_setup *setup, sn_error *error)
{
    if (setup->is_unread)
        return SN_OK;
    for (int i = 0; i < SN_COUNT_OF(scopes); i++) {
        const verdict found = judge(&setup->recipe, scopes[i].name);
        if (found != APPLIES && is_asked_by_flag(setup, scopes[i].name))
            return refuse(setup, scopes[i].name, found, error);
    }
    const sn_status status = check_fit(setup, error);
    return status == SN_OK ? check_activation(setup, error) : status;
}
