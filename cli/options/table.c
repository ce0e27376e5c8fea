#include "cli/options/table.h"

#include <string.h>

#include "cli/options/options.h"
#include "formats/jobs/sinks/sinks.h"
#include "sennet_recipe.h"

enum {
    RUN = COMMAND_RUN,
    INFO = COMMAND_INFO,
    CHECK = COMMAND_CHECK,
    DIFF = COMMAND_DIFF,
    EVAL = COMMAND_EVAL,
    BENCH = COMMAND_BENCH,
    NMS = COMMAND_NMS,
    MERGE = COMMAND_MERGE,
    SIMILAR = COMMAND_SIMILAR,
    OPS = COMMAND_OPS,
    QUANTIZE = COMMAND_QUANTIZE,

    WITH_MODEL = RUN | INFO | CHECK | DIFF | EVAL | BENCH | QUANTIZE,
    WITH_TENSORS = RUN | INFO | DIFF | BENCH,
    WITH_IMAGES = RUN | INFO | DIFF | EVAL | QUANTIZE,
    WITH_STAGES = RUN | INFO | DIFF | EVAL,
    WITH_REPORT = INFO | CHECK | DIFF | EVAL | BENCH | QUANTIZE,
    ALL = WITH_MODEL | NMS | MERGE | SIMILAR | OPS,
};

#define RESULT_FORMATS "text|jsonl|json|csv|coco|coco-dataset|yolo|megadetector|npy|mot|hocr"

/* clang-format off */
#define TYPE_OF(value)                                                                     \
    _Generic(value, bool: FIELD_BOOL, const char *: FIELD_TEXT, int: FIELD_INT,            \
             uint64_t: FIELD_UINT64, option_number: FIELD_NUMBER,                          \
             option_choice: FIELD_CHOICE, sn_texts: FIELD_LIST)
/* clang-format on */
/* Names the field that takes an option's value. The field's type decides how it is stored. */
#define INTO(field)                                                                                \
    .offset = offsetof(cli_options, field), .type = TYPE_OF((cli_options){ 0 }.field)

