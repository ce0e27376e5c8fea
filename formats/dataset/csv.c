/* A table of images and their classes, with or without a header. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/base/numbers.h"
#include "core/base/sort.h"
#include "formats/dataset/dataset.h"
#include "formats/text/csv.h"
#include "formats/text/file.h"

#define LONGEST_EXTENSION 8

/* Titles by falling preference, in lower case and without their spaces and punctuation. */
static const char *const file_titles[] = {
    "file", "filename", "filepath", "path",  "image",   "imagepath", "imagename", "imagefile",
    "img",  "photo",    "picture",  "input", "imageid", "id",        NULL,
};
static const char *const label_titles[] = {
    "label",        "labels",  "class",       "classname",  "labelname",  "category",
    "categoryname", "truth",   "groundtruth", "truelabel",  "target",     "species",
    "breed",        "classid", "labelid",     "classindex", "categoryid", NULL,
};
static const char *const split_titles[] = {
    "split", "set", "subset", "partition", "phase", "usage", "dataset", NULL,
};

/* A column that says yes or no, as fastai's and CUB-200's do. */
typedef struct {
    const char *title, *yes, *no;
} split_flag;

static const split_flag split_flags[] = {
    { "isvalid", "val", "train" },          { "isval", "val", "train" },
    { "istest", "test", "train" },          { "istrain", "train", "test" },
    { "istraining", "train", "test" },      { "istrainingimg", "train", "test" },
    { "istrainingimage", "train", "test" },
};

typedef struct {
    const sn_csv_row *header; /* or NULL */
    int first_row, file_column, label_column;
    int split_column; /* or -1 */
} csv_layout;

static const char *field_at(const sn_csv_row *row, int column)
{
    const char *field = sn_csv_field(row, column);
    return field ? field : "";
}

static bool is_title(const char *text, const char *title)
{
    for (; *text; text++)
        if (isalnum((unsigned char)*text) && tolower((unsigned char)*text) != *title++)
            return false;
    return *title == '\0';
}

static int find_title(const sn_csv_row *row, const char *const *titles)
{
    for (; *titles; titles++)
        for (int column = 0; column < row->count; column++)
            if (is_title(row->fields[column], *titles))
                return column;
    return -1;
}

/* The data starts at the first image's name. Without any, it follows a header with known titles.
 */
static bool find_start(const sn_csv *table, csv_layout *layout)
{
    for (int row = 0; row < table->count; row++) {
        for (int column = 0; column < table->rows[row].count; column++) {
            if (sn_path_is_image(table->rows[row].fields[column])) {
                *layout = (csv_layout){ .first_row = row, .file_column = column };
                return true;
            }
        }
    }
    for (int row = 0; row < table->count; row++) {
        const int column = find_title(&table->rows[row], file_titles);
        if (column >= 0 && table->rows[row].count > 1) {
            *layout = (csv_layout){ .first_row = row + 1, .file_column = column };
            return true;
        }
    }
    return false;
}

static const sn_csv_row *find_header(const sn_csv *table, const csv_layout *layout)
{
    for (int row = layout->first_row - 1; row >= 0; row--)
        if (find_title(&table->rows[row], label_titles) >= 0)
            return &table->rows[row];
    const sn_csv_row *above = layout->first_row > 0 ? &table->rows[layout->first_row - 1] : NULL;
    return above && above->count > 1 ? above : NULL;
}

static const split_flag *flag_of_column(const sn_csv_row *header, int column)
{
    for (int i = 0; header && i < SN_COUNT_OF(split_flags); i++)
        if (is_title(field_at(header, column), split_flags[i].title))
            return &split_flags[i];
    return NULL;
}

static const char *split_of_row(const sn_csv_row *row, const csv_layout *layout)
{
    const char *value = field_at(row, layout->split_column);
    const split_flag *flag = flag_of_column(layout->header, layout->split_column);
    if (!flag)
        return value;
    return *value && strchr("1tTyY", *value) ? flag->yes : flag->no;
}

/* By its title, or else by its values: all are names of splits, and it is not the only label. */
static int find_split_column(const sn_csv *table, const csv_layout *layout)
{
    const int titled = layout->header ? find_title(layout->header, split_titles) : -1;
    const int labels = layout->header ? find_title(layout->header, label_titles) : -1;
    if (!table->rows || table->rows[layout->first_row].count < 3)
        return -1;
    const sn_csv_row *first = &table->rows[layout->first_row];
    for (int column = 0; titled < 0 && column < first->count; column++) {
        bool names_splits = column != labels && sn_split_role_of(first->fields[column], true);
        for (int row = layout->first_row; names_splits && row < table->count; row++) {
            const char *value = field_at(&table->rows[row], column);
            names_splits = !*value || sn_split_role_of(value, true);
        }
        if (names_splits || flag_of_column(layout->header, column))
            return column;
    }
    return titled;
}

