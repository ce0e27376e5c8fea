/* Pairing a model's classes with a dataset's. */
#include <ctype.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/index.h"
#include "core/base/memory.h"
#include "core/base/utf8.h"
#include "core/measure/evaluation/evaluation.h"

#define NAMES_SHOWN 3

const char *sn_model_class_name(const sn_evaluation *e, int index)
{
    if (e->labels)
        return sn_labels_name(e->labels, index);
    return index < e->model_class_count ? e->names[index] : NULL;
}

/* Latin letters lose their accents, which macOS stores apart in the names of folders. 0 for a
 * character that does not count. */
static uint32_t fold_character(uint32_t code)
{
    /* The letter under the accent, from U+00C0 to U+017F, or a dot. */
    static const char bases[] = "aaaaaa.ceeeeiiii.nooooo..uuuuy..aaaaaa.ceeeeiiii.nooooo..uuuuy.y"
                                "aaaaaaccccccccdd..eeeeeeeeeegggggggghh..iiiiiiiii...jjkk.llllll."
                                "...nnnnnn...oooooo..rrrrrrsssssssstttt..uuuuuuuuuuuuwwyyyzzzzzz.";
    const bool is_accent =
        code >= 0x300 && code<0x370, is_full_width = code> 0xFF00 && code < 0xFF5F;
    if (is_accent || code == 0xA0)
        return 0;
    if (is_full_width)
        code -= 0xFF00 - ' ';
    if (code >= 0xC0 && code < 0x180 && bases[code - 0xC0] != '.')
        return (uint32_t)bases[code - 0xC0];
    return code >= 'A' && code <= 'Z' ? code - 'A' + 'a' : code;
}

/* "Traffic_Light" and "traffic light" give the same text, but "-1" and "1" do not. */
static const char *fold(sn_arena *arena, const char *name, size_t length)
{
    char *folded = sn_arena_alloc(arena, 3 * length + 1), *end = folded;
    for (const char *at = name; folded && at < name + length;) {
        const uint32_t code = fold_character(sn_utf8_next(&at));
        const bool is_in_number = (code == '-' || code == '.') && isdigit((unsigned char)*at);
        if (is_in_number || code > 0x7F || (code != 0 && !strchr(" \t_-.", (int)code)))
            end += sn_utf8_encode(code, end);
    }
    return folded;
}

static void put_first(sn_map *map, sn_arena *arena, const char *key, int index)
{
    if (key && sn_index_of(map, key) < 0)
        sn_index_put(map, arena, key, index);
}

/* From the strictest to the loosest. */
enum { EXACT, FOLDED, FIRST_SYNONYM, SPELLINGS };

static const char *spell(sn_arena *arena, const char *name, int spelling)
{
    if (spelling == EXACT)
        return name;
    return fold(arena, name, spelling == FOLDED ? strlen(name) : strcspn(name, ","));
}

static int match_by_name(sn_evaluation *e)
{
    sn_map maps[SPELLINGS] = { 0 };
    for (int i = 0; i < e->model_class_count; i++) {
        const char *name = sn_model_class_name(e, i);
        for (int spelling = 0; name && spelling < SPELLINGS; spelling++)
            put_first(&maps[spelling], &e->arena, spell(&e->arena, name, spelling), i);
        if (e->labels)
            put_first(&maps[EXACT], &e->arena, sn_labels_synset(e->labels, i), i);
    }
    int matched = 0;
    for (int i = 0; i < e->dataset->class_count; i++) {
        const char *name = e->dataset->classes[i].name;
        e->model_class[i] = -1;
        for (int spelling = 0; e->model_class[i] < 0 && spelling < SPELLINGS; spelling++)
            e->model_class[i] = sn_index_of(&maps[spelling], spell(&e->arena, name, spelling));
        matched += e->model_class[i] >= 0;
    }
    return matched;
}

/* -1 unless `name` is a class number, however it is written: "7", "07", "7.0" or "7e+00". */
static int class_number(sn_arena *arena, const char *name)
{
    const char *text = fold(arena, name, strlen(name));
    if (!text || !isdigit((unsigned char)*text) || strpbrk(name, " _x"))
        return -1;
    char *rest;
    const double number = strtod(text, &rest);
    return *rest == '\0' && number < INT_MAX && number == floor(number) ? (int)number : -1;
}

/* Most names must be numbers. The rest, such as an "n/a", are then classes that the model lacks. */
static int match_by_number(sn_evaluation *e)
{
    int numbers = 0, matched = 0;
    for (int i = 0; i < e->dataset->class_count; i++) {
        const int number = class_number(&e->arena, e->dataset->classes[i].name);
        e->model_class[i] = number < e->model_class_count || !e->knows_all_classes ? number : -1;
        numbers += number >= 0;
        matched += e->model_class[i] >= 0;
    }
    e->has_numbered_classes = 2 * numbers > e->dataset->class_count && matched > 0;
    return e->has_numbered_classes ? matched : 0;
}

static int count_model_names(const sn_evaluation *e)
{
    int count = 0;
    for (int i = 0; i < e->model_class_count; i++)
        count += sn_model_class_name(e, i) != NULL;
    return count;
}

