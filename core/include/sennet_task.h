/* From pictures to answers: classes, boxes, masks, text or another picture. Conventions are in
 * sennet.h. sennet_recipe.h works out the recipe for a model file. */
#ifndef SENNET_TASK_H
#define SENNET_TASK_H

#include "sennet.h"
#include "sennet_image.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
    SN_TASK_RAW, /* the outputs are not interpreted */
    SN_TASK_CLASSIFY,
    SN_TASK_DETECT,
    SN_TASK_SEGMENT, /* instances; or, with the "semantic" head, one detection for each class */
    SN_TASK_POSE,
    SN_TASK_OBB,
    SN_TASK_IMAGE,
    SN_TASK_TEXT,
    SN_TASK_EMBED,
} sn_task;

SN_API const char *sn_task_name(sn_task task);   /* "raw", "classify", ...; NULL past the last */
SN_API bool sn_task_finds_objects(sn_task task); /* detect, segment, pose and obb */

/* ---- Labels ---- */

/* The names of classes 0 to count - 1, in UTF-8. */
typedef struct {
    int count;
    const char *const *names; /* NULL for a class without a name */
} sn_labels;

SN_API const char *sn_labels_name(const sn_labels *labels, int index); /* NULL if it has none */
/* The class that `text` stands for: a name, else a name in another letter case, else a number.
 * -1 if there is none. */
SN_API int sn_labels_find(const sn_labels *labels, const char *text);

/* ---- Results ---- */

/* Coordinates are pixels of the picture that was given. */

typedef struct {
    int index;
    const char *label; /* the predictor writes the index here if the class has no name */
    float score;
} sn_class;

typedef struct {
    float x, y;
    float score; /* 1 if the model gives none */
} sn_keypoint;

/* A window that lies inside the picture. The mask is off everywhere else. */
typedef struct {
    int x, y, width, height; /* the size may be 0 */
    uint8_t *on;             /* [height][width], each 0 or 1 */
    uint8_t *alpha;          /* the same window of a matte, from 0 to 255; or NULL */
} sn_mask;

/* Later stages add to a detection whatever they find in its region. */
typedef struct sn_detection {
    int index; /* of the class */
    const char *label;
    float score;  /* 1 if the model gives none */
    float box[4]; /* x1, y1, x2, y2, clipped to the picture; it encloses a rotated box */
    bool is_rotated;
    float rotated[5]; /* cx, cy, width, height, radians; not clipped */
    int keypoint_count;
    sn_keypoint *keypoints;
    sn_mask *mask;   /* or NULL */
    int class_count; /* best first, for each classifier in turn */
    sn_class *classes;
    int corner_count;  /* of its polygon, or 0 */
    sn_point *polygon; /* clockwise; a line of text starts at its own top left */
    const char *text;  /* or NULL */
    float text_score;
    int embedding_size;
    float *embedding;
    bool was_searched; /* by a later detector, so that no detections means that it found none */
    int detection_count;
    struct sn_detection *detections;
    int track; /* the same object has the same number in every frame; 0 for none */
} sn_detection;

/* What a model made of one picture. It owns everything that it points to, labels included, so it
 * can outlive its predictor and move to another thread. Its fields may be edited, for instance to
 * drop detections. */
typedef struct {
    sn_task task;      /* says which fields apply: no detections then means that none were found */
    int width, height; /* of the picture that was given */
    int class_count;
    sn_class *classes; /* best first */
    int detection_count;
    sn_detection *detections; /* best first */
    const char *text;         /* or NULL */
    float text_score;         /* the mean over its characters */
    /* SN_TASK_IMAGE, and the class index of each pixel with the "semantic" head. Else NULL. */
    const sn_pixels *picture;
    /* This picture's share of each of the worker's outputs, if sn_predictor_options asks. */
    int output_count;
    const char **output_names;
    const sn_tensor **outputs;
    bool is_truncated; /* the recipe's max_detections left some detections out */
    int embedding_size;
    float *embedding;
} sn_result;

SN_API sn_status sn_result_create(sn_task task, int width, int height, sn_result **out,
                                  sn_error *error);
SN_API void sn_result_destroy(sn_result *result);

/* For building a result. The memory is zeroed and lives as long as the result. Each returns NULL
 * when memory runs out. Adding a detection may move the earlier ones. */
SN_API void *sn_result_allocate(sn_result *result, int64_t count, size_t element_size);
SN_API const char *sn_result_copy_text(sn_result *result, const char *text);
SN_API sn_detection *sn_result_add_detection(sn_result *result);
SN_API sn_mask *sn_result_add_mask(sn_result *result, int x, int y, int width, int height);
/* Appends a copy of `tensor` to the outputs. */
SN_API sn_status sn_result_add_output(sn_result *result, const char *name, const sn_tensor *tensor,
                                      sn_error *error);

