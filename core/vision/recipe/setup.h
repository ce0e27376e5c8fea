/* The inside of a setup, and the steps that build one. */
#ifndef SN_RECIPE_SETUP_H
#define SN_RECIPE_SETUP_H

#include "core/vision/heads/head.h"
#include "core/vision/recipe/asked.h"
#include "core/vision/recipe/label_list.h"

struct sn_setup {
    sn_arena arena;
    sn_model *model;
    bool is_policy; /* of ML-Agents */
    int max_depth;
    const char *path;          /* of the model's file, or NULL */
    const char *folder, *stem; /* of the model's file: "models/" and "net"; NULL if it has none */
    const char **files;        /* the side files, recipes and labels that it has opened */
    int file_count;
    const sn_port *input; /* that takes the image, or NULL */
    sn_asked asked;
    sn_asked before_guesses; /* the start for any other input */
    sn_label_list *labels;   /* never NULL, but may be empty */
    sn_origin labels_from;
    int stated_class_count; /* by the model's own names, even if others replace them */
    const char *family;     /* a preset to guess with, if the metadata hints at one */
    bool is_hugging_face_detector;
    bool is_settled;           /* see settled_labels in sn_setup_options */
    bool is_unread;            /* a lenient setup fell back to raw outputs */
    const char *image_refusal; /* why the model's own preprocessing cannot be had, or NULL */

    sn_outputs outputs;
    int64_t class_count;
    sn_recipe recipe;

    bool is_later;
    sn_settings *chain; /* holds the later stages that were asked for, and nothing else */
    sn_later_stage stages[SN_MAX_LATER_STAGES];
    sn_setup *later_setups[SN_MAX_LATER_STAGES];

    sn_setting_value values[SN_MAX_SETTINGS];
    int value_count;
    sn_setup_note *notes;
    int note_count;
};

void sn_setup_add_note(sn_setup *setup, sn_setting_group group, bool is_warning, const char *format,
                       ...) SN_PRINTF(4, 5);
/* The recipe as far as it is known. */
sn_recipe sn_setup_draft(const sn_setup *setup);
/* Whether the name of some output holds `word`, in any letter case. */
bool sn_has_output(const sn_setup *setup, const char *word);
/* Takes `labels`, and keeps them unless a stronger source has given some. Accepts NULL. */
void sn_setup_offer_labels(sn_setup *setup, sn_origin from, sn_label_list *labels);
/* The input of that name, or for NULL the first that can take an image. */
sn_status sn_setup_choose_input(sn_setup *setup, const char *name, sn_error *error);
/* Once every source has been heard: turns what was asked into the recipe. Running out of memory
 * is left to the arena's flag. */
sn_status sn_setup_resolve(sn_setup *setup, const sn_setup_options *options, sn_error *error);

/* ---- The image ---- */

const sn_port *sn_find_image_input(const sn_model *model);
/* Chooses what the input's shape and type dictate: the layout, the channels and fixed sizes. They
 * replace weaker choices. Those that the user insists on are replaced too unless `is_strict`, which
 * makes that an error. The graph's own scaling replaces all values but the user's. */
sn_status sn_obey_input(sn_asked *asked, const sn_setup *setup, const sn_port *input,
                        bool is_strict, sn_error *error);
/* Whether the scale, mean or std comes from this source or a stronger one. */
bool sn_has_statistics_from(const sn_asked *asked, sn_source weakest);
/* The scale, mean and std for a graph that scales or normalises this input itself; else NULL. */
const char *sn_input_range_settings(const sn_model *model, const sn_port *input);
/* Fills in, as guesses, the image's settings from a preset. */
void sn_guess_image(sn_asked *asked, const sn_port *input, const char *preset);
/* Obeys the input again, and settles the rest. */
sn_status sn_settle_image(sn_asked *asked, const sn_setup *setup, const sn_port *input,
                          bool is_strict, sn_preprocess *out, sn_error *error);

/* ---- The outputs ---- */

/* Chooses the task and the head. */
sn_status sn_recognize(sn_setup *setup, const sn_setup_options *options, sn_error *error);
/* Whether the matte head can read the outputs, and no head that says more has them. */
bool sn_setup_could_be_matte(const sn_setup *setup);
/* Describes the outputs as declared, for one image. Returns whether that can be trusted. */
bool sn_declare_outputs(sn_setup *setup);
/* Learns the outputs' shapes by running the model on a blank image. False if that fails. */
bool sn_try_model(sn_setup *setup, const sn_limits *limits);
/* Offers the guesses and defaults that go with the chosen head. */
void sn_offer_head_defaults(sn_setup *setup, const sn_head *head);
/* The preset to guess the image's settings from. */
const char *sn_guess_family(const sn_setup *setup, const sn_head *head);
/* Whether the model's family gives a dataset's ids, with their gaps, as its classes. */
bool sn_keeps_dataset_ids(const sn_setup *setup, const sn_head *head);
/* Whether they count from 0 without gaps, as MMDeploy's and YOLO-NAS's do. */
bool sn_numbers_classes_compactly(const sn_setup *setup, const sn_head *head);
/* Whether a setting for reading the outputs bears on the settled task and head. */
bool sn_applies_to_outputs(const sn_setup *setup, const char *name);
/* Refuses a flag that does not. */
sn_status sn_check_usage(sn_setup *setup, sn_error *error);
/* Squares the labels with the model's classes, and resolves --classes. */
sn_status sn_settle_classes(sn_setup *setup, sn_error *error);

/* The classes in a list of names and numbers, in the setup's memory. */
sn_status sn_find_classes(sn_setup *setup, const char *list, const int **classes, int *count,
                          sn_error *error);

/* ---- Later stages ---- */

/* The head that only a later stage would be taken to have, or NULL. */
const sn_head *sn_guess_later_head(const sn_setup *setup);
bool sn_embeds_faces(const sn_setup *setup, const sn_head *head);
void sn_guess_region(sn_setup *setup, const sn_head *head);
/* Once the later models are loaded: tells SAM's encoder and decoder by the decoder's inputs. */
void sn_recognize_sam(sn_setup *setup);
sn_status sn_settle_prompts(sn_setup *setup, sn_error *error);
/* Adds the next stage to the recipe. `first` takes `later` whatever the outcome. */
sn_status sn_setup_join(sn_setup *first, int index, sn_setup *later, sn_error *error);

/* Lists the values that apply, and words the assumptions. */
void sn_describe_setup(sn_setup *setup);

/* Lets large images be decoded no larger than the recipe needs. False if it needs every pixel. */
bool sn_recipe_reduce_decoding(const sn_recipe *recipe, sn_decode_options *decoding);

#endif
