#include "formats/jobs/output/layout.h"

#include <inttypes.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/sys/path_map.h"
#include "formats/image/pages.h"
#include "formats/jobs/sinks/sinks.h"

sn_status sn_layout_open(sn_layout *l, const sn_layout_options *wanted, sn_error *error)
{
    *l = (sn_layout){ .wanted = *wanted };
    return sn_mirror_create(wanted->base, &l->mirror, error);
}

void sn_layout_close(sn_layout *l)
{
    sn_mirror_destroy(l->mirror);
    sn_arena_clear(&l->arena);
    *l = (sn_layout){ 0 };
}

bool sn_layout_has_folders(const sn_layout *l)
{
    for (int kind = 0; kind < SN_FOLDER_KINDS; kind++)
        if (l->wanted.paths[kind])
            return true;
    return false;
}

/* ---- Names ---- */

static bool needs_stems(const sn_layout *l)
{
    bool needs_stem = false;
    for (int kind = 0; kind < SN_FOLDER_KINDS; kind++)
        needs_stem |= l->wanted.paths[kind] && sn_folder_sinks[kind]->needs_stem;
    return needs_stem;
}

/* The record is a frame's, or stands for the whole video. */
static sn_status place_video(sn_layout *l, const sn_record *record, sn_place *out, sn_error *error)
{
    int64_t first = out->index, ignored = 0;
    const sn_record video = { .input = record->input };
    if ((sn_layout_has_folders(l) &&
         sn_mirror_claim(l->mirror, SN_MIRROR_VIDEO, &video, &first, &out->drawing, error)) ||
        (record->is_frame && needs_stems(l) &&
         sn_mirror_claim(l->mirror, SN_MIRROR_STEM, record, &ignored, &out->stem, error)))
        return error->status;
    out->kind = record->is_frame ? SN_PLACE_FRAME : SN_PLACE_VIDEO;
    out->is_repeat = first != out->index;
    uint64_t source = sn_digest_text(sn_digest_text(0, record->input), out->drawing.text);
    if (l->wanted.is_random)
        source = sn_digest_number(source, (uint64_t)out->index);
    out->video_source = source;
    if (record->is_frame)
        source = sn_digest_number(sn_digest_text(source, out->stem.text), (uint64_t)record->frame);
    out->source = source;
    out->label_source = sn_digest_text(source, "label");
    return SN_OK;
}

sn_status sn_layout_place(sn_layout *l, const sn_record *record, int64_t index, sn_place *out,
                          sn_error *error)
{
    const sn_layout_options *wanted = &l->wanted;
    const bool draws = wanted->paths[SN_FOLDER_DRAW] || wanted->paths[SN_FOLDER_BLUR];
    out->index = index;
    out->file_count = 0;
    out->stem.text[0] = out->drawing.text[0] = out->copy.text[0] = '\0';
    if (sn_record_is_of_video(record) || (wanted->takes_videos && sn_path_is_video(record->input)))
        return place_video(l, record, out, error);
    out->kind = SN_PLACE_IMAGE;
    int64_t first = index;
    sn_status status = SN_OK;
    if (needs_stems(l) || (draws && wanted->draws_model_image))
        status = sn_mirror_claim(l->mirror, SN_MIRROR_STEM, record, &first, &out->stem, error);
    /* Mattes and depth maps are data, which JPEG would change. */
    if (status == SN_OK && draws && wanted->draws_model_image)
        out->drawing = sn_path_format("%s.png", out->stem.text);
    else if (status == SN_OK && draws)
        status = sn_mirror_claim(l->mirror, SN_MIRROR_IMAGE, record, &first, &out->drawing, error);
    const bool is_whole_file = !record->is_frame && sn_page_from_name(record->input).number == 0;
    if (status == SN_OK && wanted->paths[SN_FOLDER_SORTED] && is_whole_file)
        status = sn_mirror_claim(l->mirror, SN_MIRROR_FILE, record, &first, &out->copy, error);
    out->is_repeat = first != index;

    uint64_t source = sn_digest_text(0, record->input);
    source = sn_digest_text(sn_digest_text(source, out->stem.text), out->drawing.text);
    if (out->copy.text[0])
        source = sn_digest_text(source, out->copy.text);
    if (wanted->paths[SN_FOLDER_RECORD])
        source = sn_digest_text(source, sn_layout_case_prefix(l, out).text);
    if (record->is_frame || wanted->is_random)
        source = sn_digest_number(source, (uint64_t)index);
    out->source = source;
    out->label_source = sn_digest_text(source, "label");
    return status;
}