static int match_by_order(sn_evaluation *e)
{
    const int count = e->dataset->class_count;
    const bool fits =
        e->knows_all_classes ? e->model_class_count == count : e->model_class_count <= count;
    if (count_model_names(e) > 0 || !(fits || e->dataset->format == SN_DATASET_YOLO))
        return 0;
    for (int i = 0; i < count; i++)
        e->model_class[i] = i;
    if (e->dataset->format != SN_DATASET_YOLO)
        sn_evaluation_warn(e, "the model has no class names, so its classes are taken to be the "
                              "dataset's in sorted order; --labels names them");
    return count;
}

static const char *append_name(sn_arena *arena, const char *list, const char *name, int position)
{
    if (!list || position > NAMES_SHOWN)
        return list;
    if (position == NAMES_SHOWN)
        return sn_arena_format(arena, "%s, ...", list);
    return sn_arena_format(arena, "%s%s\"%.100s\"", list, position > 0 ? ", " : "", name);
}

static sn_status fail_to_match(sn_evaluation *e, sn_error *error)
{
    const char *theirs = "", *ours = "";
    for (int i = 0; i < e->dataset->class_count; i++)
        theirs = append_name(&e->arena, theirs, e->dataset->classes[i].name, i);
    for (int i = 0, shown = 0; i < e->model_class_count; i++)
        if (sn_model_class_name(e, i))
            ours = append_name(&e->arena, ours, sn_model_class_name(e, i), shown++);
    if (!theirs || !ours)
        return sn_fail_no_memory(error);
    return sn_fail(error, SN_BAD_VALUE,
                   "none of the dataset's %d classes (%s) is among the model's %d (%s); name the "
                   "model's classes as the dataset does, with --labels FILE",
                   e->dataset->class_count, theirs, e->model_class_count,
                   *ours ? ours : "no names");
}

/* If the model has names left over too, the two may be spellings of one class. */
static void warn_of_unmatched(sn_evaluation *e, bool has_spare_names)
{
    const sn_dataset *dataset = e->dataset;
    bool *occurs = sn_arena_array(&e->arena, dataset->class_count, sizeof *occurs);
    for (int64_t i = 0;
         occurs && i < (dataset->has_boxes ? dataset->box_count : dataset->image_count); i++)
        occurs[dataset->has_boxes ? dataset->boxes[i].class_index
                                  : dataset->images[i].class_index] = true;
    const char *names = "";
    int count = 0;
    for (int i = 0; occurs && i < dataset->class_count; i++)
        if (e->model_class[i] < 0 && occurs[i])
            names = append_name(&e->arena, names, dataset->classes[i].name, count++);
    if (count > 0 && names)
        sn_evaluation_warn(e, sn_arena_format(&e->arena,
                                              "the model lacks %d of the dataset's classes, "
                                              "which count as missed: %s",
                                              count, names));
    if (count > 0 && names && has_spare_names)
        sn_evaluation_cast_doubt(
            e, sn_arena_format(&e->arena,
                               "the model and the dataset name their classes differently, as with "
                               "%s; --labels FILE gives the model the dataset's names",
                               names));
}

/* Two spellings of one class, such as "Cat" and "cat" in a CSV, are merged. Returns how many of
 * the model's classes have a match. */
static int merge_spellings(sn_evaluation *e)
{
    int matched = 0;
    sn_map first = { 0 };
    for (int i = 0; i < e->dataset->class_count; i++) {
        const int *key = &e->model_class[i];
        const int *earlier = *key >= 0 ? sn_map_get(&first, key, sizeof *key) : NULL;
        e->truth_class[i] = earlier ? *earlier : i;
        if (!earlier)
            sn_map_put(&first, &e->arena, key, sizeof *key, &e->truth_class[i]);
        matched += !earlier && *key >= 0;
    }
    return matched;
}

sn_status sn_match_classes(sn_evaluation *e, sn_error *error)
{
    e->model_class = sn_arena_array(&e->arena, e->dataset->class_count, sizeof(int));
    if (!e->model_class)
        return sn_fail_no_memory(error);
    const bool has_match = match_by_name(e) > 0 || match_by_number(e) > 0 || match_by_order(e) > 0;
    if (!has_match && !e->arena.failed)
        return fail_to_match(e, error);
    /* Stored results name only the classes that were answered, so a gap alone means nothing. */
    const bool has_spare_names = merge_spellings(e) < count_model_names(e);
    if (has_spare_names || e->labels)
        warn_of_unmatched(e, has_spare_names);
    return e->arena.failed ? sn_fail_no_memory(error) : SN_OK;
}

int *sn_map_model_classes(sn_evaluation *e)
{
    int *classes = sn_arena_array(&e->arena, e->model_class_count, sizeof *classes);
    if (!classes)
        return NULL;
    sn_map by_name = { 0 };
    for (int i = 0; i < e->model_class_count; i++)
        classes[i] = -1;
    for (int i = 0; i < e->dataset->class_count; i++) {
        if (e->model_class[i] >= 0 && e->model_class[i] < e->model_class_count)
            classes[e->model_class[i]] = e->truth_class[i];
        put_first(&by_name, &e->arena, e->dataset->classes[i].name, e->truth_class[i]);
    }
    /* A model may have two classes of one name, as ImageNet has two cranes. */
    for (int i = 0; i < e->model_class_count; i++)
        if (classes[i] < 0)
            classes[i] = sn_index_of(&by_name, sn_model_class_name(e, i));
    return classes;
}