/* The library adds the rows of GROUP_IMAGE and GROUP_OUTPUT. */
static const option_spec own_options[] = {
    /* ---- Results out ---- */
    { "output", 'o', VALUE_FILE, "FILE", RUN | MERGE, GROUP_RESULTS,
      "write the results here; from run, .npz holds the raw outputs, .png or .jpg an image "
      "output, and .mp4 a marked video",
      INTO(output) },
    { "format", 0, VALUE_CHOICE, RESULT_FORMATS, RUN | MERGE, GROUP_RESULTS,
      "the form of the results (default: by the extension of -o, else text)", INTO(format) },
    { "overwrite", 0, VALUE_NONE, NULL, RUN | MERGE | INFO, GROUP_RESULTS,
      "replace existing results, and remove the stale files of their run", INTO(overwrite) },
    { 0 }, /* the options of the sinks go here */
    { "show", 0, VALUE_NONE, NULL, RUN, GROUP_RESULTS,
      "draw each result on its image in the terminal", INTO(show) },
    { "font", 0, VALUE_FILE, "FILE", RUN, GROUP_RESULTS,
      "a font for the labels of --draw and --show", INTO(font) },
    { "yolo-scores", 0, VALUE_NONE, NULL, RUN | MERGE, GROUP_RESULTS,
      "end each line of a YOLO label file with the score", INTO(yolo_scores),
      .effect = AFFECTS_FILES },
    { "tap", 0, VALUE_TEXT, "TENSOR", RUN, GROUP_RESULTS,
      "add an intermediate value to the raw outputs; repeatable", INTO(tap),
      .effect = AFFECTS_RESULTS },
    { "trace", 0, VALUE_NONE, NULL, RUN, GROUP_RESULTS,
      "print each step with its shapes, value range and time", INTO(trace) },
    { "expect", 0, VALUE_FILE, "FILE", RUN, GROUP_RESULTS,
      "compare the results with stored ones, and fail if they differ", INTO(expect) },

    /* ---- The gates ---- */
    { "rtol", 0, VALUE_AMOUNT, "X", CHECK, GROUP_COMMAND,
      "relative tolerance (default: the case's data.json, else 1e-3)", INTO(rtol) },
    { "atol", 0, VALUE_AMOUNT, "X", CHECK, GROUP_COMMAND,
      "absolute tolerance (default: the case's data.json, else 1e-7)", INTO(atol) },
    { "model", 0, VALUE_FILE, "MODEL", CHECK, GROUP_COMMAND,
      "run this model in place of each case's own", INTO(model) },
    { "rtol", 0, VALUE_AMOUNT, "X", DIFF, GROUP_COMMAND, "relative tolerance (default: 1e-3)",
      INTO(rtol) },
    { "rtol", 0, VALUE_AMOUNT, "X", RUN, GROUP_RESULTS,
      "relative tolerance of --expect for raw outputs (default: 1e-3)", INTO(rtol) },
    { "atol", 0, VALUE_AMOUNT, "X", RUN, GROUP_RESULTS,
      "absolute tolerance of --expect for raw outputs (default: 1e-3)", INTO(atol) },
    { "atol", 0, VALUE_AMOUNT, "X", DIFF, GROUP_COMMAND,
      "absolute tolerance (default: 1e-3, and less for an output of small values)", INTO(atol) },
    { "ignore", 0, VALUE_TEXT, "OUTPUT", CHECK | DIFF | QUANTIZE, GROUP_COMMAND,
      "do not compare this output; repeatable", INTO(ignore) },
    { "layers", 0, VALUE_NONE, NULL, DIFF, GROUP_COMMAND,
      "find the first tensor that differs, and the first NaN or infinity", INTO(layers) },
    { "backend-b", 0, VALUE_CHOICE, "auto|simd|blas|reference", DIFF, GROUP_COMMAND,
      "the backend of the second model (default: that of the first)", INTO(backend_b) },
    { "samples", 0, VALUE_COUNT, "N", DIFF, GROUP_COMMAND, "random inputs to try (default: 1)",
      INTO(samples) },
    { "layers", 0, VALUE_NONE, NULL, INFO, GROUP_COMMAND,
      "list each layer with its shape, parameters and FLOPs", INTO(layers) },
    { "steps", 0, VALUE_NONE, NULL, INFO, GROUP_COMMAND,
      "list the steps that the layers become, and the rewrite rules that made them", INTO(steps) },
    { "save-recipe", 0, VALUE_FILE, "FILE", INFO, GROUP_COMMAND, "save the settings as a recipe",
      INTO(save_recipe) },
    { "images", 0, VALUE_FOLDER, "DIR", EVAL, GROUP_COMMAND, "where the dataset's images are",
      INTO(images) },
    { "split", 0, VALUE_TEXT, "NAME", EVAL, GROUP_COMMAND,
      "the part of the dataset to use (default: val)", INTO(split) },
    { "baseline", 0, VALUE_FILE, "MODEL", EVAL, GROUP_COMMAND,
      "also score this model or these results, for figures such as top1_drop", INTO(baseline) },
    { "html", 0, VALUE_FILE, "FILE", EVAL, GROUP_COMMAND,
      "write a page with curves, the confusion matrix and the worst images", INTO(html) },
    { "min", 0, VALUE_TEXT, "FIGURE=X", DIFF | EVAL | BENCH | QUANTIZE, GROUP_COMMAND,
      "fail if the figure is below X; repeatable", INTO(min) },
    { "max", 0, VALUE_TEXT, "FIGURE=X", DIFF | EVAL | BENCH | QUANTIZE, GROUP_COMMAND,
      "fail if the figure is above X; repeatable", INTO(max) },
    { "runs", 0, VALUE_COUNT, "N", BENCH, GROUP_COMMAND,
      "timed runs (default: two seconds' worth, and at least 10)", INTO(runs) },
    { "warmup", 0, VALUE_INDEX, "N", BENCH, GROUP_COMMAND,
      "untimed runs between the first run and those (default: 2)", INTO(warmup) },
    { "profile", 0, VALUE_NONE, NULL, BENCH, GROUP_COMMAND,
      "show each step's time, kernel and GFLOP/s", INTO(profile) },
    { "trace", 0, VALUE_FILE, "FILE", BENCH, GROUP_COMMAND,
      "write the steps' times as a Chrome trace", INTO(trace_file) },
    { "baseline", 0, VALUE_FILE, "MODEL", BENCH, GROUP_COMMAND,
      "run this model in turn with MODEL, and report the ratio of their times", INTO(baseline) },
    { "on-demand", 0, VALUE_NONE, NULL, BENCH, GROUP_COMMAND,
      "stay loaded; for each line N on stdin, time N runs and print a JSON line of their times",
      INTO(on_demand) },
    { "format", 0, VALUE_CHOICE, "text|json|markdown", WITH_REPORT | OPS, GROUP_RESULTS,
      "the form of the report (default: text)", INTO(format) },
    { "junit", 0, VALUE_FILE, "FILE", WITH_REPORT | RUN, GROUP_RESULTS,
      "also write a JUnit XML report", INTO(junit) },
    { "json", 0, VALUE_FILE, "FILE", WITH_REPORT, GROUP_RESULTS, "also write a JSON report",
      INTO(json) },
    { "markdown", 0, VALUE_FILE, "FILE", WITH_REPORT | RUN, GROUP_RESULTS,
      "also write a Markdown report, for a job summary", INTO(markdown) },
    { "score-tolerance", 0, VALUE_AMOUNT, "X", RUN | DIFF, GROUP_RESULTS,
      "how far apart the scores of matching results may be (default: 0.02)",
      INTO(score_tolerance) },
    { "match-iou", 0, VALUE_FRACTION, "X", RUN | DIFF | QUANTIZE, GROUP_RESULTS,
      "the overlap that matching boxes must reach (default: 0.9)", INTO(match_iou) },

    /* ---- quantize ---- */
    { "output", 'o', VALUE_FILE, "FILE", QUANTIZE, GROUP_COMMAND, "write the int8 model here",
      INTO(output) },
    { "overwrite", 0, VALUE_NONE, NULL, QUANTIZE, GROUP_COMMAND, "replace that file if it exists",
      INTO(overwrite) },
    { "samples", 0, VALUE_COUNT, "N", QUANTIZE, GROUP_COMMAND,
      "inputs to use: three quarters calibrate, and the rest check (default: 128)", INTO(samples) },

    /* ---- nms ---- */
    { "iou", 0, VALUE_AMOUNT, "X", NMS, GROUP_COMMAND,
      "the overlap past which a box is dropped (default: 0.5)", INTO(iou) },
    { "conf", 0, VALUE_NUMBER, "X", NMS, GROUP_COMMAND, "the score to exceed (default: none)",
      INTO(conf) },
    { "max-det", 0, VALUE_INDEX, "N", NMS, GROUP_COMMAND, "keep at most N boxes for each image",
      INTO(max_det) },
    { "max-per-class", 0, VALUE_COUNT, "N", NMS, GROUP_COMMAND,
      "keep at most N boxes of each class", INTO(max_per_class) },
    { "center", 0, VALUE_NONE, NULL, NMS, GROUP_COMMAND, "boxes are centre x, y, width and height",
      INTO(center) },
    { "overlap", 0, VALUE_CHOICE, "iou|smaller", NMS, GROUP_COMMAND,
      "divide the intersection by the union, or by the smaller box", INTO(overlap) },
    { "agnostic", 0, VALUE_NONE, NULL, NMS, GROUP_COMMAND, "let any class suppress any other",
      INTO(agnostic) },
    { "soft-sigma", 0, VALUE_AMOUNT, "X", NMS, GROUP_COMMAND, "soft-NMS, with TensorFlow's sigma",
      INTO(soft_sigma) },
    { "combined", 0, VALUE_NONE, NULL, NMS, GROUP_COMMAND,
      "each box has a score for every class, as in TensorFlow's combined NMS", INTO(combined) },
    { "clip-boxes", 0, VALUE_NONE, NULL, NMS, GROUP_COMMAND,
      "limit the boxes that --combined prints to 0..1", INTO(clip_boxes) },
    { "padded", 0, VALUE_NONE, NULL, NMS, GROUP_COMMAND,
      "print indices and num_valid, as TensorFlow's padded NMS does", INTO(padded) },
    { "sorted-input", 0, VALUE_NONE, NULL, NMS, GROUP_COMMAND,
      "the boxes are already in order of falling score", INTO(sorted_input) },
    { "canonical", 0, VALUE_NONE, NULL, NMS, GROUP_COMMAND,
      "each box already has its smaller corner first", INTO(canonical) },

    /* ---- merge ---- */
    { "conf", 0, VALUE_NUMBER, "X", MERGE, GROUP_COMMAND, "keep only what scores at least X",
      INTO(conf) },
    { "classes", 0, VALUE_TEXT, "A,B", MERGE, GROUP_COMMAND,
      "keep only these classes, by label or number", INTO(classes) },
    { "select", 0, VALUE_CHOICE, "found|empty|failed", MERGE, GROUP_COMMAND,
      "print only the names of the inputs in which something is left, of those in which nothing "
      "is, or of those that failed",
      INTO(select) },
    { "null", '0', VALUE_NONE, NULL, MERGE, GROUP_COMMAND,
      "end each selected name with NUL, for xargs -0", INTO(null) },
    { "partial", 0, VALUE_NONE, NULL, MERGE, GROUP_COMMAND, "accept missing and unfinished shards",
      INTO(partial) },

    /* ---- similar ---- */
    { "to", 0, VALUE_TEXT, "NAME", SIMILAR, GROUP_COMMAND,
      "list the inputs that are nearest to this one, by cosine", INTO(to) },
    { "top", 0, VALUE_COUNT, "K", SIMILAR, GROUP_COMMAND, "how many of them (default: 10)",
      INTO(top) },
    { "duplicates", 0, VALUE_FRACTION, "X", SIMILAR, GROUP_COMMAND,
      "list the groups that pairs with a cosine of at least X join", INTO(duplicates) },
    { "format", 0, VALUE_CHOICE, "text|jsonl", SIMILAR, GROUP_RESULTS,
      "the form of the lists (default: text)", INTO(format) },

    /* ---- Many inputs ---- */
    { "list", 0, VALUE_FILE, "FILE", RUN | DIFF | QUANTIZE, GROUP_MANY_INPUTS,
      "read the names of the inputs from FILE, or from stdin if it is -", INTO(list) },
    { "null", '0', VALUE_NONE, NULL, RUN | DIFF | QUANTIZE, GROUP_MANY_INPUTS,
      "the names in the list end with NUL, not with a newline", INTO(null) },
    { "resume", 0, VALUE_NONE, NULL, RUN, GROUP_MANY_INPUTS,
      "go on with an interrupted run, or start afresh if there is none", INTO(resume) },
    { "retry-failed", 0, VALUE_NONE, NULL, RUN, GROUP_MANY_INPUTS,
      "resume, and try again the inputs that failed", INTO(retry_failed) },
    { "shard", 0, VALUE_TEXT, "K/N", RUN, GROUP_MANY_INPUTS, "do only part K of N, counted from 0",
      INTO(shard) },
    { "workers", 0, VALUE_COUNT, "N", RUN | EVAL, GROUP_MANY_INPUTS,
      "images in progress at once; they divide --threads (default: one for each thread)",
      INTO(workers) },
    { "fast-decode", 0, VALUE_NONE, NULL, RUN, GROUP_MANY_INPUTS,
      "decode large JPEGs at reduced scale; scores change slightly", INTO(fast_decode),
      .effect = AFFECTS_RESULTS },

    /* ---- Video ---- */
    { "fps", 0, VALUE_AMOUNT, "N", RUN, GROUP_VIDEO,
      "take at most N frames from each second of a video (default: all)", INTO(fps),
      .effect = AFFECTS_RESULTS },
    { "track", 0, VALUE_NONE, NULL, RUN | MERGE, GROUP_VIDEO,
      "give each object a number that it keeps from frame to frame; scores below --conf only "
      "hold a track",
      INTO(track), .effect = AFFECTS_RESULTS },
    { "no-videos", 0, VALUE_NONE, NULL, RUN, GROUP_VIDEO, "pass over the videos in folders",
      INTO(no_videos), .effect = AFFECTS_RESULTS },

    /* ---- Later stages ---- */
    { "then", 0, VALUE_FILE, "MODEL", WITH_STAGES, GROUP_LATER_STAGES,
      "run this model on each detection; repeatable", INTO(then), .effect = AFFECTS_SETUP },
    { "then-set", 0, VALUE_TEXT, "NAME=VALUE", WITH_STAGES, GROUP_LATER_STAGES,
      "a setting of the --then before it, such as labels=species.txt or margin=0.1; repeatable",
      INTO(then_set), .effect = AFFECTS_SETUP },
    { "then-classes", 0, VALUE_TEXT, "A,B", WITH_STAGES, GROUP_LATER_STAGES,
      "run the --then before it only on the detections of these classes", INTO(then_classes),
      .effect = AFFECTS_SETUP },
    { "point", 0, VALUE_TEXT, "X,Y", WITH_STAGES, GROUP_LATER_STAGES,
      "with SAM's encoder and --then its decoder, segment the object at this pixel; repeatable",
      INTO(point), .effect = AFFECTS_SETUP },
    { "box", 0, VALUE_TEXT, "X1,Y1,X2,Y2", WITH_STAGES, GROUP_LATER_STAGES,
      "or the object in this box; repeatable", INTO(box), .effect = AFFECTS_SETUP },

    /* ---- Step after step ---- */
    { "steps", 0, VALUE_NONE, NULL, RUN, GROUP_MANY_INPUTS,
      "run once for each line of stdin, a JSON object of inputs, and answer with a line",
      INTO(steps) },
    { "state", 0, VALUE_TEXT, "OUT:IN", RUN, GROUP_MANY_INPUTS,
      "feed an output to an input of the next step or image; repeatable (default: the memories of "
      "an ML-Agents policy)",
      INTO(state) },
    { "no-state", 0, VALUE_NONE, NULL, RUN, GROUP_MANY_INPUTS,
      "carry no state from one to the next", INTO(no_state) },
    { "branches", 0, VALUE_TEXT, "N,N", RUN, GROUP_MANY_INPUTS,
      "choose the actions of a policy that gives log-probabilities, in branches of these sizes",
      INTO(branches) },

    /* ---- Tensors in ---- */
    { "input", 'i', VALUE_FILE, "[NAME=]FILE", WITH_TENSORS | EVAL | QUANTIZE, GROUP_TENSORS,
      "an image, .npy, .npz, .pb or plain numbers; without a name it fills the next input; "
      "repeatable",
      INTO(input), .effect = AFFECTS_SETUP },
    { "dim", 0, VALUE_TEXT, "NAME=N", WITH_TENSORS, GROUP_TENSORS,
      "fix a named dynamic size; repeatable", INTO(dim), .effect = AFFECTS_SETUP },
    { "shape", 0, VALUE_TEXT, "NAME=1,3,640,640", WITH_TENSORS, GROUP_TENSORS,
      "fix the shape of an input; repeatable", INTO(shape), .effect = AFFECTS_SETUP },
    { "batch", 0, VALUE_COUNT, "N", WITH_TENSORS, GROUP_TENSORS, "the batch size", INTO(batch) },
    { "fill", 0, VALUE_CHOICE, "zeros|ones|random", WITH_TENSORS | EVAL | QUANTIZE, GROUP_TENSORS,
      "feed the inputs that were not given", INTO(fill), .effect = AFFECTS_SETUP },

    /* ---- Engine ---- */
    /* Threads change no result. The instruction set changes the last digits, but is not marked, so
     * that a job can be requeued on another kind of node. */
    { "threads", 0, VALUE_COUNT, "N", WITH_MODEL | SIMILAR, GROUP_ENGINE,
      "threads in all (default: the CPUs allowed, up to OMP_NUM_THREADS and SLURM_CPUS_PER_TASK)",
      INTO(threads) },
    { "backend", 0, VALUE_CHOICE, "auto|simd|blas|reference", WITH_MODEL, GROUP_ENGINE,
      "tuned kernels, OpenBLAS, or plain loops without rewrites", INTO(backend),
      .effect = AFFECTS_RESULTS, .noted_default = "simd" },
    { "precision", 0, VALUE_CHOICE, "f32|bf16", WITH_MODEL & ~QUANTIZE, GROUP_ENGINE,
      "the arithmetic of float models (default: f32)", INTO(precision), .effect = AFFECTS_RESULTS },
    { "isa", 0, VALUE_TEXT, "NAME", WITH_MODEL | SIMILAR, GROUP_ENGINE,
      "the best instruction set to allow, such as portable", INTO(isa) },
    { "seed", 0, VALUE_SEED, "N", WITH_MODEL, GROUP_ENGINE,
      "for random operators and random input (default: 0)", INTO(seed), .effect = AFFECTS_RESULTS,
      .noted_default = "0" },
    { "no-noise", 0, VALUE_NONE, NULL, WITH_MODEL, GROUP_ENGINE,
      "random operators give their mean, or their likeliest choice", INTO(no_noise),
      .effect = AFFECTS_RESULTS },

    /* ---- Limits ---- */
    { "max-memory", 0, VALUE_BYTES, "SIZE", WITH_MODEL, GROUP_LIMITS,
      "memory for each worker, such as 2G (default: the machine's, or the cgroup's limit)",
      INTO(max_memory) },
    { "max-tensor-size", 0, VALUE_BYTES, "SIZE", WITH_MODEL, GROUP_LIMITS,
      "the largest tensor, and all sparse ones made dense (default: 8G)", INTO(max_tensor_size) },
    { "max-nesting", 0, VALUE_COUNT, "N", WITH_MODEL, GROUP_LIMITS,
      "subgraphs and functions inside each other, up to 500 (default: 64)", INTO(max_nesting) },
    { "max-nodes", 0, VALUE_COUNT, "N", WITH_MODEL, GROUP_LIMITS,
      "nodes, once functions are expanded (default: 2000000)", INTO(max_nodes) },
    { "timeout", 0, VALUE_AMOUNT, "SECONDS", WITH_MODEL, GROUP_LIMITS,
      "the longest that one run of the model may take, with its planning (default: no limit)",
      INTO(timeout) },
    { "max-pixels", 0, VALUE_BYTES, "N", WITH_IMAGES | BENCH, GROUP_LIMITS,
      "the largest image, in pixels (default: 256000000)", INTO(max_pixels) },
    { "max-jpeg-scans", 0, VALUE_COUNT, "N", WITH_IMAGES | BENCH, GROUP_LIMITS,
      "scans in a JPEG; a progressive one has about 10 (default: 100)", INTO(max_jpeg_scans) },
    { "max-depth", 0, VALUE_COUNT, "N", WITH_MODEL | NMS | MERGE, GROUP_LIMITS,
      "nesting in JSON and YAML files (default: 64)", INTO(max_depth) },
    { "try-newer-opset", 0, VALUE_NONE, NULL, WITH_MODEL, GROUP_LIMITS,
      "run a model of a newer opset with the newest meanings that sennet knows",
      INTO(try_newer_opset) },

    { "quiet", 'q', VALUE_NONE, NULL, ALL, GROUP_GENERAL,
      "print no notes, progress or closing summary; guesses are still shown", INTO(quiet) },
    { "help", 'h', VALUE_NONE, NULL, ALL, GROUP_GENERAL, "show the options of a command",
      INTO(help) },
    { "version", 0, VALUE_NONE, NULL, ALL, GROUP_GENERAL, "show the version", INTO(version) },
};

