#include "tests/fuzz/targets.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/base/numbers.h"
#include "formats/dataset/load.h"
#include "formats/results/results.h"
#include "sennet_codec.h"
#include "sennet_load.h"
#include "sennet_recipe.h"

double fuzz_run_seconds = 0.5;

static volatile size_t sink;

static void read_bytes(const unsigned char *bytes, size_t size)
{
    size_t sum = 0;
    for (size_t i = 0; i < size; i++)
        sum += bytes[i];
    sink = sum;
}

void fuzz_read_text(const char *text)
{
    sink = strlen(text);
}

void fuzz_read_tensor(const sn_tensor *tensor)
{
    const sn_type type = tensor ? sn_tensor_type(tensor) : SN_NONE;
    const int64_t count = tensor ? sn_tensor_count(tensor) : 0;
    for (int64_t i = 0; type == SN_SEQUENCE && i < count; i++)
        fuzz_read_tensor(sn_tensor_item(tensor, i));
    for (int64_t i = 0; type == SN_STRING && i < count; i++)
        fuzz_read_text(((const char *const *)sn_tensor_data(tensor))[i]);
    if (count > 0)
        read_bytes(sn_tensor_data(tensor), (size_t)count * sn_type_size(type));
}

static char folder[] = "/tmp/sennet-fuzz-XXXXXX", file_path[sizeof folder + 8];

static void remove_folder(void)
{
    unlink(file_path);
    rmdir(folder);
}

/* For the parsers that take a path: a file which the next call rewrites. It is alone in its folder,
 * because recipes and datasets name the files beside them. */
static const char *as_file(const void *bytes, size_t size)
{
    static int descriptor = -1;
    if (descriptor < 0) {
        if (!mkdtemp(folder) || atexit(remove_folder) != 0)
            abort();
        snprintf(file_path, sizeof file_path, "%s/input", folder);
        descriptor = open(file_path, O_WRONLY | O_CREAT, 0600);
    }
    if (pwrite(descriptor, bytes, size, 0) < 0 || ftruncate(descriptor, (off_t)size) != 0)
        abort();
    return file_path;
}

static bool load_model(const void *bytes, size_t size)
{
    sn_model *model = NULL;
    sn_error error;
    const sn_status status = fuzz_load_model(bytes, size, NULL, &model, &error);
    sn_model_destroy(model);
    return status == SN_OK;
}

static bool run_model(const void *bytes, size_t size)
{
    sn_error error;
    fuzz_run_model(bytes, size, SN_BACKEND_REFERENCE, NULL, fuzz_run_seconds, &error);
    return fuzz_run_model(bytes, size, SN_BACKEND_SIMD, NULL, fuzz_run_seconds, &error) == SN_OK;
}

static bool read_tensors(const void *bytes, size_t size)
{
    const sn_port ports[] = {
        { .name = "" },          { .maps = SN_SEQUENCE_OF_MAPS }, { .maps = SN_ONE_MAP },
        { .is_sequence = true }, { .is_optional = true },
    };
    const char *path = as_file(bytes, size);
    bool accepted = false;
    for (int i = 0; i < SN_COUNT_OF(ports); i++) {
        sn_tensor_file *file = NULL;
        sn_error error;
        accepted |= sn_tensor_file_load(path, &ports[i], &file, &error) == SN_OK;
        for (int k = 0; file && k < sn_tensor_file_count(file); k++) {
            fuzz_read_text(sn_tensor_file_name(file, k));
            fuzz_read_tensor(sn_tensor_file_tensor(file, k));
        }
        sn_tensor_file_destroy(file);
    }
    return accepted;
}

static void split_frames(const void *bytes, size_t size, const sn_decode_options *options)
{
    FILE *stream = size > 0 ? fmemopen((void *)bytes, size, "rb") : NULL;
    sn_frame_reader *reader = NULL;
    sn_error error;
    if (stream && sn_frame_reader_create(stream, options, &reader, &error) == SN_OK)
        while (sn_frame_reader_next(reader, &bytes, &size, &error) == SN_OK && size > 0)
            read_bytes(bytes, size);
    sn_frame_reader_destroy(reader);
    if (stream)
        fclose(stream);
}

