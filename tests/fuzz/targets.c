#include "tests/fuzz/targets.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/sys/digest.h"
#include "formats/image/pages.h"
#include "formats/jobs/sources/source.h"
#include "sennet_load.h"
#include "sennet_recipe.h"
#include "tests/fuzz/scratch.h"
#include "tests/fuzz/session.h"

bool fuzz_is_hurried;

fuzz_choices fuzz_choices_for(const void *bytes, size_t size)
{
    return (fuzz_choices){ sn_digest_bytes(0, bytes, size) };
}

int fuzz_choose(fuzz_choices *choices, int count)
{
    choices->state = sn_digest_bytes(0, &choices->state, sizeof choices->state);
    return (int)(choices->state % (uint64_t)count);
}

static volatile size_t sink;

void fuzz_read_bytes(const void *bytes, size_t size)
{
    size_t sum = 0;
    for (size_t i = 0; i < size; i++)
        sum += ((const unsigned char *)bytes)[i];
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
        fuzz_read_bytes(sn_tensor_data(tensor), (size_t)count * sn_type_size(type));
}

static bool read_tensors(const void *bytes, size_t size)
{
    const sn_port ports[] = {
        { .name = "" },          { .maps = SN_SEQUENCE_OF_MAPS }, { .maps = SN_ONE_MAP },
        { .is_sequence = true }, { .is_optional = true },
    };
    const sn_path path = fuzz_scratch_write("tensor", bytes, size);
    bool accepted = false;
    for (int i = 0; i < SN_COUNT_OF(ports); i++) {
        sn_tensor_file *file = NULL;
        sn_error error;
        accepted |= sn_tensor_file_load(path.text, &ports[i], &file, &error) == SN_OK;
        for (int k = 0; file && k < sn_tensor_file_count(file); k++) {
            fuzz_read_text(sn_tensor_file_name(file, k));
            fuzz_read_tensor(sn_tensor_file_tensor(file, k));
        }
        sn_tensor_file_destroy(file);
    }
    return accepted;
}

static void read_list(const char *path, bool ends_with_nul)
{
    sn_image_source source = { .wanted = { .list = path, .ends_with_nul = ends_with_nul } };
    sn_error error;
    sn_source_add_list(&source, &error);
    for (int64_t i = 0; i < source.names.count; i++)
        fuzz_read_text(sn_page_from_name(sn_names_at(&source.names, i)).file.text);
    sn_names_release(&source.names);
}

static bool read_labels_and_list(const void *bytes, size_t size)
{
    const sn_path path = fuzz_scratch_write("names", bytes, size);
    sn_labels *labels = NULL;
    sn_error error;
    const bool accepted = sn_labels_load(path.text, &labels, &error) == SN_OK;
    for (int i = 0; accepted && i < labels->count; i++) {
        if (labels->names[i])
            fuzz_read_text(labels->names[i]);
        if (sn_labels_synset(labels, i))
            fuzz_read_text(sn_labels_synset(labels, i));
    }
    sn_labels_destroy(labels);
    read_list(path.text, size % 2);
    return accepted;
}

static bool take_only_sessions(const void *bytes, size_t size)
{
    (void)bytes;
    (void)size;
    return false;
}

bool fuzz_try(const char *target, const void *bytes, size_t size)
{
    static const struct {
        const char *name;
        fuzz_target *run;
    } targets[] = {
        { "onnx", fuzz_load_and_rewrite },  { "run", fuzz_plan_and_run },
        { "tensor", read_tensors },         { "image", fuzz_decode_image },
        { "recipe", read_labels_and_list }, { "hub", fuzz_read_names },
        { "results", take_only_sessions },  { "dataset", take_only_sessions },
    };
    for (int i = 0; target && i < SN_COUNT_OF(targets); i++)
        if (strcmp(targets[i].name, target) == 0)
            return (fuzz_is_session(bytes, size) ? fuzz_run_session : targets[i].run)(bytes, size);
    fprintf(stderr, "there is no fuzz target '%s'\n", target ? target : "");
    exit(2);
}