#define MOST_SETTINGS 128
#define MOST_ROWS (SN_COUNT_OF(own_options) + SN_FOLDER_KINDS + MOST_SETTINGS)

static option_spec option_of_sink(int kind)
{
    return (option_spec){
        .name = sn_folder_sinks[kind]->flag + strlen("--"),
        .kind = VALUE_FOLDER,
        .argument = "DIR",
        .commands = RUN,
        .group = GROUP_RESULTS,
        .help = sn_folder_sinks[kind]->help,
        .offset = offsetof(cli_options, folders) + (size_t)kind * sizeof(const char *),
        .type = FIELD_TEXT,
        .effect = AFFECTS_FILES,
    };
}

/* The library checks a setting's value itself. */
static option_spec option_of_setting(const sn_setting_info *setting)
{
    value_kind kind = setting->argument ? VALUE_TEXT : VALUE_NONE;
    if (setting->argument && strcmp(setting->argument, "FILE") == 0)
        kind = VALUE_FILE;
    return (option_spec){
        .name = setting->name,
        .kind = kind,
        .argument = setting->argument,
        .commands = WITH_IMAGES,
        .group = setting->group == SN_SETTING_IMAGE ? GROUP_IMAGE : GROUP_OUTPUT,
        .help = setting->help,
        .effect = AFFECTS_SETUP,
    };
}

