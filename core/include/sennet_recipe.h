/* Working out how to feed a model and read it: settings, presets, recipe files, the model's own
 * metadata, and label files. Conventions are in sennet.h. */
#ifndef SENNET_RECIPE_H
#define SENNET_RECIPE_H

#include "sennet_codec.h"
#include "sennet_task.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Settings ---- */

/* A setting's name is that of its flag, without the dashes, and its key in a recipe file. */

typedef enum {
    SN_SETTING_IMAGE,   /* from a picture to a tensor */
    SN_SETTING_OUTPUTS, /* reading the outputs */
    SN_SETTING_REGION,  /* what a later stage runs on; these are no flags */
} sn_setting_group;

typedef struct {
    const char *name;     /* "size" */
    const char *argument; /* "WxH"; NULL for a switch */
    const char *help;     /* one short line */
    sn_setting_group group;
} sn_setting_info;

typedef struct {
    const char *name, *summary;
} sn_preset_info;

/* Both return false past the last. Heads are listed by sn_head_at. */
SN_API bool sn_setting_at(int index, sn_setting_info *out);
SN_API bool sn_preset_at(int index, sn_preset_info *out);

/* What the user asked for. */
typedef struct sn_settings sn_settings;

SN_API sn_status sn_settings_create(sn_settings **out, sn_error *error);
SN_API void sn_settings_destroy(sn_settings *settings);
/* Copies `value`, which replaces any earlier one. A switch takes "true", "false", or NULL for
 * "true". An unknown name or a malformed value is SN_BAD_ARGUMENT, and the message names the flag.
 */
SN_API sn_status sn_settings_set(sn_settings *settings, const char *name, const char *value,
                                 sn_error *error);
SN_API const char *sn_settings_get(const sn_settings *settings, const char *name); /* or NULL */
/* Adds a later stage, and gives the settings of its model, which `settings` owns. Stages that are
 * added here take the place of a recipe file's. */
SN_API sn_status sn_settings_add_stage(sn_settings *settings, const char *model_path,
                                       sn_settings **stage, sn_error *error);

/* ---- Setups ---- */

/* The settings resolved for one model. A flag beats a recipe file, which beats the model's
 * metadata and side files, which beat a guess. It never changes, so threads may share it. */
typedef struct sn_setup sn_setup;

typedef struct {
    const char *input; /* the input that takes the picture; default: the first that can */
    /* Where a flag is needed to read the outputs, fall back to SN_TASK_RAW and put the question in
     * a note, instead of failing. */
    bool lenient;
    /* Used in place of sennet's own defaults and guesses, but beaten by everything else. */
    const sn_settings *defaults;
    sn_limits limits; /* for the trial run of a model that does not declare its outputs' shapes */
    int max_depth;    /* of nesting in recipes, side files and labels; default 64 */
    /* Succeed even if the model's preprocessing is not implemented, for a caller that may feed it
     * tensors. That caller asks sn_setup_check_images before it feeds an image. */
    bool may_lack_images;
    /* If not NULL, these labels and the settings are all that an earlier setup came to. No file,
     * metadata or guess adds to them, and a setting that does not apply is no error. */
    const sn_labels *settled_labels;
    bool is_later_stage;  /* the model will run on the detections of another */
    bool try_newer_opset; /* for loading the models of later stages, as are the limits */
    /* If not NULL, it turns the name of a later stage's model into the path of a file, which must
     * outlive the setup. The library itself takes every name for a path. */
    sn_status (*find_model)(const char *name, const char **path, sn_error *error);
} sn_setup_options;

/* `model_path` is where to look for a recipe and side files; NULL for nowhere. `settings` may be
 * NULL, and is copied. The model must outlive the setup. A model that takes no picture gets
 * SN_TASK_RAW, unless a task is asked for. SN_BAD_ARGUMENT means that the user must give or change
 * a flag, which the message names. */
SN_API sn_status sn_setup_create(sn_model *model, const char *model_path,
                                 const sn_settings *settings, const sn_setup_options *options,
                                 sn_setup **out, sn_error *error);
SN_API void sn_setup_destroy(sn_setup *setup);

/* It has the later stages, whose models the setup has loaded and owns. */
SN_API const sn_recipe *sn_setup_recipe(const sn_setup *setup);
SN_API const sn_setup *sn_setup_later(const sn_setup *setup, int index); /* NULL past the last */
/* SN_BAD_ARGUMENT if the model's files ask for preprocessing that is not implemented, and the
 * settings give none in its place. */
SN_API sn_status sn_setup_check_images(const sn_setup *setup, sn_error *error);
/* How to feed a picture to any input, for models that take several. */
SN_API sn_status sn_setup_preprocess(const sn_setup *setup, const char *input, sn_preprocess *out,
                                     sn_error *error);
/* How to decode image files for an input, or for the recipe's if `input` is NULL. The limits are
 * left at their defaults. */
SN_API sn_decode_options sn_setup_decoding(const sn_setup *setup, const char *input);

typedef enum {
    SN_SOURCE_DEFAULT,
    SN_SOURCE_GUESS,
    SN_SOURCE_MODEL, /* its declared shapes and types, or its metadata */
    SN_SOURCE_SIDE_FILE,
    SN_SOURCE_RECIPE,
    SN_SOURCE_PRESET,
    SN_SOURCE_FLAG,
} sn_source;

typedef struct {
    const char *name;
    const char *value; /* as sn_settings_set takes it; for "labels", their count and first few */
    sn_source source;
    const char *origin; /* in words: "flag", "Ultralytics metadata", "config.json", "guess", ... */
    sn_setting_group group;
} sn_setting_value;

/* The settings that apply to this model and task. False past the last. */
SN_API bool sn_setup_value_at(const sn_setup *setup, int index, sn_setting_value *out);
/* A hash of every value and label, but not of where they came from. */
SN_API uint64_t sn_setup_fingerprint(const sn_setup *setup);

typedef struct {
    const char *text;       /* one sentence, which names the flags that change it */
    bool is_warning;        /* something does not fit; else it is an assumption */
    sn_setting_group group; /* those about SN_SETTING_IMAGE matter only if a picture is fed */
} sn_setup_note;

/* What to tell the user before running. False past the last. */
SN_API bool sn_setup_note_at(const sn_setup *setup, int index, sn_setup_note *out);

/* Writes a recipe file that gives this setup again, labels included. "-" is not special. A recipe
 * is found without a flag if it lies beside NAME.onnx as NAME.sennet.json. */
SN_API sn_status sn_setup_save(const sn_setup *setup, const char *path, sn_error *error);

/* ---- Label files ---- */

/* Reads lines, synsets, a JSON list or map, a Python dict, a CSV or a dataset's YAML, whichever the
 * content is. */
SN_API sn_status sn_labels_load(const char *path, sn_labels **out, sn_error *error);
/* Only for labels from sn_labels_load. */
SN_API void sn_labels_destroy(sn_labels *labels);
/* The WordNet id ("n01440764") that the file gave for a class, or NULL. Only for labels from
 * sn_labels_load and sn_setup_labels. */
SN_API const char *sn_labels_synset(const sn_labels *labels, int index);
SN_API const sn_labels *sn_setup_labels(const sn_setup *setup); /* never NULL */

#ifdef __cplusplus
}
#endif
#endif
