/* `sennet nms`: non-max suppression alone, JSON in and out. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "cli/nms/answer.h"
#include "cli/options/options.h"
#include "cli/terminal/print.h"

#define DEFAULT_IOU 0.5
#define DEFAULT_MAX_DEPTH 64

static bool is_tensorflow_padded(const cli_options *options)
{
    return options_has(options, "padded") && !options_has(options, "combined");
}

static exit_status check_options(const cli_options *options)
{
    static const char *const only_padded[] = { "sorted-input", "canonical", NULL };
    static const char *const never_padded[] = { "soft-sigma", "max-per-class", "center", "overlap",
                                                NULL };
    const bool is_padded = is_tensorflow_padded(options);
    for (const char *const *name = is_padded ? never_padded : only_padded; *name; name++)
        if (options_has(options, *name))
            return usage_error(is_padded ? "--%s does not go with --padded"
                                         : "--%s needs --padded, without --combined",
                               *name);
    if (options_has(options, "padded") && !options_has(options, "max-det"))
        return usage_error("--padded needs --max-det, the length to pad to");
    if (options_has(options, "clip-boxes") && !options_has(options, "combined"))
        return usage_error("--clip-boxes needs --combined");
    if (options_has(options, "agnostic") && options_has(options, "combined"))
        return usage_error("--agnostic does not go with --combined");
    return EXIT_OK;
}

static sn_nms_options read_options(const cli_options *options)
{
    return (sn_nms_options){
        .iou_threshold = (float)options_number(options, "iou", DEFAULT_IOU),
        .filter_scores = options_has(options, "conf"),
        .score_threshold = (float)options_number(options, "conf", 0),
        .max_per_class = options_int(options, "max-per-class", 0),
        .max_kept = options_int(options, "max-det", 0),
        .soft_sigma = (float)options_number(options, "soft-sigma", 0),
        .overlap = options_is(options, "overlap", "smaller") ? SN_OVERLAP_SMALLER : SN_OVERLAP_IOU,
    };
}

static sn_status suppress_image(const cli_options *options, const nms_problem *problem,
                                const nms_image *image, sn_nms_result *kept, sn_error *error)
{
    const sn_nms_options settings = read_options(options);
    sn_box_form form = options_has(options, "center") ? SN_BOXES_CENTER : SN_BOXES_CORNERS;
    if (image->box_values == 5)
        form = SN_BOXES_ROTATED;

    if (problem->is_combined) {
        const sn_nms_combined_input input = { image->count, image->class_count, image->box_sets > 1,
                                              form,         image->boxes,       image->scores };
        return sn_nms_combined(&input, &settings, kept, error);
    }
    const sn_nms_input input = { image->count, form, image->boxes, image->scores,
                                 options_has(options, "agnostic") ? NULL : image->classes };
    return sn_nms(&input, &settings, kept, error);
}

static sn_status check_padded_input(const cli_options *options, const nms_problem *problem,
                                    sn_error *error)
{
    for (int i = 0; i < problem->image_count; i++) {
        const nms_image *image = &problem->images[i];
        if (image->count != problem->images[0].count)
            return sn_fail(error, SN_BAD_SHAPE,
                           "--padded needs as many boxes in each image, but image %d has %d and "
                           "image 0 has %d",
                           i, image->count, problem->images[0].count);
        if (image->box_values != 4)
            return sn_fail(error, SN_BAD_SHAPE, "--padded takes no rotated boxes");
        if (image->classes && !options_has(options, "agnostic"))
            return sn_fail(error, SN_BAD_ARGUMENT,
                           "--padded knows no classes; add --agnostic to ignore them");
    }
    return SN_OK;
}

/* `indices` has room for every box. Padding past that is left to the printing. */
static sn_status suppress_padded(const cli_options *options, const nms_answer *answer,
                                 int32_t *indices, sn_error *error)
{
    const nms_problem *problem = answer->problem;
    if (check_padded_input(options, problem, error) != SN_OK)
        return error->status;
    const sn_nms_options common = read_options(options);
    const sn_nms_batch input = { problem->image_count, problem->images[0].count, problem->boxes,
                                 problem->scores };
    const sn_nms_padded_options settings = {
        .max_output_size = common.max_kept < input.count ? common.max_kept : input.count,
        .iou_threshold = common.iou_threshold,
        .filter_scores = common.filter_scores,
        .score_threshold = common.score_threshold,
        .sorted_input = options_has(options, "sorted-input"),
        .canonicalized_coordinates = options_has(options, "canonical"),
    };
    int32_t *counts = calloc((size_t)input.batch, sizeof *counts);
    if (!counts)
        return sn_fail_no_memory(error);
    const sn_status status = sn_nms_padded(&input, &settings, indices, counts, error);
    for (size_t i = 0; i < (size_t)input.batch; i++)
        answer->kept[i] = (sn_nms_result){ .indices = indices + i * settings.max_output_size,
                                           .count = counts[i] };
    free(counts);
    return status;
}

