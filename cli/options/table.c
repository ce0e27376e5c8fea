#include "cli/options/table.h"

#include <string.h>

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
    OPS = COMMAND_OPS,

    WITH_MODEL = RUN | INFO | CHECK | DIFF | EVAL | BENCH,
    WITH_TENSORS = RUN | INFO | DIFF | BENCH,
    WITH_IMAGES = RUN | INFO | DIFF | EVAL,
    WITH_REPORT = INFO | CHECK | DIFF | EVAL | BENCH,
    ALL = WITH_MODEL | NMS | MERGE | OPS,
};

#define RESULT_FORMATS "text|jsonl|json|csv|coco|coco-dataset|yolo|megadetector|npy"

/* The library adds the rows of GROUP_IMAGE and GROUP_OUTPUT. */
static const option_spec own_options[] = {
    /* ---- Results out ---- */
    { "output", 'o', VALUE_FILE, "FILE", RUN | MERGE, GROUP_RESULTS,
      "write the results here; from run, .npz holds the raw outputs and .png or .jpg an image "
      "output" },
    { "format", 0, VALUE_CHOICE, RESULT_FORMATS, RUN | MERGE, GROUP_RESULTS,
      "the form of the results (default: by the extension of -o, else text)" },
    { "overwrite", 0, VALUE_NONE, NULL, RUN | MERGE | INFO, GROUP_RESULTS,
      "replace existing results, and remove the stale files of their run" },
    { "draw", 0, VALUE_FOLDER, "DIR", RUN, GROUP_RESULTS,
      "write each image with its results drawn on it" },
    { "crops", 0, VALUE_FOLDER, "DIR", RUN, GROUP_RESULTS,
      "write each detection as a picture, in a folder for its class" },
    { "font", 0, VALUE_FILE, "FILE", RUN, GROUP_RESULTS, "a font for the labels of --draw" },
    { "yolo-scores", 0, VALUE_NONE, NULL, RUN | MERGE, GROUP_RESULTS,
      "end each line of a YOLO label file with the score" },
    { "tap", 0, VALUE_TEXT, "TENSOR", RUN, GROUP_RESULTS,
      "add an intermediate value to the raw outputs; repeatable" },
    { "record", 0, VALUE_FOLDER, "DIR", RUN, GROUP_RESULTS,
      "save the values fed and produced, as DIR/input_K.pb and DIR/output_K.pb" },
    { "trace", 0, VALUE_NONE, NULL, RUN, GROUP_RESULTS,
      "print each step with its shapes, value range and time" },
    { "expect", 0, VALUE_FILE, "FILE", RUN, GROUP_RESULTS,
      "compare the results with stored ones, and fail if they differ" },

    /* ---- The gates ---- */
    { "rtol", 0, VALUE_AMOUNT, "X", CHECK, GROUP_COMMAND,
      "relative tolerance (default: the case's data.json, else 1e-3)" },
    { "atol", 0, VALUE_AMOUNT, "X", CHECK, GROUP_COMMAND,
      "absolute tolerance (default: the case's data.json, else 1e-7)" },
    { "model", 0, VALUE_FILE, "MODEL", CHECK, GROUP_COMMAND,
      "run this model in place of each case's own" },
    { "rtol", 0, VALUE_AMOUNT, "X", DIFF, GROUP_COMMAND, "relative tolerance (default: 1e-3)" },
    { "rtol", 0, VALUE_AMOUNT, "X", RUN, GROUP_RESULTS,
      "relative tolerance of --expect for raw outputs (default: 1e-3)" },
    { "atol", 0, VALUE_AMOUNT, "X", RUN, GROUP_RESULTS,
      "absolute tolerance of --expect for raw outputs (default: 1e-3)" },
    { "atol", 0, VALUE_AMOUNT, "X", DIFF, GROUP_COMMAND,
      "absolute tolerance (default: 1e-3, and less for an output of small values)" },
    { "ignore", 0, VALUE_TEXT, "OUTPUT", CHECK | DIFF, GROUP_COMMAND,
      "do not compare this output; repeatable" },
    { "layers", 0, VALUE_NONE, NULL, DIFF, GROUP_COMMAND,
      "find the first tensor that differs, and the first NaN or infinity" },
    { "backend-b", 0, VALUE_CHOICE, "auto|simd|blas|reference", DIFF, GROUP_COMMAND,
      "the backend of the second model (default: that of the first)" },
    { "samples", 0, VALUE_COUNT, "N", DIFF, GROUP_COMMAND, "random inputs to try (default: 1)" },
    { "layers", 0, VALUE_NONE, NULL, INFO, GROUP_COMMAND,
      "list each layer with its shape, parameters and FLOPs" },
    { "steps", 0, VALUE_NONE, NULL, INFO, GROUP_COMMAND,
      "list the steps that the layers become after optimisation" },
    { "save-recipe", 0, VALUE_FILE, "FILE", INFO, GROUP_COMMAND, "save the settings as a recipe" },
    { "images", 0, VALUE_FOLDER, "DIR", EVAL, GROUP_COMMAND, "where the dataset's pictures are" },
    { "split", 0, VALUE_TEXT, "NAME", EVAL, GROUP_COMMAND,
      "the part of the dataset to use (default: val)" },
    { "boxes-only", 0, VALUE_NONE, NULL, EVAL, GROUP_COMMAND,
      "let pass marks judge masks, poses or rotated boxes by their upright boxes alone" },
    { "html", 0, VALUE_FILE, "FILE", EVAL, GROUP_COMMAND,
      "write a page with curves, the confusion matrix and the worst images" },
    { "min", 0, VALUE_TEXT, "FIGURE=X", DIFF | EVAL | BENCH, GROUP_COMMAND,
      "fail if the figure is below X; repeatable" },
    { "max", 0, VALUE_TEXT, "FIGURE=X", DIFF | EVAL | BENCH, GROUP_COMMAND,
      "fail if the figure is above X; repeatable" },
    { "runs", 0, VALUE_COUNT, "N", BENCH, GROUP_COMMAND,
      "timed runs (default: two seconds' worth, and at least 10)" },
    { "warmup", 0, VALUE_INDEX, "N", BENCH, GROUP_COMMAND,
      "untimed runs between the first run and those (default: 2)" },
    { "profile", 0, VALUE_NONE, NULL, BENCH, GROUP_COMMAND,
      "show each step's time, kernel and GFLOP/s" },
    { "trace", 0, VALUE_FILE, "FILE", BENCH, GROUP_COMMAND,
      "write the steps' times as a Chrome trace" },
    { "baseline", 0, VALUE_FILE, "MODEL", BENCH, GROUP_COMMAND,
      "run this model in turn with MODEL, and report the ratio of their times" },
    { "on-demand", 0, VALUE_NONE, NULL, BENCH, GROUP_COMMAND,
      "stay loaded; for each line N on stdin, time N runs and print a JSON line of their times" },
    { "format", 0, VALUE_CHOICE, "text|json|markdown", WITH_REPORT | OPS, GROUP_RESULTS,
      "the form of the report (default: text)" },
    { "junit", 0, VALUE_FILE, "FILE", WITH_REPORT | RUN, GROUP_RESULTS,
      "also write a JUnit XML report" },
    { "json", 0, VALUE_FILE, "FILE", WITH_REPORT, GROUP_RESULTS, "also write a JSON report" },
    { "markdown", 0, VALUE_FILE, "FILE", WITH_REPORT | RUN, GROUP_RESULTS,
      "also write a Markdown report, for a job summary" },
    { "score-tolerance", 0, VALUE_AMOUNT, "X", RUN | DIFF, GROUP_RESULTS,
      "how far apart the scores of matching results may be (default: 0.02)" },
    { "match-iou", 0, VALUE_FRACTION, "X", RUN | DIFF, GROUP_RESULTS,
      "the overlap that matching boxes must reach (default: 0.9)" },

    /* ---- nms ---- */
    { "iou", 0, VALUE_AMOUNT, "X", NMS, GROUP_COMMAND,
      "the overlap past which a box is dropped (default: 0.5)" },
    { "conf", 0, VALUE_NUMBER, "X", NMS, GROUP_COMMAND, "the score to exceed (default: none)" },
    { "max-det", 0, VALUE_INDEX, "N", NMS, GROUP_COMMAND, "keep at most N boxes for each image" },
    { "max-per-class", 0, VALUE_COUNT, "N", NMS, GROUP_COMMAND, "and at most N of each class" },
    { "center", 0, VALUE_NONE, NULL, NMS, GROUP_COMMAND,
      "boxes are centre x, y, width and height" },
    { "overlap", 0, VALUE_CHOICE, "iou|smaller", NMS, GROUP_COMMAND,
      "divide the intersection by the union, or by the smaller box" },
    { "agnostic", 0, VALUE_NONE, NULL, NMS, GROUP_COMMAND, "let any class suppress any other" },
    { "soft-sigma", 0, VALUE_AMOUNT, "X", NMS, GROUP_COMMAND, "soft-NMS, with TensorFlow's sigma" },
    { "combined", 0, VALUE_NONE, NULL, NMS, GROUP_COMMAND,
      "each box has a score for every class, as in TensorFlow's combined NMS" },
    { "clip-boxes", 0, VALUE_NONE, NULL, NMS, GROUP_COMMAND,
      "limit the boxes that --combined prints to 0..1" },
    { "padded", 0, VALUE_NONE, NULL, NMS, GROUP_COMMAND,
      "print indices and num_valid, as TensorFlow's padded NMS does" },
    { "sorted-input", 0, VALUE_NONE, NULL, NMS, GROUP_COMMAND,
      "the boxes are already in order of falling score" },
    { "canonical", 0, VALUE_NONE, NULL, NMS, GROUP_COMMAND,
      "each box already has its smaller corner first" },

    /* ---- merge ---- */
    { "conf", 0, VALUE_NUMBER, "X", MERGE, GROUP_COMMAND, "keep only what scores at least X" },
    { "classes", 0, VALUE_TEXT, "A,B", MERGE, GROUP_COMMAND,
      "keep only these classes, by label or number" },
    { "select", 0, VALUE_CHOICE, "found|empty|failed", MERGE, GROUP_COMMAND,
      "print only the names of the inputs in which something is left, of those in which nothing "
      "is, or of those that failed" },
    { "null", '0', VALUE_NONE, NULL, MERGE, GROUP_COMMAND,
      "end each selected name with NUL, for xargs -0" },
    { "partial", 0, VALUE_NONE, NULL, MERGE, GROUP_COMMAND,
      "accept missing and unfinished shards" },

    /* ---- Many inputs ---- */
    { "list", 0, VALUE_FILE, "FILE", RUN | DIFF, GROUP_MANY_INPUTS,
      "read the names of the inputs from FILE, or from stdin if it is -" },
    { "null", '0', VALUE_NONE, NULL, RUN | DIFF, GROUP_MANY_INPUTS,
      "the names in the list end with NUL, not with a newline" },
    { "resume", 0, VALUE_NONE, NULL, RUN, GROUP_MANY_INPUTS,
      "go on with an interrupted run, or start afresh if there is none" },
    { "retry-failed", 0, VALUE_NONE, NULL, RUN, GROUP_MANY_INPUTS,
      "resume, and try again the inputs that failed" },
    { "shard", 0, VALUE_TEXT, "K/N", RUN, GROUP_MANY_INPUTS,
      "do only part K of N, counted from 0" },
    { "workers", 0, VALUE_COUNT, "N", RUN | EVAL, GROUP_MANY_INPUTS,
      "images in progress at once; they divide --threads (default: one for each thread)" },
    { "fast-decode", 0, VALUE_NONE, NULL, RUN, GROUP_MANY_INPUTS,
      "decode large JPEGs at reduced scale; scores change slightly" },

    /* ---- A second stage ---- */
    { "then", 0, VALUE_FILE, "MODEL", RUN, GROUP_SECOND_STAGE,
      "classify the crop of each detection with this model" },
    { "then-set", 0, VALUE_TEXT, "NAME=VALUE", RUN, GROUP_SECOND_STAGE,
      "a setting of that model, such as labels=species.txt or preset=imagenet; repeatable" },
    { "then-classes", 0, VALUE_TEXT, "A,B", RUN, GROUP_SECOND_STAGE,
      "classify only the detections of these classes" },

    /* ---- Step after step ---- */
    { "steps", 0, VALUE_NONE, NULL, RUN, GROUP_MANY_INPUTS,
      "run once for each line of stdin, a JSON object of inputs, and answer with a line" },
    { "state", 0, VALUE_TEXT, "OUT:IN", RUN, GROUP_MANY_INPUTS,
      "feed an output to an input of the next step or image; repeatable (default: the memories of "
      "an ML-Agents policy)" },
    { "no-state", 0, VALUE_NONE, NULL, RUN, GROUP_MANY_INPUTS,
      "carry no state from one to the next" },
    { "branches", 0, VALUE_TEXT, "N,N", RUN, GROUP_MANY_INPUTS,
      "choose the actions of a policy that gives log-probabilities, in branches of these sizes" },

    /* ---- Tensors in ---- */
    { "input", 'i', VALUE_FILE, "[NAME=]FILE", WITH_TENSORS | EVAL, GROUP_TENSORS,
      "an image, .npy, .npz, .pb or plain numbers; without a name it fills the next input; "
      "repeatable" },
    { "dim", 0, VALUE_TEXT, "NAME=N", WITH_TENSORS, GROUP_TENSORS,
      "fix a named dynamic size; repeatable" },
    { "shape", 0, VALUE_TEXT, "NAME=1,3,640,640", WITH_TENSORS, GROUP_TENSORS,
      "fix the shape of an input; repeatable" },
    { "batch", 0, VALUE_COUNT, "N", WITH_TENSORS, GROUP_TENSORS, "the batch size" },
    { "fill", 0, VALUE_CHOICE, "zeros|ones|random", WITH_TENSORS | EVAL, GROUP_TENSORS,
      "feed the inputs that were not given" },

    /* ---- Engine ---- */
    { "threads", 0, VALUE_COUNT, "N", WITH_MODEL, GROUP_ENGINE,
      "threads in all (default: the CPUs allowed, up to OMP_NUM_THREADS and SLURM_CPUS_PER_TASK)" },
    { "backend", 0, VALUE_CHOICE, "auto|simd|blas|reference", WITH_MODEL, GROUP_ENGINE,
      "tuned kernels, OpenBLAS, or plain loops without rewrites" },
    { "isa", 0, VALUE_TEXT, "NAME", WITH_MODEL, GROUP_ENGINE,
      "the best instruction set to allow, such as portable" },
    { "seed", 0, VALUE_SEED, "N", WITH_MODEL, GROUP_ENGINE,
      "for random operators and random input (default: 0)" },
    { "no-noise", 0, VALUE_NONE, NULL, WITH_MODEL, GROUP_ENGINE,
      "random operators give their mean, or their likeliest choice" },

    /* ---- Limits ---- */
    { "max-memory", 0, VALUE_BYTES, "SIZE", WITH_MODEL, GROUP_LIMITS,
      "memory for each worker, such as 2G (default: the machine's, or the cgroup's limit)" },
    { "max-tensor-size", 0, VALUE_BYTES, "SIZE", WITH_MODEL, GROUP_LIMITS,
      "the largest tensor (default: 8G)" },
    { "max-nesting", 0, VALUE_COUNT, "N", WITH_MODEL, GROUP_LIMITS,
      "subgraphs and functions inside each other (default: 64)" },
    { "max-nodes", 0, VALUE_COUNT, "N", WITH_MODEL, GROUP_LIMITS,
      "nodes, once functions are expanded (default: 2000000)" },
    { "timeout", 0, VALUE_AMOUNT, "SECONDS", WITH_MODEL, GROUP_LIMITS,
      "the longest that one run of the model may take (default: no limit)" },
    { "max-pixels", 0, VALUE_BYTES, "N", WITH_IMAGES | BENCH, GROUP_LIMITS,
      "the largest image, in pixels (default: 256000000)" },
    { "max-jpeg-scans", 0, VALUE_COUNT, "N", WITH_IMAGES | BENCH, GROUP_LIMITS,
      "scans in a progressive JPEG (default: 100)" },
    { "max-depth", 0, VALUE_COUNT, "N", WITH_MODEL | NMS | MERGE, GROUP_LIMITS,
      "nesting in JSON and YAML files" },
    { "try-newer-opset", 0, VALUE_NONE, NULL, WITH_MODEL, GROUP_LIMITS,
      "run a model of a newer opset with the newest meanings that sennet knows" },

    { "quiet", 'q', VALUE_NONE, NULL, ALL, GROUP_GENERAL,
      "print no notes, progress or closing summary; guesses are still shown" },
    { "help", 'h', VALUE_NONE, NULL, ALL, GROUP_GENERAL, "show the options of a command" },
    { "version", 0, VALUE_NONE, NULL, ALL, GROUP_GENERAL, "show the version" },
};

#define OWN_COUNT ((int)(sizeof own_options / sizeof own_options[0]))
#define MOST_SETTINGS 128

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
    };
}

const option_spec *option_at(int row)
{
    /* Filled while the command line is parsed, before there is a second thread. */
    static option_spec settings[MOST_SETTINGS];
    static int setting_count;
    sn_setting_info setting;
    if (setting_count == 0)
        while (setting_count < MOST_SETTINGS && sn_setting_at(setting_count, &setting))
            settings[setting_count++] = option_of_setting(&setting);
    if (row < OWN_COUNT)
        return &own_options[row];
    return row - OWN_COUNT < setting_count ? &settings[row - OWN_COUNT] : NULL;
}

int option_count(void)
{
    int count = OWN_COUNT;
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
        [GROUP_IMAGE] = "Image to tensor",
        [GROUP_OUTPUT] = "Reading the outputs",
        [GROUP_SECOND_STAGE] = "A second stage",
        [GROUP_TENSORS] = "Tensors in",
        [GROUP_ENGINE] = "Engine",
        [GROUP_LIMITS] = "Limits",
        [GROUP_GENERAL] = "General",
    };
    return titles[group];
}
