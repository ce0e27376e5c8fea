#include "cli/options/table.h"

#include <stddef.h>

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

const option_spec option_table[] = {
    /* ---- The gates ---- */
    { "rtol", 0, VALUE_AMOUNT, "X", CHECK | DIFF, GROUP_COMMAND,
      "relative tolerance (default: the case's data.json, else 1e-3)" },
    { "atol", 0, VALUE_AMOUNT, "X", CHECK | DIFF, GROUP_COMMAND,
      "absolute tolerance (default: the case's data.json, else 1e-7)" },
    { "ignore", 0, VALUE_TEXT, "OUTPUT", CHECK | DIFF, GROUP_COMMAND,
      "do not compare this output; repeatable" },
    { "layers", 0, VALUE_NONE, NULL, DIFF, GROUP_COMMAND,
      "find the first tensor that differs, and the first NaN or infinity" },
    { "backend-b", 0, VALUE_CHOICE, "auto|simd|blas|reference", DIFF, GROUP_COMMAND,
      "the backend of the second model" },
    { "layers", 0, VALUE_NONE, NULL, INFO, GROUP_COMMAND,
      "list each layer with its shape, parameters and FLOPs" },
    { "steps", 0, VALUE_NONE, NULL, INFO, GROUP_COMMAND,
      "list the steps that the layers become after optimisation" },
    { "write-recipe", 0, VALUE_FILE, "FILE", INFO, GROUP_COMMAND, "save the settings as a recipe" },
    { "images", 0, VALUE_FOLDER, "DIR", EVAL, GROUP_COMMAND, "where the dataset's pictures are" },
    { "html", 0, VALUE_FILE, "FILE", EVAL, GROUP_COMMAND,
      "write a page with curves, the confusion matrix and the worst images" },
    { "min", 0, VALUE_TEXT, "FIGURE=X", DIFF | EVAL | BENCH, GROUP_COMMAND,
      "fail if the figure is below X; repeatable" },
    { "max", 0, VALUE_TEXT, "FIGURE=X", DIFF | EVAL | BENCH, GROUP_COMMAND,
      "fail if the figure is above X; repeatable" },
    { "runs", 0, VALUE_COUNT, "N", BENCH, GROUP_COMMAND, "timed runs" },
    { "warmup", 0, VALUE_INDEX, "N", BENCH, GROUP_COMMAND, "untimed runs before them" },
    { "profile", 0, VALUE_NONE, NULL, BENCH, GROUP_COMMAND, "time each layer" },
    { "baseline", 0, VALUE_FILE, "MODEL", BENCH, GROUP_COMMAND,
      "run this model in turn with MODEL, and report the ratio of their times" },
    { "format", 0, VALUE_CHOICE, "text|json|markdown", WITH_REPORT | OPS, GROUP_RESULTS,
      "the form of the report (default: text)" },
    { "junit", 0, VALUE_FILE, "FILE", WITH_REPORT, GROUP_RESULTS, "also write a JUnit XML report" },
    { "markdown", 0, VALUE_FILE, "FILE", WITH_REPORT, GROUP_RESULTS,
      "also write a Markdown report, for a job summary" },

    /* ---- nms ---- */
    { "iou", 0, VALUE_AMOUNT, "X", NMS, GROUP_COMMAND, "the overlap past which a box is dropped" },
    { "conf", 0, VALUE_NUMBER, "X", NMS, GROUP_COMMAND, "the score to exceed (default: none)" },
    { "max-det", 0, VALUE_INDEX, "N", NMS, GROUP_COMMAND, "keep at most N boxes for each image" },
    { "agnostic", 0, VALUE_NONE, NULL, NMS, GROUP_COMMAND, "let any class suppress any other" },
    { "soft-sigma", 0, VALUE_AMOUNT, "X", NMS, GROUP_COMMAND, "soft-NMS, with TensorFlow's sigma" },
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

    /* ---- Results out ---- */
    { "output", 'o', VALUE_FILE, "FILE", RUN | MERGE, GROUP_RESULTS,
      "write the results here; from run, .npz holds the raw outputs and .png or .jpg an image "
      "output" },
    { "format", 0, VALUE_CHOICE, RESULT_FORMATS, RUN | MERGE, GROUP_RESULTS,
      "the form of the results (default: by the extension of -o, else text)" },
    { "overwrite", 0, VALUE_NONE, NULL, RUN | MERGE | INFO, GROUP_RESULTS,
      "replace existing results" },
    { "draw", 0, VALUE_FOLDER, "DIR", RUN, GROUP_RESULTS,
      "write each image with its results drawn on it" },
    { "crops", 0, VALUE_FOLDER, "DIR", RUN, GROUP_RESULTS,
      "write each detection as a picture, in a folder for its class" },
    { "tap", 0, VALUE_TEXT, "TENSOR", RUN, GROUP_RESULTS,
      "add an intermediate value to the raw outputs; repeatable" },
    { "record", 0, VALUE_FOLDER, "DIR", RUN, GROUP_RESULTS,
      "save the values fed and produced, as DIR/input_K.pb and DIR/output_K.pb" },
    { "trace", 0, VALUE_NONE, NULL, RUN, GROUP_RESULTS,
      "print each step with its shapes, value range and time" },
    { "expect", 0, VALUE_FILE, "FILE", RUN, GROUP_RESULTS,
      "compare the results with stored ones, and fail if they differ" },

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
    { "workers", 0, VALUE_COUNT, "N", RUN, GROUP_MANY_INPUTS,
      "images in progress at once; they divide --threads (default: one for each thread)" },
    { "fast-decode", 0, VALUE_NONE, NULL, RUN, GROUP_MANY_INPUTS,
      "decode large JPEGs at reduced scale; scores change slightly" },

    /* ---- Image to tensor ---- */
    { "size", 0, VALUE_TEXT, "WxH", WITH_IMAGES, GROUP_IMAGE, "the size of the model's input" },
    { "fit", 0, VALUE_CHOICE, "stretch|letterbox|letterbox-topleft|letterbox-rect|crop|none",
      WITH_IMAGES, GROUP_IMAGE, "how an image is brought to that size" },
    { "pad", 0, VALUE_TEXT, "LEVEL", WITH_IMAGES, GROUP_IMAGE, "the grey of a letterbox's bars" },
    { "short-side", 0, VALUE_COUNT, "N", WITH_IMAGES, GROUP_IMAGE, "the resize before a crop" },
    { "filter", 0, VALUE_CHOICE, "nearest|linear|area|bilinear|bicubic", WITH_IMAGES, GROUP_IMAGE,
      "linear is OpenCV's, without antialiasing; bilinear and bicubic are Pillow's, with it" },
    { "layout", 0, VALUE_CHOICE, "nchw|nhwc", WITH_IMAGES, GROUP_IMAGE, "the order of the axes" },
    { "channels", 0, VALUE_CHOICE, "rgb|bgr|gray|rgba", WITH_IMAGES, GROUP_IMAGE,
      "the channels and their order" },
    { "scale", 0, VALUE_TEXT, "X", WITH_IMAGES, GROUP_IMAGE,
      "value = (pixel * scale - mean) / std (default: 1/255 for float inputs)" },
    { "mean", 0, VALUE_TEXT, "A,B,C", WITH_IMAGES, GROUP_IMAGE, "subtracted from each channel" },
    { "std", 0, VALUE_TEXT, "A,B,C", WITH_IMAGES, GROUP_IMAGE, "divides each channel" },
    { "preset", 0, VALUE_TEXT, "NAME", WITH_IMAGES, GROUP_IMAGE, "the settings of a model family" },
    { "recipe", 0, VALUE_FILE, "FILE", WITH_IMAGES, GROUP_IMAGE,
      "settings from a file; a flag beats a recipe, and a recipe beats the model's metadata" },

    /* ---- Reading the outputs ---- */
    { "task", 0, VALUE_CHOICE, "auto|raw|classify|detect|segment|pose|obb|image|text", WITH_IMAGES,
      GROUP_OUTPUT, "what the outputs mean" },
    { "head", 0, VALUE_TEXT, "NAME", WITH_IMAGES, GROUP_OUTPUT,
      "a detector's output layout: yolov5, yolov8, end2end, yolox, boxes-scores, rtdetr, detr, "
      "nanodet, ..." },
    { "labels", 0, VALUE_FILE, "FILE", WITH_IMAGES, GROUP_OUTPUT, "the names of the classes" },
    { "top", 0, VALUE_COUNT, "K", WITH_IMAGES, GROUP_OUTPUT, "classes to report (default: 5)" },
    { "conf", 0, VALUE_FRACTION, "X", WITH_IMAGES, GROUP_OUTPUT,
      "the score that a detection must exceed (default: 0.25)" },
    { "iou", 0, VALUE_FRACTION, "X", WITH_IMAGES, GROUP_OUTPUT,
      "the overlap past which a box is dropped (default: the head's own, else 0.45)" },
    { "max-det", 0, VALUE_COUNT, "N", WITH_IMAGES, GROUP_OUTPUT,
      "detections to keep for each image (default: 300)" },
    { "classes", 0, VALUE_TEXT, "A,B", WITH_IMAGES, GROUP_OUTPUT,
      "keep only these classes, by label or number" },
    { "agnostic", 0, VALUE_NONE, NULL, WITH_IMAGES, GROUP_OUTPUT,
      "let any class suppress any other" },
    { "tile", 0, VALUE_TEXT, "WxH", WITH_IMAGES, GROUP_OUTPUT,
      "run on tiles of this size, to find small objects in huge images" },
    { "tile-overlap", 0, VALUE_FRACTION, "X", WITH_IMAGES, GROUP_OUTPUT,
      "the share of a tile that its neighbour covers too (default: 0.2)" },

    /* ---- A second stage ---- */
    { "then", 0, VALUE_FILE, "MODEL", RUN, GROUP_SECOND_STAGE,
      "classify the crop of each detection with this model" },
    { "then-set", 0, VALUE_TEXT, "NAME=VALUE", RUN, GROUP_SECOND_STAGE,
      "a setting of that model, such as labels=species.txt or preset=imagenet; repeatable" },
    { "then-classes", 0, VALUE_TEXT, "A,B", RUN, GROUP_SECOND_STAGE,
      "classify only the detections of these classes" },

    /* ---- Tensors in ---- */
    { "input", 'i', VALUE_FILE, "[NAME=]FILE", WITH_TENSORS, GROUP_TENSORS,
      "an image, .npy, .npz, .pb or plain numbers; without a name it fills the next input; "
      "repeatable" },
    { "dim", 0, VALUE_TEXT, "NAME=N", WITH_TENSORS, GROUP_TENSORS,
      "fix a named dynamic size; repeatable" },
    { "shape", 0, VALUE_TEXT, "NAME=1,3,640,640", WITH_TENSORS, GROUP_TENSORS,
      "fix the shape of an input; repeatable" },
    { "batch", 0, VALUE_COUNT, "N", WITH_TENSORS | EVAL, GROUP_TENSORS, "the batch size" },
    { "fill", 0, VALUE_CHOICE, "zeros|ones|random", WITH_TENSORS, GROUP_TENSORS,
      "feed the inputs that were not given" },

    /* ---- Engine ---- */
    { "threads", 0, VALUE_COUNT, "N", WITH_MODEL, GROUP_ENGINE,
      "(default: the CPUs within the affinity mask and the CPU quota)" },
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
      "memory for running the model, such as 2G (default: the machine's)" },
    { "max-tensor-size", 0, VALUE_BYTES, "SIZE", WITH_MODEL, GROUP_LIMITS,
      "the largest tensor (default: 8G)" },
    { "max-nesting", 0, VALUE_COUNT, "N", WITH_MODEL, GROUP_LIMITS,
      "subgraphs and functions inside each other (default: 64)" },
    { "max-nodes", 0, VALUE_COUNT, "N", WITH_MODEL, GROUP_LIMITS,
      "nodes, once functions are expanded (default: 2000000)" },
    { "timeout", 0, VALUE_AMOUNT, "SECONDS", WITH_MODEL, GROUP_LIMITS,
      "the longest that one run of the model may take (default: no limit)" },
    { "max-pixels", 0, VALUE_BYTES, "N", WITH_IMAGES | BENCH, GROUP_LIMITS,
      "the largest image, in pixels" },
    { "max-jpeg-scans", 0, VALUE_COUNT, "N", WITH_IMAGES | BENCH, GROUP_LIMITS,
      "scans in a progressive JPEG" },
    { "max-depth", 0, VALUE_COUNT, "N", WITH_MODEL | NMS | MERGE, GROUP_LIMITS,
      "nesting in JSON and YAML files" },
    { "try-newer-opset", 0, VALUE_NONE, NULL, WITH_MODEL, GROUP_LIMITS,
      "run a model of a newer opset with the newest meanings that sennet knows" },

    { "quiet", 'q', VALUE_NONE, NULL, ALL, GROUP_GENERAL,
      "print no notes, progress or closing summary" },
    { "help", 'h', VALUE_NONE, NULL, ALL, GROUP_GENERAL, "show the options of a command" },
    { "version", 0, VALUE_NONE, NULL, ALL, GROUP_GENERAL, "show the version" },
};

const int option_count = sizeof option_table / sizeof option_table[0];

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