static sn_status suppress(const cli_options *options, const nms_answer *answer, int32_t *indices,
                          float *scores, sn_error *error)
{
    if (is_tensorflow_padded(options))
        return suppress_padded(options, answer, indices, error);
    if (options_int(options, "max-det", -1) == 0)
        return SN_OK;

    const nms_problem *problem = answer->problem;
    for (int i = 0; i < problem->image_count; i++) {
        const ptrdiff_t first = problem->images[i].scores - problem->scores;
        answer->kept[i] = (sn_nms_result){ .indices = indices + first, .scores = scores + first };
        if (suppress_image(options, problem, &problem->images[i], &answer->kept[i], error) != SN_OK)
            return error->status;
    }
    return SN_OK;
}

static sn_status solve(const cli_options *options, const nms_problem *problem, sn_error *error)
{
    size_t room = 1;
    for (int i = 0; i < problem->image_count; i++)
        room += (size_t)problem->images[i].count * problem->images[i].class_count;
    int32_t *indices = calloc(room, sizeof *indices);
    float *scores = calloc(room, sizeof *scores);
    const nms_answer answer = {
        .problem = problem,
        .kept = calloc((size_t)problem->image_count + 1, sizeof *answer.kept),
        .is_padded = options_has(options, "padded"),
        .padded_length = options_int(options, "max-det", 0),
        .clip_boxes = options_has(options, "clip-boxes"),
    };

    sn_status status = SN_NO_MEMORY;
    if (indices && scores && answer.kept)
        status = suppress(options, &answer, indices, scores, error);
    else
        sn_fail_no_memory(error);
    if (status == SN_OK)
        nms_answer_print(&answer);
    free(answer.kept);
    free(scores);
    free(indices);
    return status;
}

exit_status command_nms(const cli_options *options)
{
    if (check_options(options) != EXIT_OK)
        return EXIT_USAGE;
    if (options->operand_count == 0 && sn_is_terminal(stdin))
        return usage_error("name a JSON file of boxes and scores, or pipe one in");
    const char *path = options->operand_count > 0 ? options->operands[0] : "-";
    const bool is_piped = strcmp(path, "-") == 0;
    FILE *file = is_piped ? stdin : fopen(path, "rb");
    if (!file) {
        print_error("%s: cannot open: %s", path, strerror(errno));
        return EXIT_SOME_INPUTS_FAILED;
    }

    sn_error error;
    nms_problem problem = { .is_combined = options_has(options, "combined") };
    sn_status status = nms_problem_read(
        &problem, file, options_int(options, "max-depth", DEFAULT_MAX_DEPTH), &error);
    if (status == SN_OK)
        status = solve(options, &problem, &error);
    nms_problem_release(&problem);
    if (!is_piped)
        fclose(file);
    if (status == SN_OK)
        return EXIT_OK;
    print_error("%s: %s", is_piped ? "standard input" : path, error.message);
    return status == SN_BAD_ARGUMENT ? EXIT_USAGE : EXIT_SOME_INPUTS_FAILED;
}
