#include "cli/run/inherit.h"

#include <string.h>

#include "cli/pipeline/intake.h"
#include "cli/results/generations.h"
#include "cli/terminal/print.h"
#include "core/vision/recipe/settings.h"

static const char *const prefixes[STAGE_COUNT] = { "--", SECOND_STAGE_PREFIX };

/* One stage, as the earlier run had it and as the command asks for it. */
typedef struct {
    const inheritance *from;
    stage_number stage;
    const cli_options *options;
    const sn_settings *given;
    const cli_model *model;
    const sn_setup *today;   /* NULL if today's rules refuse the command */
    sn_labels *given_labels; /* the file of --labels as it is, or NULL */
} comparison;

void inherit_open(inheritance *from, const cli_options *options, const destination *to)
{
    shard part;
    *from = (inheritance){ .path = to->path };
    if (!asks_to_resume(options) || destination_is_stream(to) || !shard_parse(options, &part))
        return;
    const sn_path stem = state_stem(to, part);
    const run_state *earlier = &from->earlier;
    sn_error ignored;
    bool goes_on = state_load(&from->earlier, stem.text, &ignored) == SN_OK &&
                   earlier->format == to->format && state_has_records(earlier, stem.text) &&
                   !state_was_deleted(earlier, to);
    /* With --overwrite, a change starts the run afresh, unless an upgrade has caught it midway. */
    if (goes_on && options_has(options, "overwrite"))
        goes_on = !earlier->is_finished && generation_of(earlier->settings) < GENERATION;
    if (!goes_on)
        state_release(&from->earlier);
}

void inherit_close(inheritance *from)
{
    state_release(&from->earlier);
}

static phrase flag_of(stage_number stage, const char *name)
{
    return phrase_format("%s%s", prefixes[stage], name);
}

static void describe_setup(const sn_setup *setup, stage_number stage, checksum_kind kind,
                           json_t **choices)
{
    sn_setting_value setting;
    for (int i = 0; sn_setup_value_at(setup, i, &setting); i++) {
        const bool is_labels = strcmp(setting.name, "labels") == 0;
        choices_add(choices, flag_of(stage, setting.name).text,
                    is_labels ? choices_describe_labels(sn_setup_labels(setup), kind).text
                              : setting.value,
                    kind);
    }
}

static void describe_earlier(const inheritance *from, stage_number stage, json_t **choices)
{
    sn_setting_info setting;
    for (int i = 0; sn_setting_at(i, &setting); i++) {
        const phrase flag = flag_of(stage, setting.name);
        const char *value = json_string_value(json_object_get(from->earlier.settings, flag.text));
        if (value)
            choices_add(choices, flag.text, value, from->earlier.checksums);
    }
}

void inherit_describe(const inheritance *from, stage_number stage, const sn_setup *setup,
                      checksum_kind kind, json_t **choices)
{
    if (from->is_used[stage])
        describe_earlier(from, stage, choices);
    else
        describe_setup(setup, stage, kind, choices);
}

/* ---- What the command gives itself ---- */

static bool is_of_older_generation(const comparison *c)
{
    return generation_of(c->from->earlier.settings) < GENERATION;
}

static const char *earlier_value(const comparison *c, const char *name)
{
    return choices_get(c->from->earlier.settings, flag_of(c->stage, name).text);
}

static bool had_labels(const comparison *c, const sn_labels *labels)
{
    const char *then = earlier_value(c, "labels");
    if (!then)
        return labels->count == 0;
    return strcmp(then, choices_describe_labels(labels, c->from->earlier.checksums).text) == 0;
}

