/* Giving a resumed job the settings that it began with. */
#include <string.h>

#include "core/vision/recipe/setup.h"
#include "formats/jobs/output/parts.h"
#include "formats/recipe/stages.h"

/* One stage, as the earlier run had it and as the job asks for it. */
typedef struct {
    const sn_job_state *earlier;
    int stage;
    sn_model *model;
    const char *path;
    const sn_settings *given;
    const sn_setup_options *wanted;
    sn_setup *today;         /* NULL if today's rules refuse what is asked */
    sn_labels *given_labels; /* the file of --labels as it is, or NULL */
} comparison;

/* Whatever is wrong with the earlier run is reported later, under its lock. */
static void find_earlier_run(sn_job *job)
{
    if (!job->resumes || sn_outlet_is_stream(&job->to))
        return;
    const sn_path stem = sn_state_stem(&job->to, job->shard);
    sn_job_state *earlier = &job->inherited;
    sn_error ignored;
    bool goes_on = sn_state_load(earlier, stem.text, &ignored) == SN_OK &&
                   earlier->format == job->to.format && sn_state_has_records(earlier, stem.text) &&
                   !sn_state_was_deleted(earlier, &job->to);
    /* With --overwrite, a change starts the run afresh, unless an upgrade has caught it midway. */
    if (goes_on && job->overwrites)
        goes_on = !earlier->is_finished && sn_generation_of(earlier->settings) < SN_GENERATION;
    if (!goes_on)
        sn_state_release(earlier);
}

static void describe_setup(const sn_setup *setup, int stage, sn_checksum_kind kind,
                           json_t **identity)
{
    sn_setting_value setting;
    for (int i = 0; sn_setup_value_at(setup, i, &setting); i++) {
        const bool is_labels = strcmp(setting.name, "labels") == 0;
        sn_identity_add(identity, sn_identity_flag(stage, setting.name).text,
                        is_labels ? sn_identity_describe_labels(sn_setup_labels(setup), kind).text
                                  : setting.value,
                        kind);
    }
}

static void describe_earlier(const sn_job_state *earlier, int stage, json_t **identity)
{
    sn_setting_info setting;
    for (int i = 0; sn_setting_at(i, &setting); i++) {
        const sn_phrase flag = sn_identity_flag(stage, setting.name);
        const char *value = json_string_value(json_object_get(earlier->settings, flag.text));
        if (value)
            sn_identity_add(identity, flag.text, value, earlier->checksums);
    }
}

void sn_job_describe_stage(sn_job *job, int stage)
{
    if (job->stages[stage].is_inherited)
        describe_earlier(&job->inherited, stage, &job->state.settings);
    else
        describe_setup(job->stages[stage].setup, stage, job->state.checksums, &job->state.settings);
}

/* ---- What the job gives itself ---- */

static bool is_of_older_generation(const comparison *c)
{
    return sn_generation_of(c->earlier->settings) < SN_GENERATION;
}

static const char *earlier_value(const comparison *c, const char *name)
{
    return sn_identity_get(c->earlier->settings, sn_identity_flag(c->stage, name).text);
}

static bool had_labels(const comparison *c, const sn_labels *labels)
{
    const char *then = earlier_value(c, "labels");
    if (!then)
        return labels->count == 0;
    return strcmp(then, sn_identity_describe_labels(labels, c->earlier->checksums).text) == 0;
}

/* NULL if they are lost. Of a third model's, and in version 1 of a second's, only the checksum is
 * kept. */
static const sn_labels *earlier_labels(const comparison *c)
{
    const sn_job_state *earlier = c->earlier;
    const sn_labels *kept = c->stage == 0 ? &earlier->context.labels : &earlier->second_labels;
    if (c->stage == 0 || had_labels(c, kept))
        return kept;
    if (c->today && had_labels(c, sn_setup_labels(c->today)))
        return sn_setup_labels(c->today);
    return c->given_labels && had_labels(c, c->given_labels) ? c->given_labels : NULL;
}

/* Whether the names of `part`, of which there is one at least, come in `whole` in their order. */
static bool is_among(const sn_labels *part, const sn_labels *whole)
{
    int at = 0;
    for (int i = 0; i < part->count; i++) {
        if (!part->names[i])
            continue;
        while (at < whole->count &&
               (!whole->names[at] || strcmp(whole->names[at], part->names[i]) != 0))
            at++;
        if (at++ >= whole->count)
            return false;
    }
    return at > 0;
}