static bool decode_image(const void *bytes, size_t size)
{
    const sn_decode_options options = { .max_pixels = 1 << 18, .keep_alpha = size % 2 };
    sn_image *image = NULL;
    sn_image_info info;
    sn_error error;
    const bool accepted = sn_image_create(NULL, &image, &error) == SN_OK &&
                          sn_image_decode(image, bytes, size, &options, &info, &error) == SN_OK;
    if (accepted) {
        const sn_pixels pixels = sn_image_pixels(image);
        read_bytes(pixels.data,
                   (size_t)pixels.width * (size_t)pixels.height * sn_pixel_size(pixels.format));
    }
    sn_image_destroy(image);
    split_frames(bytes, size, &options);
    return accepted;
}

static bool read_labels(const void *bytes, size_t size)
{
    sn_labels *labels = NULL;
    sn_error error;
    const bool accepted = sn_labels_load(as_file(bytes, size), &labels, &error) == SN_OK;
    for (int i = 0; accepted && i < labels->count; i++)
        if (labels->names[i])
            fuzz_read_text(labels->names[i]);
    sn_labels_destroy(labels);
    return accepted;
}

static bool set_up(sn_model *model, const sn_settings *settings)
{
    const sn_setup_options options = {
        .lenient = true,
        .limits = { .max_tensor_bytes = 4 << 20,
                    .max_memory = 64 << 20,
                    .timeout_seconds = fuzz_run_seconds },
    };
    sn_setup *setup = NULL;
    sn_error error;
    const bool accepted = sn_setup_create(model, NULL, settings, &options, &setup, &error) == SN_OK;
    sn_setting_value value;
    for (int i = 0; accepted && sn_setup_value_at(setup, i, &value); i++)
        fuzz_read_text(value.value);
    sn_setup_destroy(setup);
    return accepted;
}

static bool read_metadata(const void *bytes, size_t size)
{
    sn_model *model = NULL;
    sn_error error;
    const bool accepted =
        fuzz_load_model(bytes, size, NULL, &model, &error) == SN_OK && set_up(model, NULL);
    sn_model_destroy(model);
    return accepted;
}

/* The recipe is for the bundled example, so the folder must be the repository's root. */
static bool read_recipe(const void *bytes, size_t size)
{
    static sn_model *example;
    sn_settings *settings = NULL;
    sn_error error;
    if (!example && sn_model_load("docs/example/model.onnx", NULL, &example, &error) != SN_OK)
        abort();
    const bool accepted =
        sn_settings_create(&settings, &error) == SN_OK &&
        sn_settings_set(settings, "recipe", as_file(bytes, size), &error) == SN_OK &&
        set_up(example, settings);
    sn_settings_destroy(settings);
    return accepted;
}

static bool read_results(const void *bytes, size_t size)
{
    sn_results_reader *reader = NULL;
    sn_record *record = NULL;
    sn_error error;
    sn_status status = sn_results_reader_create(as_file(bytes, size), NULL, &reader, &error);
    while (status == SN_OK) {
        status = sn_results_reader_next(reader, &record, &error);
        if (status != SN_OK || !record)
            break;
        fuzz_read_text(record->input);
    }
    sn_results_reader_destroy(reader);
    return status == SN_OK;
}

static bool read_dataset(const void *bytes, size_t size)
{
    const sn_dataset_options options = { .images = "docs/example/scenes" };
    sn_dataset *dataset = NULL;
    sn_error error;
    const bool accepted =
        sn_dataset_load(as_file(bytes, size), &options, &dataset, &error) == SN_OK;
    for (int i = 0; accepted && i < dataset->image_count; i++)
        fuzz_read_text(dataset->images[i].path);
    for (int i = 0; accepted && i < dataset->class_count; i++)
        fuzz_read_text(dataset->classes[i].name);
    sn_dataset_destroy(dataset);
    return accepted;
}

fuzz_target *fuzz_find_target(const char *name)
{
    static const struct {
        const char *name;
        fuzz_target *run;
    } targets[] = {
        { "onnx", load_model },        { "run", run_model },      { "barracuda", run_model },
        { "tensor", read_tensors },    { "image", decode_image }, { "labels", read_labels },
        { "metadata", read_metadata }, { "recipe", read_recipe }, { "results", read_results },
        { "dataset", read_dataset },
    };
    for (int i = 0; name && i < SN_COUNT_OF(targets); i++)
        if (strcmp(targets[i].name, name) == 0)
            return targets[i].run;
    fprintf(stderr, "there is no fuzz target '%s'\n", name ? name : "");
    exit(2);
}
