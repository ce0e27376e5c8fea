/* A parsed command line. Each option has a field, which its row in table.c names. An option that
 * was not given, or that this command does not take, leaves its field zeroed. An sn_texts
 * makes an option repeatable; of any other, the last value wins. */
#ifndef CLI_OPTIONS_OPTIONS_H
#define CLI_OPTIONS_OPTIONS_H

#include <stdbool.h>
#include <stdint.h>

#include "cli/options/table.h"
#include "core/base/arena.h"
#include "core/base/texts.h"
#include "formats/jobs/sinks/list.h"

/* For a number of which 0 is a value like any other. */
typedef struct {
    bool given;
    double value;
} option_number;

typedef struct {
    const char *word; /* NULL if not given */
    int index;        /* among the table's words, of which the first is the default */
} option_choice;

typedef struct {
    const option_spec *spec;
    const char *text; /* "" for a switch */
} given_option;

struct cli_options {
    const cli_command *command;
    char *const *operands;
    int operand_count;
    given_option *given; /* in the order typed */
    int given_count;
    sn_arena arena; /* of the names that wildcards stand for */

    /* Results */
    bool show;
    const char *output, *font;
    const char *folders[SN_FOLDER_KINDS];
    option_choice format;
    sn_texts tap;
    bool overwrite, yolo_scores, trace;

    /* Reports and pass marks */
    const char *expect, *junit, *json, *markdown;
    option_number rtol, atol, score_tolerance, match_iou;
    sn_texts ignore, min, max;

    /* info, check, diff and eval */
    const char *save_recipe, *model, *images, *split, *html;
    option_choice backend_b;
    int samples;
    bool layers;

    /* bench */
    const char *trace_file, *baseline;
    int runs;
    option_number warmup;
    bool profile, on_demand;

    /* nms and merge. In other commands, the options of these names are settings. */
    option_number iou, conf, max_det, soft_sigma;
    int max_per_class;
    option_choice overlap, select;
    const char *classes;
    bool center, agnostic, combined, clip_boxes, padded, sorted_input, canonical, partial;

    /* similar */
    const char *to;
    int top;
    option_number duplicates;

    /* Many inputs */
    const char *list, *shard;
    int workers;
    bool null, resume, retry_failed, fast_decode;

    /* Video */
    option_number fps;
    bool track, no_videos;

    /* Later stages. Their order is in `given`. */
    sn_texts then, then_set, then_classes, point, box;

    /* Step after step */
    sn_texts state;
    const char *branches;
    bool steps, no_state;

    /* Tensors in */
    sn_texts input, dim, shape;
    int batch;
    option_choice fill;

    /* Engine */
    int threads;
    option_choice backend, precision;
    const char *isa;
    uint64_t seed;
    bool no_noise;

    /* Limits */
    uint64_t max_memory, max_tensor_size, max_pixels;
    int max_nesting, max_nodes, max_jpeg_scans, max_depth;
    option_number timeout;
    bool try_newer_opset;

    bool quiet, help, version;
};

/* `argv[0]` is skipped. Prints what is wrong. Release the options whatever the outcome. */
exit_status options_parse(cli_options *options, const cli_command *command, int argc, char **argv);
void options_release(cli_options *options);

double number_or(option_number number, double fallback);
bool choice_is(option_choice choice, const char *word);

/* The library parses the settings of GROUP_IMAGE and GROUP_OUTPUT, so they have no fields. This
 * gives what was typed for one, or NULL. */
const char *options_setting(const cli_options *options, const char *name);

/* The name of the first of some options that was given, or NULL. It serves to refuse options that
 * do not go together: OPTIONS_FIRST_GIVEN(options, &options->show, &options->font). */
#define OPTIONS_FIRST_GIVEN(options, ...)                                                          \
    options_first_given(options, (const void *const[]){ __VA_ARGS__, NULL })
const char *options_first_given(const cli_options *options, const void *const *fields);

/* Calls `note` with each value of the options that the table marks with `effect`, as in
 * ("--tap", "logits"). Two runs whose options have the same effect give the same calls. */
typedef void option_note(void *context, const char *flag, const char *value);
void options_describe(const cli_options *options, option_effect effect, option_note *note,
                      void *context);

#endif
