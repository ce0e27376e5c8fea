#include "cli/command.h"

#include <stddef.h>

const char *exit_status_meaning(exit_status status)
{
    static const char *const meanings[] = {
        [EXIT_OK] = "success",
        [EXIT_CHECK_FAILED] =
            "a check or pass mark failed, or the shards to merge do not make one run",
        [EXIT_USAGE] = "wrong usage, which includes results that exist already",
        [EXIT_CANNOT_RUN] = "the model cannot be loaded or run, or results cannot be written",
        [EXIT_SOME_INPUTS_FAILED] = "some inputs failed, or the only one; the others are done",
    };
    return status < sizeof meanings / sizeof meanings[0] ? meanings[status] : NULL;
}

const cli_command command_table[] = {
    {
        .id = COMMAND_RUN,
        .name = "run",
        .operands = "MODEL [IMAGE|FOLDER|-]...",
        .min_operands = 1,
        .max_operands = ANY_NUMBER,
        .summary = "run a model; print or write its results",
        .example = "run yolo11n.onnx photos/ -o found.jsonl --resume --draw marked/",
        .main = command_run,
    },
    {
        .id = COMMAND_INFO,
        .name = "info",
        .operands = "MODEL",
        .min_operands = 1,
        .max_operands = 1,
        .summary = "show a model's inputs, outputs, operators, size and settings",
        .example = "info yolo11n.onnx --layers",
        .main = command_info,
    },
    {
        .id = COMMAND_CHECK,
        .name = "check",
        .operands = "CASE...",
        .min_operands = 1,
        .max_operands = ANY_NUMBER,
        .summary = "run ONNX test cases, or folders of them",
        .example = "check cases/ --atol 1e-4 --junit report.xml",
        .main = command_check,
    },
    {
        .id = COMMAND_DIFF,
        .name = "diff",
        .operands = "MODEL_A [MODEL_B] [IMAGE|FOLDER]...",
        .min_operands = 1,
        .max_operands = ANY_NUMBER,
        .summary = "compare two models, or one model on two backends",
        .example = "diff fp32.onnx int8.onnx photos/ --atol 0.02",
        .main = command_diff,
    },
    {
        .id = COMMAND_EVAL,
        .name = "eval",
        .operands = "MODEL|RESULTS DATASET",
        .min_operands = 2,
        .max_operands = 2,
        .summary = "measure top-1 and top-5 accuracy or COCO mAP, with pass marks",
        .example = "eval yolo11n.onnx coco.yaml --min map=0.35",
        .main = command_eval,
    },
    {
        .id = COMMAND_QUANTIZE,
        .name = "quantize",
        .operands = "MODEL IMAGE|FOLDER... -o FILE",
        .min_operands = 1,
        .max_operands = ANY_NUMBER,
        .summary = "make an int8 model, calibrated and checked on your own inputs",
        .example = "quantize model.onnx photos/ -o small.onnx",
        .main = command_quantize,
    },
    {
        .id = COMMAND_BENCH,
        .name = "bench",
        .operands = "MODEL",
        .min_operands = 1,
        .max_operands = 1,
        .summary = "measure latency, throughput, load time and peak memory",
        .example = "bench resnet50.onnx --threads 1 --profile",
        .main = command_bench,
    },
    {
        .id = COMMAND_NMS,
        .name = "nms",
        .operands = "[FILE]",
        .min_operands = 0,
        .max_operands = 1,
        .summary = "non-max suppression alone, JSON in and out",
        .example = "nms boxes.json --iou 0.5",
        .main = command_nms,
    },
    {
        .id = COMMAND_MERGE,
        .name = "merge",
        .operands = "FILE...",
        .min_operands = 1,
        .max_operands = ANY_NUMBER,
        .summary = "join the results of shards; filter, select or convert saved results",
        .example = "merge shard-*.jsonl --conf 0.5 -o found.csv",
        .main = command_merge,
    },
    {
        .id = COMMAND_SIMILAR,
        .name = "similar",
        .operands = "VECTORS.npy",
        .min_operands = 1,
        .max_operands = 1,
        .summary = "find neighbours or near-duplicates among saved embeddings",
        .example = "similar vectors.npy --duplicates 0.95",
        .main = command_similar,
    },
    {
        .id = COMMAND_OPS,
        .name = "ops",
        .operands = "",
        .min_operands = 0,
        .max_operands = 0,
        .summary = "list the supported operators and opsets",
        .example = "ops --format json",
        .main = command_ops,
    },
};

const int command_count = sizeof command_table / sizeof command_table[0];

sn_phrase command_names(unsigned commands, const char *separator)
{
    sn_phrase names = { "" };
    for (int i = 0; i < command_count; i++)
        if (commands & command_table[i].id)
            sn_text_append(names.text, sizeof names.text, "%s%s", names.text[0] ? separator : "",
                           command_table[i].name);
    return names;
}