/* Another generation may have fitted the same file to the classes in another way. */
static bool has_same_label_file(const comparison *c)
{
    const sn_labels *then = earlier_labels(c);
    if (c->today && had_labels(c, sn_setup_labels(c->today)))
        return true;
    if (!is_of_older_generation(c) || !then)
        return false;
    return !c->given_labels || is_among(c->given_labels, then) || is_among(then, c->given_labels);
}

/* Whether the earlier run listed the setting wherever it used it. If it then is not listed, the run
 * took no notice of its flag. Later generations refuse a flag that does nothing. */
static bool lists_if_used(const comparison *c, const char *name)
{
    return sn_generation_of(c->earlier->settings) == 1 &&
           sn_is_word_of(name, "top conf iou max-det agnostic multi-label nms box-order box-units "
                               "background output-range original-size tile-overlap activation pad "
                               "stretch-to-stride");
}

/* Puts the value into `changed` unless the earlier run had it too, or took no notice of it. */
static void note_if_changed(const comparison *c, const char *name, const char *value,
                            json_t **changed)
{
    const json_t *settings = c->earlier->settings;
    const sn_phrase flag = sn_identity_flag(c->stage, name);
    const sn_checksum_kind kind = c->earlier->checksums;
    if (strcmp(name, "labels") == 0) {
        const sn_labels *labels = c->today ? sn_setup_labels(c->today) : c->given_labels;
        if (labels && !has_same_label_file(c))
            sn_identity_add(changed, flag.text, sn_identity_describe_labels(labels, kind).text,
                            kind);
    } else if (!sn_identity_are_alike(flag.text, earlier_value(c, name), value) &&
               (json_object_get(settings, flag.text) || !lists_if_used(c, name))) {
        sn_identity_add(changed, flag.text, value, kind);
    }
}

static bool is_chosen_by_user(const comparison *c, const sn_setting_value *value)
{
    return sn_settings_get(c->given, value->name) || value->source == SN_SOURCE_RECIPE ||
           (value->source == SN_SOURCE_PRESET && !is_of_older_generation(c));
}

/* As sn_identity_contrast gives them. */
static sn_phrase find_changes(const comparison *c)
{
    json_t *changed = json_object();
    sn_setting_value value;
    sn_setting_info setting;
    for (int i = 0; c->today && sn_setup_value_at(c->today, i, &value); i++)
        if (is_chosen_by_user(c, &value))
            note_if_changed(c, value.name, value.value, &changed);
    for (int i = 0; !c->today && sn_setting_at(i, &setting); i++) {
        const char *text = sn_settings_get(c->given, setting.name);
        if (text && strcmp(text, "auto") != 0 && strcmp(setting.name, "preset") != 0 &&
            strcmp(setting.name, "recipe") != 0)
            note_if_changed(c, setting.name, text, &changed);
    }
    const sn_phrase said = sn_identity_contrast(c->earlier->settings, changed, true);
    json_decref(changed);
    return said;
}

/* ---- The earlier run's setup ---- */

static sn_status collect_earlier_settings(const comparison *c, sn_settings *settings,
                                          sn_error *error)
{
    sn_setting_info setting;
    sn_status status = SN_OK;
    for (int i = 0; status == SN_OK && sn_setting_at(i, &setting); i++) {
        const char *value = earlier_value(c, setting.name);
        if (value && strcmp(setting.name, "labels") != 0)
            status = sn_settings_set(settings, setting.name, value, error);
    }
    return status;
}

