/* Telling what a setup came to: the values that apply, and the assumptions among them. */
#include <stdio.h>
#include <string.h>

#include "core/sys/digest.h"
#include "core/vision/recipe/preprocessing.h"
#include "core/vision/recipe/setup.h"

#define LABELS_SHOWN 4

static sn_asked_value describe_labels(sn_setup *setup)
{
    const sn_labels *labels = &setup->recipe.labels;
    const char *text =
        labels->count > 0 ? sn_arena_format(&setup->arena, "%d:", labels->count) : NULL;
    for (int i = 0; text && i < labels->count && i <= LABELS_SHOWN; i++) {
        const char *name = i == LABELS_SHOWN ? "..." : labels->names[i];
        text = sn_arena_format(&setup->arena, "%s%s %s", text, i > 0 ? "," : "", name ? name : "-");
    }
    return (sn_asked_value){ text, setup->labels_from };
}

static sn_asked_value describe_choice(sn_setup *setup, int index)
{
    const sn_setting *setting = sn_setting_by_index(index);
    sn_asked_value choice = setup->asked.items[index];
    if (strcmp(setting->name, "labels") == 0)
        return describe_labels(setup);
    if (!choice.text)
        return (sn_asked_value){ setting->fallback, SN_FROM_DEFAULT };
    if (setting->kind == SN_KIND_PAIR && !strpbrk(choice.text, "xX"))
        choice.text = sn_arena_format(&setup->arena, "%sx%s", choice.text, choice.text);
    return choice;
}

static void announce_guesses(sn_setup *setup, sn_setting_group group, const char *ending)
{
    const char *flags = "";
    for (int i = 0; flags && i < setup->value_count; i++) {
        const sn_setting_value *value = &setup->values[i];
        const bool is_switch = strcmp(value->value, "true") == 0;
        if (value->group == group && value->source == SN_SOURCE_GUESS)
            flags = sn_arena_format(&setup->arena, "%s --%s%s%s", flags, value->name,
                                    is_switch ? "" : " ", is_switch ? "" : value->value);
    }
    if (flags && flags[0] != '\0')
        sn_setup_add_note(setup, group, false, "assumed%s%s", flags, ending);
}

void sn_describe_setup(sn_setup *setup)
{
    for (int i = 0; i < sn_setting_count(); i++) {
        const char *name = sn_setting_by_index(i)->name;
        const sn_setting_group group = sn_setting_group_of(i);
        bool applies =
            strcmp(name, "prompts") == 0 ? setup->recipe.prompt_count > 0 : setup->is_later;
        if (group == SN_SETTING_IMAGE)
            applies = setup->input && sn_preprocess_uses(&setup->recipe.preprocess, name);
        else if (group == SN_SETTING_OUTPUTS)
            applies = sn_applies_to_outputs(setup, name);
        const sn_asked_value choice = applies ? describe_choice(setup, i) : (sn_asked_value){ 0 };
        if (choice.text)
            setup->values[setup->value_count++] =
                (sn_setting_value){ name, choice.text, choice.from.source, choice.from.words,
                                    group };
    }
    announce_guesses(setup, SN_SETTING_OUTPUTS, " from the shapes of the outputs");
    announce_guesses(setup, SN_SETTING_REGION, " for each detection");
    sn_error refusal;
    if (sn_setup_check_images(setup, &refusal) != SN_OK)
        sn_setup_add_note(setup, SN_SETTING_IMAGE, true, "%s", refusal.message);
    else
        announce_guesses(setup, SN_SETTING_IMAGE,
                         "; if the results look wrong, change these flags or give a --preset");
}

bool sn_setup_value_at(const sn_setup *setup, int index, sn_setting_value *out)
{
    if (index < 0 || index >= setup->value_count)
        return false;
    *out = setup->values[index];
    return true;
}

bool sn_setup_note_at(const sn_setup *setup, int index, sn_setup_note *out)
{
    if (index < 0 || index >= setup->note_count)
        return false;
    *out = setup->notes[index];
    return true;
}

static uint64_t hash_text(uint64_t hash, const char *text)
{
    return sn_digest_text(hash, text ? text : "");
}

uint64_t sn_setup_fingerprint(const sn_setup *setup)
{
    const sn_recipe *recipe = &setup->recipe;
    const sn_resolved resolved = sn_asked_resolve(&setup->asked);
    uint64_t hash = 0;
    /* Values, not their spelling: 0.5 and .50 are the same. */
    for (int i = 0; i < setup->value_count; i++) {
        const sn_setting *setting = sn_setting_by_index(sn_setting_find(setup->values[i].name));
        hash = hash_text(hash, setting->name);
        hash = sn_digest_bytes(hash, (const char *)&resolved + setting->offset,
                               sn_setting_size(setting));
    }
    hash = hash_text(hash_text(hash, recipe->head), recipe->output);
    hash = sn_digest_bytes(hash, &recipe->preprocess.pad_with_mean, sizeof(bool));
    const char *pad = sn_asked_get(&setup->asked, "pad").text;
    if (pad && (recipe->preprocess.pad_with_mirror || strchr(pad, ',')))
        hash = hash_text(hash, pad);
    hash = sn_digest_bytes(hash, recipe->only_classes, recipe->only_class_count * sizeof(int));
    for (int i = 0; recipe->task != SN_TASK_RAW && i < recipe->labels.count; i++)
        hash = hash_text(hash, recipe->labels.names[i]);
    if (recipe->prompt_count > 0)
        hash = hash_text(hash, sn_asked_get(&setup->asked, "prompts").text);
    hash = sn_digest_bytes(hash, recipe->on_classes, recipe->on_class_count * sizeof(int));
    for (int i = 0; i < recipe->stage_count; i++)
        hash = sn_digest_number(hash, sn_setup_fingerprint(setup->later_setups[i]));
    return hash;
}
