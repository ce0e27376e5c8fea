#include "formats/jobs/sources/tensor_files.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/measure/compare/ports.h"
#include "sennet_load.h"

static void clear_inputs(sn_tensor_source *source)
{
    for (int i = 0; source->inputs && i < sn_model_describe(source->model)->input_count; i++) {
        sn_tensor_destroy(source->inputs[i].tensor);
        source->inputs[i].tensor = NULL;
    }
}

/* The first input that must be fed and is not yet, or -1. */
static int first_missing(const sn_tensor_source *source)
{
    const sn_model_info *info = sn_model_describe(source->model);
    for (int i = 0; i < info->input_count; i++)
        if (!source->inputs[i].tensor && !info->inputs[i].has_default &&
            !info->inputs[i].is_optional)
            return i;
    return -1;
}

/* An array goes to the input of its name. One that is alone, or that NumPy has called arr_0, arr_1
 * and so on, takes the next input. Any other, such as a label, is passed over. */
static sn_status take_arrays(sn_tensor_source *source, const sn_tensor_file *file, sn_error *error)
{
    const sn_model_info *info = sn_model_describe(source->model);
    const int count = sn_tensor_file_count(file);
    for (int pass = 0; pass < 2; pass++)
        for (int i = 0; i < count; i++) {
            const char *name = sn_tensor_file_name(file, i);
            const int named = sn_model_find_input(source->model, name);
            const bool is_unnamed =
                named < 0 && (count == 1 || strncmp(name, "arr_", strlen("arr_")) == 0);
            if (pass == 1 && !is_unnamed)
                continue;
            const int input = pass == 0 ? named : first_missing(source);
            if (input >= 0 && !source->inputs[input].tensor &&
                sn_tensor_clone_as(sn_tensor_file_tensor(file, i), info->inputs[input].type,
                                   &source->inputs[input].tensor, error) != SN_OK)
                return error->status;
        }
    const int missing = first_missing(source);
    return missing < 0 ? SN_OK
                       : sn_fail(error, SN_BAD_FILE, "it has no array for the input \"%s\"",
                                 info->inputs[missing].name);
}

static bool next_file(sn_sample_source *samples, sn_sample *sample)
{
    sn_tensor_source *source = (sn_tensor_source *)samples;
    if (sample->index >= source->names->count)
        return false;
    sample->name = sn_names_at(source->names, sample->index);
    clear_inputs(source);
    sn_tensor_file *file = NULL;
    sn_error *error = &sample->failure;
    sn_status status = sn_tensor_file_load(sample->name, NULL, &file, error);
    /* A sample's failure is shown after its name. */
    const size_t length = strlen(sample->name);
    if (status != SN_OK && strncmp(error->message, sample->name, length) == 0 &&
        strncmp(error->message + length, ": ", 2) == 0)
        memmove(error->message, error->message + length + 2,
                strlen(error->message + length + 2) + 1);
    if (status == SN_OK)
        status = take_arrays(source, file, error);
    error->status = status;
    sn_tensor_file_destroy(file);
    return true;
}

sn_status sn_tensor_source_open(sn_tensor_source *source, const sn_names *names,
                                const sn_model *model, sn_error *error)
{
    *source = (sn_tensor_source){
        .samples.next = next_file,
        .names = names,
        .model = model,
        .inputs = calloc((size_t)sn_model_describe(model)->input_count + 1, sizeof(sn_fed_input)),
    };
    return source->inputs ? SN_OK : sn_fail_no_memory(error);
}

void sn_tensor_source_close(sn_tensor_source *source)
{
    clear_inputs(source);
    free(source->inputs);
    source->inputs = NULL;
}