/* Without a known title, the label is the only other column that has values, and a title if the
 * rest do: pandas writes its row numbers under none. */
static sn_status find_label_column(const sn_csv *table, csv_layout *layout, sn_error *error)
{
    const sn_csv_row *header = layout->header, *first = &table->rows[layout->first_row];
    layout->label_column = header ? find_title(header, label_titles) : -1;
    if (layout->label_column >= 0)
        return SN_OK;
    int candidates = 0;
    for (int column = 0; column < first->count; column++) {
        if (column == layout->file_column || column == layout->split_column ||
            !*first->fields[column] || (header && !*field_at(header, column)))
            continue;
        layout->label_column = column;
        candidates++;
    }
    if (candidates == 1)
        return SN_OK;
    if (candidates == 0)
        return sn_fail(error, SN_BAD_FILE, "line %d has an image but no label", first->line);
    return sn_fail(error, SN_BAD_FILE,
                   "line %d has %d columns that could be the label; give the file a header, and "
                   "call the right one \"label\"",
                   first->line, candidates);
}

static bool is_remark(const sn_csv_row *row, const csv_layout *layout)
{
    const char *file = field_at(row, layout->file_column);
    if (sn_path_is_image(file))
        return false;
    const bool repeats_header =
        layout->header && *file && strcmp(file, field_at(layout->header, layout->file_column)) == 0;
    return repeats_header || row->fields[0][0] == '#' || is_title(row->fields[0], "total");
}

/* A column of class numbers becomes "3.0" in pandas once it has a gap. */
static const char *copy_label(sn_arena *arena, const char *label)
{
    const size_t digits = strspn(label, "0123456789");
    const char *rest = label + digits;
    const bool is_whole = digits > 0 && (*rest == '.' || *rest == ',') && rest[1] == '0' &&
                          rest[1 + strspn(rest + 1, "0")] == '\0';
    return sn_arena_text(arena, label, is_whole ? digits : strlen(label));
}

typedef struct {
    sn_dataset_builder *builder;
    sn_arena *scratch;
    sn_map classes, images;
    int repeats;
    const char **splits; /* of each image, if a column gives them */
} csv_reader;

static sn_status read_row(csv_reader *r, const sn_csv_row *row, const csv_layout *layout,
                          sn_error *error)
{
    sn_dataset_builder *b = r->builder;
    const char *file = sn_dataset_copy_path(b, field_at(row, layout->file_column));
    const char *label = copy_label(&b->arena, field_at(row, layout->label_column));
    if (!file || !label)
        return sn_fail_no_memory(error);
    if (!*file || !*label)
        return sn_fail(error, SN_BAD_FILE, "line %d has no %s; fill it in or remove the line",
                       row->line, *file ? "label" : "image");

    int class_index = sn_index_of(&r->classes, label);
    if (class_index < 0) {
        class_index = b->dataset.class_count;
        sn_index_put(&r->classes, r->scratch, label, class_index);
        sn_dataset_add_class(b, (sn_dataset_class){ .name = label });
    }
    const int earlier = sn_index_of(&r->images, file);
    if (earlier >= 0 && earlier != class_index)
        return sn_fail(error, SN_BAD_FILE, "line %d labels %s \"%s\", and an earlier line \"%s\"",
                       row->line, file, label, b->classes[earlier].name);
    r->repeats += earlier >= 0;
    if (earlier < 0) {
        if (r->splits) {
            const char *split = split_of_row(row, layout);
            r->splits[b->dataset.image_count] = sn_arena_text(&b->arena, split, strlen(split));
        }
        sn_index_put(&r->images, r->scratch, file, class_index);
        sn_dataset_add_image(b, (sn_dataset_image){ .path = file, .class_index = class_index });
    }
    return b->arena.failed || r->scratch->failed ? sn_fail_no_memory(error) : SN_OK;
}

static int by_class_name(const void *a, const void *b)
{
    return strcmp(((const sn_dataset_class *)a)->name, ((const sn_dataset_class *)b)->name);
}