/* COCO's run lengths go down the columns of the whole picture, and start with a run of zeros.
 * Returns how many runs there are, and writes the first `capacity` of them. */
SN_API int64_t sn_mask_to_runs(const sn_mask *mask, int picture_width, int picture_height,
                               uint32_t *runs, int64_t capacity);
/* The reverse, for a picture of the result's size. The result owns the mask. */
SN_API sn_status sn_result_add_mask_from_runs(sn_result *result, const uint32_t *runs,
                                              int64_t count, sn_mask **out, sn_error *error);

/* ---- Recipes ---- */

typedef enum {
    SN_ACTIVATION_AUTO, /* the head's own; for classes, softmax unless they are probabilities */
    SN_ACTIVATION_NONE,
    SN_ACTIVATION_SOFTMAX,
    SN_ACTIVATION_SIGMOID,
} sn_activation;

typedef enum {
    SN_ORDER_XYXY,
    SN_ORDER_YXYX,
    SN_ORDER_XYWH,
    SN_ORDER_CXCYWH,
    SN_ORDER_AUTO, /* corners, unless the values cannot be */
} sn_box_order;

/* The order in a row that holds a final detection. A seventh column, the image, comes first. */
typedef enum {
    SN_COLUMNS_AUTO, /* whichever of the next three the values fit */
    SN_COLUMNS_BOX_SCORE_CLASS,
    SN_COLUMNS_BOX_CLASS_SCORE,
    SN_COLUMNS_CLASS_SCORE_BOX,
    SN_COLUMNS_CLASS_BOX_SCORE,
    SN_COLUMNS_SCORE_CLASS_BOX,
    SN_COLUMNS_SCORE_BOX_CLASS,
} sn_columns;

typedef enum {
    SN_TEXT_READING, /* as it is spoken, and stored by Unicode */
    SN_TEXT_VISUAL,  /* as the model gives it, from left to right */
} sn_text_order;

typedef enum {
    SN_UNITS_AUTO, /* fractions if no coordinate is far above 1 */
    SN_UNITS_PIXELS,
    SN_UNITS_FRACTIONS,
} sn_box_units;

typedef enum {
    SN_BACKGROUND_NONE,
    SN_BACKGROUND_FIRST,
    SN_BACKGROUND_LAST,
} sn_background;

typedef enum {
    SN_RANGE_UNIT,    /* 0 to 1 */
    SN_RANGE_SIGNED,  /* -1 to 1 */
    SN_RANGE_BYTE,    /* 0 to 255 */
    SN_RANGE_INPUT,   /* that of the input: mean, std and scale are undone */
    SN_RANGE_STRETCH, /* from each picture's lowest value to its highest */
} sn_output_range;

/* The part of the image that a later stage is given for a detection. */
typedef enum {
    SN_REGION_BOX,       /* cut off at the image's edges */
    SN_REGION_SQUARE,    /* the box, grown to the proportions of the model's input */
    SN_REGION_RECTIFIED, /* its polygon or rotated box, laid straight */
    SN_REGION_ALIGNED,   /* a face, with its eyes, nose and mouth where ArcFace has them */
} sn_region_shape;

/* Where to look for one object, in pixels of the upright image. */
typedef struct {
    bool is_box;
    float at[4]; /* x and y, or x1, y1, x2 and y2 */
} sn_prompt;

#define SN_MAX_LATER_STAGES 7

/* A model that runs on each detection of the last detector before it. */
typedef struct {
    const char *path; /* for messages */
    sn_model *model;
    const struct sn_recipe *recipe; /* which has no stages of its own */
} sn_later_stage;

/* Everything about how a model, and any that follow it, is fed and read. It is plain data that
 * borrows its strings and arrays, so a copy may be adjusted. Unlike in an options struct, zero
 * means zero. */
