/* batch_size MODEL WANTED
 *
 * Asks a predictor for a batch of WANTED, and prints its batch before and after it has run. */
#include "sennet_load.h"
#include "sennet_recipe.h"

#include <stdio.h>
#include <stdlib.h>

enum { SIDE = 8, PICTURES = 2 };

static sn_error error;

static void must(sn_status status)
{
    if (status != SN_OK) {
        fprintf(stderr, "%s\n", error.message);
        exit(1);
    }
}

static void run_on_black(sn_predictor *predictor)
{
    uint8_t levels[SIDE * SIDE] = { 0 };
    const sn_pixels black = { levels, SIDE, SIDE, SN_PIXELS_GRAY, 0 };
    const sn_pixels pictures[PICTURES] = { black, black };
    sn_result *results[PICTURES];
    must(sn_predictor_run(predictor, pictures, PICTURES, results, &error));
    for (int i = 0; i < PICTURES; i++)
        sn_result_destroy(results[i]);
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    const sn_predictor_options options = { .batch = (int)strtol(argv[2], NULL, 10) };
    sn_model *model;
    sn_setup *setup;
    sn_worker *worker;
    sn_predictor *predictor;
    must(sn_model_load(argv[1], NULL, &model, &error));
    must(
        sn_setup_create(model, NULL, NULL, &(sn_setup_options){ .lenient = true }, &setup, &error));
    must(sn_worker_create(model, NULL, &worker, &error));
    must(sn_predictor_create(model, worker, sn_setup_recipe(setup), &options, &predictor, &error));

    printf("%d\n", sn_predictor_batch(predictor));
    run_on_black(predictor);
    printf("%d\n", sn_predictor_batch(predictor));

    sn_predictor_destroy(predictor);
    sn_worker_destroy(worker);
    sn_setup_destroy(setup);
    sn_model_destroy(model);
    return 0;
}