static sn_status set_up_as_before(const comparison *c, sn_setup **out, sn_error *error)
{
    sn_setup_options wanted = *c->wanted;
    wanted.lenient = wanted.may_lack_images = false;
    wanted.settled_labels = earlier_labels(c);
    const sn_model_info *info = sn_model_describe(c->model);
    sn_settings *settings;
    if (!wanted.settled_labels)
        return sn_fail(error, SN_BAD_ARGUMENT, "its labels are not known");
    if (sn_settings_create(&settings, error) != SN_OK)
        return error->status;
    /* In generation 1, these heads read the first output that they could. */
    const char *head = earlier_value(c, "head");
    const bool tries_outputs = info->output_count > 1 && !earlier_value(c, "read-output") &&
                               sn_generation_of(c->earlier->settings) == 1 && head &&
                               sn_is_word_of(head, "classify picture matte depth semantic");
    sn_status status = collect_earlier_settings(c, settings, error);
    if (status == SN_OK)
        status = sn_settings_take_stages(settings, c->today, c->given, error);
    for (int i = 0; status == SN_OK && i < (tries_outputs ? info->output_count : 1) && !*out; i++) {
        if (tries_outputs)
            status = sn_settings_set(settings, "read-output", info->outputs[i].name, error);
        if (status == SN_OK)
            sn_setup_create_alone(c->model, c->path, settings, &wanted, out, error);
    }
    sn_settings_destroy(settings);
    return *out ? SN_OK : error->status;
}

/* Empty if today's setup is the earlier one. */
static sn_phrase contrast_with_today(const comparison *c)
{
    if (!c->today)
        return sn_phrase_format(", which a new run would refuse");
    json_t *then = sn_identity_create(sn_generation_of(c->earlier->settings)),
           *now = sn_identity_create(SN_GENERATION);
    describe_earlier(c->earlier, c->stage, &then);
    describe_setup(c->today, c->stage, c->earlier->checksums, &now);
    const sn_phrase said = sn_identity_contrast(then, now, false);
    json_decref(then);
    json_decref(now);
    return said;
}

/* Leaves `*out` NULL where today's setup stands: it is the same, or the run is another. */
static sn_status inherit(sn_job *job, const comparison *c, sn_setup **out, sn_error *error)
{
    job->stages[c->stage].unlike_today = contrast_with_today(c);
    if (!job->stages[c->stage].unlike_today.text[0] && !is_of_older_generation(c))
        return SN_OK;
    const sn_phrase changes = find_changes(c);
    if (changes.text[0] && c->today && !job->overwrites)
        return sn_fail(error, SN_BAD_ARGUMENT,
                       "cannot resume: %s was made with other options%s; leave those out, choose "
                       "another -o, or start again with --overwrite",
                       job->to.path, changes.text);
    sn_error ignored;
    job->stages[c->stage].is_inherited =
        !changes.text[0] && set_up_as_before(c, out, &ignored) == SN_OK;
    return SN_OK;
}

static sn_status set_up_next(void *context, sn_model *model, const char *path,
                             const sn_settings *given, const sn_setup_options *wanted,
                             sn_setup **out, sn_error *error)
{
    sn_job *job = context;
    const int stage = job->stage_count++;
    if (stage == 0)
        find_earlier_run(job);
    comparison c = { &job->inherited, stage, model, path, given, wanted, NULL, NULL };
    sn_setup *as_before = NULL;
    sn_status status = SN_OK;
    sn_setup_create_alone(model, path, given, wanted, &c.today, error);
    if (job->inherited.version && earlier_value(&c, "task")) {
        sn_error ignored;
        if (sn_settings_get(given, "labels"))
            sn_labels_load(sn_settings_get(given, "labels"), &c.given_labels, &ignored);
        status = inherit(job, &c, &as_before, error);
        sn_labels_destroy(c.given_labels);
    }
    for (int i = 0; c.today && i < c.today->file_count && status == SN_OK; i++)
        status = sn_owner_protect(job->owner, c.today->files[i], error);
    job->stages[stage].setup = *out = as_before ? as_before : c.today;
    if (as_before)
        sn_setup_destroy(c.today);
    return *out ? status : error->status;
}

sn_status sn_job_set_up(sn_job *job, sn_model *model, const char *path, const sn_settings *given,
                        const sn_setup_options *wanted, sn_setup **out, sn_error *error)
{
    if (set_up_next(job, model, path, given, wanted, out, error) != SN_OK)
        return error->status;
    sn_status status = sn_setup_add_stages(*out, wanted, set_up_next, job, error);
    const sn_recipe *recipe = sn_setup_recipe(*out);
    for (int i = 0; i < recipe->stage_count && status == SN_OK; i++)
        status = sn_owner_protect(job->owner, recipe->stages[i].path, error);
    return status;
}
