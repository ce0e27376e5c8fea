/* `sennet nms`: non-max suppression alone, JSON in and out. */
#include <errno.h>
#include <string.h>

#include "cli/options/options.h"
#include "cli/terminal/print.h"
#include "core/sys/files.h"
#include "core/sys/terminal.h"
#include "formats/nms/document.h"

#define DEFAULT_IOU 0.5
#define DEFAULT_MAX_DEPTH 64

static exit_status check_options(const cli_options *options)
{
    const bool is_padded_form = options->padded && !options->combined;
    const char *only_padded =
        OPTIONS_FIRST_GIVEN(options, &options->sorted_input, &options->canonical);
    const char *never_padded =
        OPTIONS_FIRST_GIVEN(options, &options->soft_sigma, &options->max_per_class,
                            &options->center, &options->overlap);
    if (is_padded_form && never_padded)
        return usage_error("--%s does not go with --padded", never_padded);
    if (!is_padded_form && only_padded)
        return usage_error("--%s needs --padded, without --combined", only_padded);
    if (options->padded && !options->max_det.given)
        return usage_error("--padded needs --max-det, the length to pad to");
    if (options->clip_boxes && !options->combined)
        return usage_error("--clip-boxes needs --combined");
    if (options->agnostic && options->combined)
        return usage_error("--agnostic does not go with --combined");
    return EXIT_OK;
}

static sn_nms_problem problem_of(const cli_options *options)
{
    const sn_nms_options suppression = {
        .iou_threshold = (float)number_or(options->iou, DEFAULT_IOU),
        .filter_scores = options->conf.given,
        .score_threshold = (float)options->conf.value,
        .max_per_class = options->max_per_class,
        .max_kept = (int)options->max_det.value,
        .soft_sigma = (float)options->soft_sigma.value,
        .overlap = (sn_overlap)options->overlap.index,
    };
    return (sn_nms_problem){
        .options = suppression,
        .keeps_nothing = options->max_det.given && suppression.max_kept == 0,
        .is_combined = options->combined,
        .is_padded = options->padded,
        .is_centered = options->center,
        .is_agnostic = options->agnostic,
        .sorted_input = options->sorted_input,
        .canonicalized_coordinates = options->canonical,
    };
}

exit_status command_nms(const cli_options *options)
{
    if (check_options(options) != EXIT_OK)
        return EXIT_USAGE;
    if (options->operand_count == 0 && sn_is_terminal(stdin))
        return usage_error("name a JSON file of boxes and scores, or pipe one in");
    const char *path = options->operand_count > 0 ? options->operands[0] : "-";
    const bool is_piped = strcmp(path, "-") == 0;
    FILE *file = is_piped ? stdin : sn_file_open(path, "rb");
    if (!file) {
        print_error("%s: cannot open: %s", path, strerror(errno));
        return EXIT_SOME_INPUTS_FAILED;
    }

    sn_error error;
    sn_nms_document document = { problem_of(options), .clips_boxes = options->clip_boxes };
    const int max_depth = options->max_depth ? options->max_depth : DEFAULT_MAX_DEPTH;
    sn_status status = sn_nms_document_read(&document, file, max_depth, &error);
    if (status == SN_OK)
        status = sn_nms_solve(&document.problem, &error);
    if (status == SN_OK)
        sn_nms_document_write_answer(&document, stdout);
    sn_nms_document_release(&document);
    if (!is_piped)
        fclose(file);
    if (status == SN_OK)
        return EXIT_OK;
    print_error("%s: %s", is_piped ? "standard input" : path, error.message);
    return status == SN_BAD_ARGUMENT ? EXIT_USAGE : EXIT_SOME_INPUTS_FAILED;
}
