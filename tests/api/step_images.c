/* step_images MODEL OUTPUT.npy NAME=IMAGE...
 *
 * Feeds images to named NHWC inputs through the public API, runs the model one step at a time,
 * and prints how many steps that took. */
#include "sennet_codec.h"
#include "sennet_load.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FIRST_IMAGE = 3, MOST_INPUTS = 8 };

static sn_error error;

static void must(sn_status status)
{
    if (status != SN_OK) {
        fprintf(stderr, "%s\n", error.message);
        exit(1);
    }
}

static sn_tensor *read_input(const sn_model *model, const char *name, const char *path)
{
    const int index = sn_model_find_input(model, name);
    if (index < 0)
        must(sn_fail(&error, SN_BAD_ARGUMENT, "there is no input %s", name));
    const sn_port *port = &sn_model_describe(model)->inputs[index];
    const sn_preprocess preprocess = { .layout = SN_IMAGE_NHWC };
    sn_image *image;
    sn_tensor *tensor;
    must(sn_image_create(NULL, &image, &error));
    must(sn_image_read(image, path, NULL, NULL, &error));
    must(sn_tensor_create(NULL, port->type, port->rank, port->dims, &tensor, &error));
    const sn_pixels pixels = sn_image_pixels(image);
    must(sn_pixels_to_tensor(NULL, &pixels, &preprocess, tensor, 0, NULL, &error));
    sn_image_destroy(image);
    return tensor;
}

int main(int argc, char **argv)
{
    if (argc <= FIRST_IMAGE || argc > FIRST_IMAGE + MOST_INPUTS)
        return 2;
    sn_model *model;
    sn_worker *worker;
    sn_tensor *inputs[MOST_INPUTS] = { 0 };
    must(sn_model_load(argv[1], NULL, &model, &error));
    must(sn_worker_create(model, NULL, &worker, &error));
    for (int i = 0; i < argc - FIRST_IMAGE; i++) {
        char *path = argv[FIRST_IMAGE + i];
        const char *name = strsep(&path, "=");
        inputs[i] = read_input(model, name, path);
        must(sn_worker_set_input(worker, name, inputs[i], &error));
    }

    must(sn_worker_start(worker, &error));
    while (sn_worker_is_running(worker))
        must(sn_worker_step(worker, &error));
    printf("%d\n", sn_worker_steps_done(worker));
    must(sn_tensor_save_npy(argv[2], sn_worker_output(worker, 0), &error));

    sn_worker_destroy(worker);
    for (int i = 0; i < MOST_INPUTS; i++)
        sn_tensor_destroy(inputs[i]);
    sn_model_destroy(model);
    return 0;
}
