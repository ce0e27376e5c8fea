/* The ONNX writer's external data, which `quantize` needs only for a model of over 2 GiB. */
#include "formats/onnx/writer/draft.h"
#include "sennet_load.h"
#include "tests/unit/harness.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/sys/files.h"
#include "core/sys/path.h"

#define MODEL_PATH "docs/example/model.onnx"

static sn_status write_split(const char *model_path, const char *data_path, sn_error *error)
{
    sn_onnx_draft *draft = NULL;
    FILE *model = fopen(model_path, "wb"), *data = fopen(data_path, "wb");
    sn_status status = model && data ? sn_onnx_draft_open(MODEL_PATH, &draft, error)
                                     : sn_fail(error, SN_IO, "cannot create the files");
    if (status == SN_OK)
        status = sn_onnx_draft_write_data(draft, "weights", data, error);
    if (status == SN_OK)
        status = sn_onnx_draft_write(draft, model, error);
    sn_onnx_draft_destroy(draft);
    if (model)
        fclose(model);
    if (data)
        fclose(data);
    return status;
}

static void expect_same_constants(sn_test *t, const sn_model *got, const sn_model *want)
{
    int compared = 0;
    const sn_node *own = got->graph->first;
    for (const sn_node *node = want->graph->first; node; node = node->next, own = own->next)
        for (int i = 0; i < node->in_count; i++) {
            if (!sn_is_constant(node->in[i]))
                continue;
            const sn_tensor *a = &own->in[i]->tensor, *b = &node->in[i]->tensor;
            SN_EXPECT_THAT(t, sn_same_shape(a, b) && memcmp(a->data, b->data, sn_byte_size(b)) == 0,
                           "%s differs", node->in[i]->name);
            compared++;
        }
    SN_EXPECT(t, compared > 0);
}

static void large_tensors_can_lie_in_a_file_of_their_own(sn_test *t)
{
    char folder[] = "/tmp/sennet-writer-XXXXXX";
    if (!SN_EXPECT(t, mkdtemp(folder) != NULL))
        return;
    const sn_path model_path = sn_path_format("%s/model.onnx", folder);
    const sn_path data_path = sn_path_format("%s/weights", folder);
    sn_model *got = NULL, *want = NULL;
    sn_error error = { 0 };
    const bool has_failed = write_split(model_path.text, data_path.text, &error) ||
                            sn_model_load(model_path.text, NULL, &got, &error) ||
                            sn_model_load(MODEL_PATH, NULL, &want, &error);
    SN_EXPECT_THAT(t, !has_failed, "%s", error.message);
    if (!has_failed) {
        expect_same_constants(t, got, want);
        SN_EXPECT(t, sn_file_examine(model_path.text).size < sn_file_examine(MODEL_PATH).size / 4);
    }
    sn_model_destroy(got);
    sn_model_destroy(want);
    remove(model_path.text);
    remove(data_path.text);
    remove(folder);
}

int main(void)
{
    static const sn_test_case cases[] = {
        SN_TEST_CASE(large_tensors_can_lie_in_a_file_of_their_own),
    };
    return sn_test_main(cases, SN_COUNT_OF(cases));
}
