/* Keeping to one split of a dataset: a score over training images too would flatter any model. */
#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "core/base/memory.h"
#include "core/base/numbers.h"
#include "core/base/phrase.h"
#include "core/sys/path.h"
#include "formats/dataset/dataset.h"

/* The length of the one among `words` with which `text` starts, or 0. Longer ones come first. */
static size_t starting_word(const char *text, size_t length, const char *const *words)
{
    for (; *words; words++)
        if (strlen(*words) <= length && strncasecmp(text, *words, strlen(*words)) == 0)
            return strlen(*words);
    return 0;
}

static bool is_filler(const char *word, size_t length)
{
    static const char *const fillers[] = { "dataset", "data", "set", "images",
                                           "image",   "imgs", "img", "autosplit",
                                           "split",   "seg",  NULL };
    return starting_word(word, length, fillers) == length;
}

static sn_split_role role_of_word(const char *word, size_t length)
{
    static const char *const words[][4] = {
        [SN_SPLIT_VALIDATION] = { "validation", "valid", "val", NULL },
        [SN_SPLIT_TEST] = { "testing", "test", NULL },
        [SN_SPLIT_TRAINING] = { "trainval", "training", "train", NULL },
    };
    for (int role = SN_SPLIT_VALIDATION; role < SN_COUNT_OF(words); role++) {
        const size_t start = starting_word(word, length, words[role]);
        if (start > 0 && is_filler(word + start, length - start))
            return (sn_split_role)role;
    }
    return SN_SPLIT_NONE;
}

sn_split_role sn_split_role_of(const char *name, bool may_be_class)
{
    sn_split_role role = SN_SPLIT_NONE;
    bool has_other_word = false;
    for (const char *word = name; *word;) {
        size_t length = 0;
        while (isalpha((unsigned char)word[length]) || (unsigned char)word[length] > 0x7F)
            length++;
        const sn_split_role own = role_of_word(word, length);
        has_other_word |= !own && !is_filler(word, length);
        role = role ? role : own;
        word += length > 0 ? length : 1;
    }
    return has_other_word && may_be_class ? SN_SPLIT_NONE : role;
}

static sn_status refuse_choice(const sn_dataset_builder *b, const char *const *names, int count,
                               sn_error *error)
{
    enum { MOST_SHOWN = 6 };
    char list[400] = "";
    for (int i = 0; i < sn_min(count, MOST_SHOWN); i++)
        sn_text_append(list, sizeof list, "%s%.50s", i > 0 ? ", " : "", names[i]);
    const char *more = count > MOST_SHOWN ? ", ..." : "";
    if (b->options.split)
        return sn_fail(error, SN_BAD_ARGUMENT, "the dataset has no one split for --split %s%s%s%s",
                       b->options.split, count > 0 ? " among " : "", list, more);
    return sn_fail(
        error, SN_BAD_ARGUMENT,
        "the dataset has several splits (%s%s), which must not be mixed; choose one with "
        "--split NAME",
        list, more);
}

/* Returns how many of the names have that role, and gives the last. */
static int find_role(const char *const *names, int count, sn_split_role role, int *index)
{
    int found = 0;
    for (int i = 0; role && i < count; i++) {
        if (sn_split_role_of(names[i], false) == role) {
            *index = i;
            found++;
        }
    }
    return found;
}

sn_status sn_choose_split(sn_dataset_builder *b, const char *const *names, int count, int *index,
                          sn_error *error)
{
    const char *wanted = b->options.split;
    b->has_chosen_split = true;
    for (*index = 0; *index < count; ++*index)
        if (strcasecmp(names[*index], wanted ? wanted : "val") == 0)
            return SN_OK;
    /* "val" stands for val2017, but val2014 does not. */
    const sn_split_role role = wanted ? role_of_word(wanted, strlen(wanted)) : SN_SPLIT_VALIDATION;
    int found = find_role(names, count, role, index);
    if (found == 0 && !wanted)
        found = find_role(names, count, SN_SPLIT_TEST, index);
    if (found != 1 && (wanted || count != 1))
        return refuse_choice(b, names, count, error);
    if (found != 1)
        *index = 0;
    return SN_OK;
}

bool sn_are_splits(const char *const *names, int count)
{
    sn_split_role first = SN_SPLIT_NONE;
    for (int i = 0; i < count; i++) {
        const sn_split_role role = sn_split_role_of(names[i], true);
        if (role && first && role != first)
            return true;
        first = first ? first : role;
    }
    return false;
}

/* ---- Splits among the images that have been listed ---- */

/* The first of the path's folders that is named like a split, or as --split says; else "". */
static const char *split_in_path(sn_dataset_builder *b, const char *path)
{
    const bool may_be_class = b->dataset.format != SN_DATASET_YOLO;
    for (const char *slash; (slash = strchr(path, '/')); path = slash + 1) {
        char folder[256];
        snprintf(folder, sizeof folder, "%.*s", (int)sn_min(slash - path, sizeof folder), path);
        if (sn_split_role_of(folder, may_be_class) ||
            (b->options.split && strcasecmp(folder, b->options.split) == 0))
            return sn_arena_text(&b->arena, folder, strlen(folder));
    }
    return "";
}