typedef struct sn_recipe {
    sn_task task;
    const char *head;  /* the layout of the outputs, from sn_head_at; NULL for SN_TASK_RAW */
    const char *input; /* the input that takes the picture; NULL if the model has none */
    sn_preprocess preprocess;
    sn_labels labels;
    int class_count;    /* 0 if only a run can tell */
    const char *output; /* for heads that read one output; NULL for the first that fits */
    sn_activation activation;

    int top; /* classes to report */

    /* An object is kept if its score is above conf. So is a class or a text, unless conf is 0. */
    float conf;
    float iou;               /* a box is dropped if it overlaps a better one by more */
    int max_detections;      /* 0 for no limit */
    bool nms;                /* off for heads whose rows are final */
    bool agnostic;           /* boxes of different classes suppress each other */
    bool multi_label;        /* every class above conf is a candidate, not only a box's best */
    const int *only_classes; /* the classes to keep, if only_class_count is not 0 */
    int only_class_count;

    int keypoint_count, keypoint_values; /* values for each point: 2, or 3 with a score */
    sn_box_order box_order;              /* for the heads that leave these three open */
    sn_box_units box_units;
    sn_background background; /* a column of scores that is no class; for text, CTC's blank */

    sn_output_range output_range; /* of an output picture's values */
    bool output_at_input_size;    /* resize an output picture to the one that was given */

    int tile_width, tile_height; /* 0 for no tiles */
    float tile_overlap;          /* a share of the tile, from 0 to below 1 */

    sn_columns columns; /* for the "rows" head */
    sn_text_order text_order;
    int output_border;     /* pixels on each side of the input that an output map leaves out */
    bool force_activation; /* apply the activation even to scores that have had one */
    bool loose_labels;     /* label K names class K, even if the list does not fit the classes */
    bool classes_are_ids;  /* class 0 is never found, and the others are a dataset's own ids */

    const sn_later_stage *stages;
    int stage_count;
    /* The rest is for the recipe of a later stage. */
    sn_region_shape region;
    float margin;          /* added on each side, as a share of the region's size */
    const int *on_classes; /* of the detections that it takes, if on_class_count is not 0 */
    int on_class_count;
    bool drops_alpha;         /* where the first model took alpha, nothing is blended under it */
    const sn_prompt *prompts; /* for the "sam" head */
    int prompt_count;
} sn_recipe;

typedef struct {
    const char *name, *summary;
    sn_task task; /* the usual one */
} sn_head_info;

/* Describes one head. False past the last. */
SN_API bool sn_head_at(int index, sn_head_info *out);

/* ---- Predictors ---- */

/* Feeds pictures to a worker and reads its outputs. It sets the recipe's input, and those that
 * follow from the picture or the recipe (see sn_recipe_feeds). The caller sets any others on the
 * worker. */
typedef struct sn_predictor sn_predictor;

typedef struct {
    int batch;         /* pictures in one run, if the model leaves that open; default 1 */
    bool keep_outputs; /* copy the raw outputs into each result; not with tiles */
    /* Inputs that the caller sets on the worker, and that the predictor must leave alone. */
    const char *const *given_inputs;
    int given_input_count;
    /* The predictor makes a worker for each later stage. By default they have the backend, the
     * threads and the precision of the one that it is given. */
    const sn_worker_options *later_workers;
} sn_predictor_options;

/* Whether a predictor can fill this input: the picture, its size (RT-DETR's orig_target_sizes and
 * the like), a mask of its pixels, or a threshold for NMS inside the graph. */
SN_API bool sn_recipe_feeds(const sn_recipe *recipe, const sn_port *input);

/* Copies `recipe`. What that points to, and the worker, must outlive the predictor. */
SN_API sn_status sn_predictor_create(const sn_model *model, sn_worker *worker,
                                     const sn_recipe *recipe, const sn_predictor_options *options,
                                     sn_predictor **out, sn_error *error);
SN_API void sn_predictor_destroy(sn_predictor *predictor);

/* How many pictures one run of the model can take. */
SN_API int sn_predictor_batch(const sn_predictor *predictor);

/* Gives one result for each of `count` pictures, for the caller to destroy; or, on failure, none.
 * Any count works, and no result depends on it. Afterwards the worker holds the raw outputs of the
 * last run of the model. */
SN_API sn_status sn_predictor_run(sn_predictor *predictor, const sn_pixels *pictures, int count,
                                  sn_result **results, sn_error *error);

/* What the predictor fed to an input in the last run, or NULL if it did not feed it. */
SN_API const sn_tensor *sn_predictor_input(const sn_predictor *predictor, const char *name);

/* Reads entry `item` of the batch from a run that the caller made with tensors of its own. The
 * picture is taken to be the input tensor itself, of `width` by `height`. */
SN_API sn_status sn_predictor_read(sn_predictor *predictor, int item, int batch, int width,
                                   int height, sn_result **out, sn_error *error);

/* ---- Showing results ---- */

/* Both take the picture that the result came from, or that picture at another size. */

/* Draws boxes, rotated boxes, masks, keypoints and labels, or the classes or text, in sizes that
 * suit the picture. `canvas` has 8-bit pixels. A NULL `renderer` asks for the built-in font. */
SN_API sn_status sn_result_draw(const sn_result *result, const sn_pixels *canvas,
                                const sn_text_renderer *renderer, sn_error *error);

/* A view of one detection's box, never empty. With `margin` it is 2% and 10 pixels larger, as
 * Ultralytics cuts it. */
SN_API sn_pixels sn_result_crop(const sn_result *result, int detection, const sn_pixels *picture,
                                bool margin);

#ifdef __cplusplus
}
#endif
#endif