static int gather_rows(option_spec *rows)
{
    int count = 0;
    for (int i = 0; i < SN_COUNT_OF(own_options); i++) {
        if (own_options[i].name)
            rows[count++] = own_options[i];
        for (int kind = SN_FOLDER_KINDS - 1; !own_options[i].name && kind >= 0; kind--)
            if (sn_folder_sinks[kind]->help)
                rows[count++] = option_of_sink(kind);
    }
    sn_setting_info setting;
    for (int i = 0; i < MOST_SETTINGS && sn_setting_at(i, &setting); i++)
        if (setting.group != SN_SETTING_REGION)
            rows[count++] = option_of_setting(&setting);
    return count;
}

const option_spec *option_at(int row)
{
    /* Filled while the command line is parsed, before there is a second thread. */
    static option_spec rows[MOST_ROWS];
    static int count;
    if (count == 0)
        count = gather_rows(rows);
    return row < count ? &rows[row] : NULL;
}

int option_count(void)
{
    int count = 0;
    while (option_at(count))
        count++;
    return count;
}

const char *option_group_title(option_group group)
{
    static const char *const titles[GROUP_COUNT] = {
        [GROUP_COMMAND] = "Options",
        [GROUP_RESULTS] = "Results",
        [GROUP_MANY_INPUTS] = "Many inputs",
        [GROUP_VIDEO] = "Video",
        [GROUP_IMAGE] = "Image to tensor",
        [GROUP_OUTPUT] = "Reading the outputs",
        [GROUP_LATER_STAGES] = "Later stages",
        [GROUP_TENSORS] = "Tensors in",
        [GROUP_ENGINE] = "Engine",
        [GROUP_LIMITS] = "Limits",
        [GROUP_GENERAL] = "General",
    };
    return titles[group];
}