/* NULL if they are lost: of a second model's, version 1 kept only the checksum. */
static const sn_labels *earlier_labels(const comparison *c)
{
    const run_state *earlier = &c->from->earlier;
    const sn_labels *kept =
        c->stage == STAGE_FIRST ? &earlier->context.labels : &earlier->second_labels;
    if (c->stage == STAGE_FIRST || had_labels(c, kept))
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

/* Puts the value into `changed` unless the earlier run had it too, or took no notice of it. */
static void note_if_changed(const comparison *c, const char *name, const char *value,
                            json_t **changed)
{
    const json_t *settings = c->from->earlier.settings;
    const phrase flag = flag_of(c->stage, name);
    const checksum_kind kind = c->from->earlier.checksums;
    if (strcmp(name, "labels") == 0) {
        const sn_labels *labels = c->today ? sn_setup_labels(c->today) : c->given_labels;
        if (labels && !has_same_label_file(c))
            choices_add(changed, flag.text, choices_describe_labels(labels, kind).text, kind);
    } else if (!choices_are_alike(flag.text, earlier_value(c, name), value) &&
               (json_object_get(settings, flag.text) ||
                !generation_lists_if_used(generation_of(settings), name))) {
        choices_add(changed, flag.text, value, kind);
    }
}

static bool is_chosen_by_user(const comparison *c, const sn_setting_value *value)
{
    return sn_settings_get(c->given, value->name) || value->source == SN_SOURCE_RECIPE ||
           (value->source == SN_SOURCE_PRESET && !is_of_older_generation(c));
}

/* As choices_contrast gives them. */
static phrase find_changes(const comparison *c)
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
    const phrase said = choices_contrast_with_some(c->from->earlier.settings, changed);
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
    const sn_setup_options wanted = { .settled_labels = earlier_labels(c) };
    const sn_model_info *info = sn_model_describe(c->model->model);
    sn_settings *settings;
    if (!wanted.settled_labels)
        return sn_fail(error, SN_BAD_ARGUMENT, "its labels are not known");
    if (sn_settings_create(&settings, error) != SN_OK)
        return error->status;
    const bool tries_outputs =
        info->output_count > 1 && !earlier_value(c, "read-output") &&
        generation_reads_first_output(generation_of(c->from->earlier.settings),
                                      earlier_value(c, "head"));
    sn_status status = collect_earlier_settings(c, settings, error);
    for (int i = 0; status == SN_OK && i < (tries_outputs ? info->output_count : 1) && !*out; i++) {
        if (tries_outputs)
            status = sn_settings_set(settings, "read-output", info->outputs[i].name, error);
        if (status == SN_OK)
            engine_try_set_up(c->options, settings, &wanted, c->model, out, error);
    }
    sn_settings_destroy(settings);
    return *out ? SN_OK : error->status;
}

/* Empty if today's setup is the earlier one. */
static phrase contrast_with_today(const comparison *c)
{
    if (!c->today)
        return phrase_format(", which a new run would refuse");
    json_t *then = choices_create(generation_of(c->from->earlier.settings)),
           *now = choices_create(GENERATION);
    describe_earlier(c->from, c->stage, &then);
    describe_setup(c->today, c->stage, c->from->earlier.checksums, &now);
    const phrase said = choices_contrast(then, now);
    json_decref(then);
    json_decref(now);
    return said;
}

/* Leaves `*out` NULL where today's setup stands: it is the same, or the run is another. */
static exit_status inherit(inheritance *from, const comparison *c, sn_setup **out)
{
    from->unlike_today[c->stage] = contrast_with_today(c);
    if (!from->unlike_today[c->stage].text[0] && !is_of_older_generation(c))
        return EXIT_OK;
    const phrase changes = find_changes(c);
    if (changes.text[0] && c->today && !options_has(c->options, "overwrite"))
        return usage_error(
            "cannot resume: %s was made with other options%s; leave those out, choose "
            "another -o, or start again with --overwrite",
            from->path, changes.text);
    sn_error ignored;
    from->is_used[c->stage] = !changes.text[0] && set_up_as_before(c, out, &ignored) == SN_OK;
    return EXIT_OK;
}

exit_status inherit_set_up(inheritance *from, stage_number stage, const cli_options *options,
                           const sn_settings *given, const sn_setup_options *wanted,
                           cli_model *model)
{
    comparison c = { from, stage, options, given, model, NULL, NULL };
    if (!from->earlier.version || !earlier_value(&c, "task"))
        return engine_set_up_with(options, given, wanted, model);

    sn_error refusal, ignored;
    sn_setup *today = NULL, *as_before = NULL;
    engine_try_set_up(options, given, wanted, model, &today, &refusal);
    c.today = today;
    if (sn_settings_get(given, "labels"))
        sn_labels_load(sn_settings_get(given, "labels"), &c.given_labels, &ignored);
    const exit_status status = inherit(from, &c, &as_before);
    sn_labels_destroy(c.given_labels);
    model->setup = as_before ? as_before : today;
    if (as_before)
        sn_setup_destroy(today);
    return status == EXIT_OK && !model->setup ? report_error(&refusal) : status;
}
