/* The later stages of a recipe, as one predictor runs them on what its own model has found. */
#ifndef SN_VISION_CHAIN_H
#define SN_VISION_CHAIN_H

#include "sennet_task.h"

/* What a later stage adds to a detection. Side files keep these bits. */
typedef enum {
    SN_FIELD_NONE = 0,
    SN_FIELD_CLASSES = 1 << 0,
    SN_FIELD_TEXT = 1 << 1,
    SN_FIELD_KEYPOINTS = 1 << 2,
    SN_FIELD_MASK = 1 << 3,
    SN_FIELD_EMBEDDING = 1 << 4,
    SN_FIELD_DETECTIONS = 1 << 5,
} sn_later_field;

sn_later_field sn_field_of_stage(const sn_recipe *later);
/* Those of all the stages after this recipe. */
unsigned sn_later_fields(const sn_recipe *first);
/* Those that these detections show to have come from a later stage. */
unsigned sn_fields_among(const sn_detection *detections, int count);
bool sn_recipe_has_head(const sn_recipe *recipe, const char *head);
/* Refuses a model that finds no objects, for the sake of `flag`. */
sn_status sn_recipe_expect_objects(const sn_recipe *recipe, const char *flag, sn_error *error);
/* Whether any of its models gives masks. */
bool sn_recipe_gives_masks(const sn_recipe *first);
/* Whether it finds lines of text, and a later stage reads them. */
bool sn_recipe_reads_pages(const sn_recipe *first);

typedef struct sn_chain sn_chain;

/* Destroy the chain whatever the outcome. It borrows the recipe's stages. */
sn_status sn_chain_create(const sn_recipe *first, const sn_worker_options *workers, sn_chain **out,
                          sn_error *error);
void sn_chain_destroy(sn_chain *chain);
/* Adds to the result, which the first model made of `image`. */
sn_status sn_chain_run(sn_chain *chain, const sn_pixels *image, sn_result *result, sn_error *error);

/* The worker of a predictor's later stage, for cancelling and reseeding. NULL past the last. */
sn_worker *sn_predictor_later_worker(const sn_predictor *predictor, int index);

#endif