/* Training code numbers classes in sorted order. */
static void sort_classes(csv_reader *r)
{
    sn_dataset_builder *b = r->builder;
    int *renumbered = sn_arena_array(&b->arena, b->dataset.class_count, sizeof *renumbered);
    if (!renumbered || b->dataset.class_count == 0)
        return;
    sn_sort(b->classes, (size_t)b->dataset.class_count, sizeof *b->classes, by_class_name);
    for (int i = 0; i < b->dataset.class_count; i++)
        renumbered[sn_index_of(&r->classes, b->classes[i].name)] = i;
    for (int i = 0; i < b->dataset.image_count; i++)
        b->images[i].class_index = renumbered[b->images[i].class_index];
}

static sn_status read_table(csv_reader *r, const sn_csv *table, sn_error *error)
{
    csv_layout layout;
    if (table->count == 0)
        return SN_OK;
    if (!find_start(table, &layout))
        return sn_fail(error, SN_BAD_FILE,
                       "no column holds names of images; a dataset is a folder, a CSV of "
                       "file,label rows, a COCO JSON or a YOLO dataset's YAML");
    if (layout.first_row >= table->count)
        return SN_OK;
    layout.header = find_header(table, &layout);
    layout.split_column = find_split_column(table, &layout);
    if (layout.split_column >= 0)
        r->splits = sn_arena_array(r->scratch, table->count, sizeof *r->splits);
    sn_status status = find_label_column(table, &layout, error);
    for (int row = layout.first_row; row < table->count && status == SN_OK; row++)
        if (!is_remark(&table->rows[row], &layout))
            status = read_row(r, &table->rows[row], &layout, error);
    if (status == SN_OK)
        sort_classes(r);
    if (status == SN_OK && r->splits)
        status = sn_keep_one_split(r->builder, r->splits, error);
    if (r->repeats > 0)
        sn_dataset_warn(r->builder,
                        sn_arena_format(&r->builder->arena,
                                        "%d rows repeat an earlier one, and are left out",
                                        r->repeats));
    return status;
}

/* Labels often hold commas ("tench, Tinca tinca"), so the rarer separators win ties. */
static char choose_separator(const char *text)
{
    static const char candidates[] = "\t;,|";
    int64_t lines = 0, counts[sizeof candidates] = { 0 };
    while (*text) {
        bool seen[sizeof candidates] = { false }, is_quoted = false;
        lines += !strchr("\r\n", *text);
        for (; !strchr("\r\n", *text); text++) {
            const char *found = strchr(candidates, *text);
            is_quoted ^= *text == '"';
            if (found && !is_quoted && !seen[found - candidates]) {
                seen[found - candidates] = true;
                counts[found - candidates]++;
            }
        }
        text += *text != '\0';
    }
    int best = 0;
    for (int i = 1; candidates[i]; i++)
        if (counts[i] > counts[best])
            best = i;
    return counts[best] * 4 > lines ? candidates[best] : ' ';
}

/* Both a file's name and a label may hold spaces, so only those after a name or a quote separate.
 */
static void turn_separators_to_tabs(char *text)
{
    bool is_quoted = false;
    for (char *at = text; *at; at++) {
        is_quoted ^= *at == '"';
        if (*at != ' ' || at == text || is_quoted)
            continue;
        *at = '\0';
        const char *ending = at - text > LONGEST_EXTENSION ? at - LONGEST_EXTENSION : text;
        *at = at[-1] == '"' || sn_path_is_image(ending) ? '\t' : ' ';
    }
}

/* Leaves out empty rows, and the empty fields at the end of the others. */
static sn_status split_rows(char *text, sn_arena *arena, sn_csv *table, sn_error *error)
{
    const char separator = choose_separator(text);
    if (separator == ' ')
        turn_separators_to_tabs(text);
    sn_csv_begin(table, arena, separator == ' ' ? '\t' : separator);
    for (int number = 1; *text; number++) {
        const size_t length = strcspn(text, "\r\n");
        sn_csv_add_line(table, text, length, number);
        text += length + sn_line_break_length(text + length);
    }
    const sn_status status = sn_csv_end(table, error);
    int kept = 0;
    for (int i = 0; i < table->count; i++) {
        sn_csv_row row = table->rows[i];
        while (row.count > 0 && !*row.fields[row.count - 1])
            row.count--;
        if (row.count > 0)
            table->rows[kept++] = row;
    }
    table->count = kept;
    return status;
}

sn_status sn_read_csv_dataset(sn_dataset_builder *builder, char *text, sn_error *error)
{
    builder->dataset.format = SN_DATASET_CSV;
    sn_arena scratch = { 0 };
    sn_csv table;
    sn_status status = split_rows(text, &scratch, &table, error);
    if (status == SN_OK)
        status =
            read_table(&(csv_reader){ .builder = builder, .scratch = &scratch }, &table, error);
    sn_arena_clear(&scratch);
    return status;
}