sn_status sn_layout_add_classes(sn_layout *l, sn_labels labels, sn_error *error)
{
    for (int i = 0; i < labels.count; i++) {
        const char *label = labels.names[i] ? labels.names[i] : "0";
        const sn_path usual = sn_path_component(label);
        sn_path name = sn_layout_class_folder(l, label);
        const char *holder = sn_path_map_get_name(&l->class_folders, name.text);
        if (holder && strcmp(holder, usual.text) == 0)
            continue;
        for (int attempt = 1; sn_path_map_get_name(&l->class_folders, name.text); attempt++)
            name = sn_path_format("%s~%d", usual.text, attempt);
        char *class = sn_arena_format(&l->arena, "%s", usual.text);
        char *folder = sn_arena_format(&l->arena, "%s", name.text);
        if (!class || !folder ||
            !sn_path_map_put_name(&l->class_folders, &l->arena, folder, class) ||
            (holder && !sn_map_put_name(&l->renamed_classes, &l->arena, class, folder)))
            return sn_fail_no_memory(error);
    }
    return SN_OK;
}

sn_path sn_layout_class_folder(const sn_layout *l, const char *label)
{
    const sn_path usual = sn_path_component(label);
    const char *other = sn_map_get_name(&l->renamed_classes, usual.text);
    return other ? sn_path_format("%s", other) : usual;
}

sn_path sn_layout_label_name(const sn_place *place)
{
    return sn_path_format("%s.txt", place->stem.text);
}

sn_path sn_layout_drawing_name(const sn_place *place)
{
    return place->drawing;
}

sn_path sn_layout_case_prefix(const sn_layout *l, const sn_place *place)
{
    return l->wanted.records_one_case ? (sn_path){ "" }
                                      : sn_path_format("test_data_set_%" PRId64 "/", place->index);
}

/* ---- What is there already ---- */

sn_status sn_layout_attach(sn_layout *l, sn_owner *owner, sn_error *error)
{
    sn_status status = SN_OK;
    for (int kind = 0; kind < SN_FOLDER_KINDS && status == SN_OK; kind++) {
        const sn_folder_sink *sink = sn_folder_sinks[kind];
        const char *path = l->wanted.paths[kind];
        if (path)
            status =
                sn_owner_add_folder(owner, path, sink->has_fixed_names, &l->folders[kind], error);
        if (status == SN_OK && path && sink->survey)
            status = sink->survey(l, error);
    }
    return status;
}

sn_status sn_layout_visit_names(const sn_layout *l, const sn_place *place, sn_layout_visitor *visit,
                                void *context, sn_error *error)
{
    sn_status status = SN_OK;
    for (int kind = SN_FOLDER_KINDS - 1; kind >= 0 && status == SN_OK; kind--) {
        const sn_folder_sink *sink = sn_folder_sinks[kind];
        if (!l->folders[kind] || !sn_sink_serves(sink, place))
            continue;
        if (sink->name)
            status = visit(context, l->folders[kind], sink->name(place).text, error);
        else if (sink->visit_names)
            status = sink->visit_names(l, place, visit, context, error);
    }
    return status;
}

static sn_status make_way(void *source, sn_output_folder *folder, const char *name, sn_error *error)
{
    return sn_owner_make_way(folder, name, *(const uint64_t *)source, error);
}

sn_status sn_layout_make_way(const sn_layout *l, const sn_place *place, sn_error *error)
{
    uint64_t source = place->source;
    const sn_status status = sn_layout_visit_names(l, place, make_way, &source, error);
    return status == SN_OK ? sn_layout_make_way_for_label(l, place, error) : status;
}

sn_status sn_layout_make_way_for_label(const sn_layout *l, const sn_place *place, sn_error *error)
{
    if (!l->folders[SN_FOLDER_LABELS] || place->is_repeat || place->kind == SN_PLACE_VIDEO)
        return SN_OK;
    return sn_owner_make_way(l->folders[SN_FOLDER_LABELS], sn_layout_label_name(place).text,
                             place->label_source, error);
}