static const char **splits_in_paths(sn_dataset_builder *b)
{
    const char **splits = sn_arena_array(&b->arena, b->dataset.image_count, sizeof *splits);
    sn_path base = sn_path_format("%s", b->images[0].path);
    for (int i = 0; i < b->dataset.image_count; i++)
        sn_path_narrow(&base, b->images[i].path);
    const size_t shared = strlen(base.text);
    for (int i = 0; splits && i < b->dataset.image_count; i++) {
        const char *path = b->images[i].path + shared;
        /* There the first folder is the class, unless there is only one. */
        const char *slash = strchr(path, '/');
        if (b->dataset.format == SN_DATASET_FOLDERS && b->dataset.class_count > 1 && slash)
            path = slash + 1;
        splits[i] = split_in_path(b, path);
    }
    return splits;
}

/* "Val" and "val." in a column that was typed are one split. */
static const char *fold_name(sn_arena *arena, const char *name)
{
    char *folded = sn_arena_alloc(arena, strlen(name) + 1), *end = folded;
    for (const unsigned char *at = (const unsigned char *)name; folded && *at; at++)
        if (isalnum(*at) || *at > 0x7F)
            *end++ = (char)tolower(*at);
    return folded;
}

static void keep_images(sn_dataset_builder *b, const int *split_of_image, int chosen)
{
    int *places = sn_arena_array(&b->arena, b->dataset.image_count, sizeof *places);
    if (!places)
        return;
    int images = 0;
    for (int i = 0; i < b->dataset.image_count; i++) {
        places[i] = split_of_image[i] == chosen ? images++ : -1;
        if (places[i] >= 0)
            b->images[places[i]] = b->images[i];
    }
    int64_t boxes = 0;
    for (int64_t i = 0; i < b->dataset.box_count; i++) {
        b->boxes[boxes] = b->boxes[i];
        b->boxes[boxes].image = places[b->boxes[i].image];
        boxes += b->boxes[boxes].image >= 0;
    }
    b->dataset.image_count = images;
    b->dataset.box_count = boxes;
}

sn_status sn_keep_one_split(sn_dataset_builder *b, const char *const *given, sn_error *error)
{
    if (b->dataset.image_count == 0 || (b->has_chosen_split && !given))
        return SN_OK;
    const char *const *splits = given ? given : splits_in_paths(b);
    const char **names = sn_arena_array(&b->arena, b->dataset.image_count, sizeof *names);
    int *split_of_image = sn_arena_array(&b->arena, b->dataset.image_count, sizeof(int));
    sn_map seen = { 0 };
    int count = 0;
    bool has_others = false, has_role = false;
    for (int i = 0; !b->arena.failed && i < b->dataset.image_count; i++) {
        has_others |= !*splits[i];
        const char *key = fold_name(&b->arena, splits[i]);
        split_of_image[i] = sn_index_of(&seen, key);
        if (*splits[i] && split_of_image[i] < 0) {
            split_of_image[i] = count;
            sn_index_put(&seen, &b->arena, key, count);
            names[count++] = splits[i];
            has_role |= sn_split_role_of(splits[i], false) != SN_SPLIT_NONE;
        }
    }
    if (b->arena.failed)
        return sn_fail_no_memory(error);

    /* A folder with one such name may be a class of vehicles, except in YOLO's layout. */
    const bool is_sure = given || b->dataset.format == SN_DATASET_YOLO;
    /* CelebA numbers its splits. Other values without a role may only name the images' sources. */
    has_role |= given && count > 0 && isdigit((unsigned char)names[0][0]);
    const bool is_mixed =
        is_sure ? has_role && count + has_others > 1 : sn_are_splits(names, count);
    if (!is_mixed && !(b->options.split && count > 0))
        return SN_OK;
    if (has_others && count == 1 && !b->options.split &&
        sn_split_role_of(names[0], false) == SN_SPLIT_TRAINING)
        names[count++] = "the others";
    int index;
    if (sn_choose_split(b, names, count, &index, error) != SN_OK)
        return error->status;
    keep_images(b, split_of_image, index);
    b->dataset.split = names[index];
    return SN_OK;
}

sn_status sn_check_split_was_found(const sn_dataset_builder *b, const char *path, sn_error *error)
{
    const char *wanted = b->options.split;
    if (!wanted || b->has_chosen_split || b->dataset.image_count == 0)
        return SN_OK;
    /* The dataset may be that split and no other. */
    const char *image = b->images[0].path,
               *inside = strstr(image, path) == image ? image + strlen(path) : image;
    if (strcasestr(sn_path_name(path), wanted) || strcasestr(inside, wanted))
        return SN_OK;
    return sn_fail(error, SN_BAD_ARGUMENT, "%s has no folder for --split %s", path, wanted);
}
