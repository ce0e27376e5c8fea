#include "formats/load/policy.h"

#include <string.h>

#include "core/base/numbers.h"
#include "core/engine/graph/model.h"
#include "core/engine/ops/shape/shape.h"
#include "core/engine/tensor/convert.h"
#include "formats/barracuda/model.h"

/* From this version on, a policy chooses its discrete actions itself. */
enum { FIRST_VERSION_THAT_CHOOSES = 3 };

typedef enum { CONSTANT, INPUT, OUTPUT, ACTION_OUTPUT } term_kind;

typedef struct {
    const char *name;
    term_kind kind;
    sn_policy_input fallback;
    const char *meaning;
} term;

static const char log_probabilities[] = "log-probabilities of the actions, branch after branch";

#define NO_DEFAULT SN_POLICY_OBSERVATION
static const term terms[] = {
    { "version_number", CONSTANT, NO_DEFAULT, "the version of ML-Agents' model interface" },
    { "memory_size", CONSTANT, NO_DEFAULT, "numbers that an agent remembers between steps" },
    { "continuous_action_output_shape", CONSTANT, NO_DEFAULT, "number of continuous actions" },
    { "discrete_action_output_shape", CONSTANT, NO_DEFAULT,
      "choices in each branch of discrete actions (in version 2, their sum)" },
    { "is_continuous_control", CONSTANT, NO_DEFAULT, "1 if `action` is continuous, 0 if discrete" },
    { "action_output_shape", CONSTANT, NO_DEFAULT, "the width of `action`" },
    { "action_masks", INPUT, SN_POLICY_ONES, "1 allows an action and 0 forbids it; default: ones" },
    { "recurrent_in", INPUT, SN_POLICY_ZEROS, "the agents' memories; default: zeros" },
    { "prev_action", INPUT, SN_POLICY_ZEROS, "the last choice in each branch; default: zeros" },
    { "epsilon", INPUT, SN_POLICY_NOISE, "exploration noise; default: standard normal" },
    { "batch_size", INPUT, SN_POLICY_AGENT_COUNT, "the number of agents" },
    { "sequence_length", INPUT, SN_POLICY_ONES, "always 1" },
    { "continuous_actions", ACTION_OUTPUT, NO_DEFAULT, "sampled continuous actions" },
    { "discrete_actions", ACTION_OUTPUT, NO_DEFAULT, "the sampled choice in each branch" },
    { "action", ACTION_OUTPUT, NO_DEFAULT, "sampled continuous actions" },
    { "deterministic_continuous_actions", OUTPUT, NO_DEFAULT, "continuous actions without noise" },
    { "deterministic_discrete_actions", OUTPUT, NO_DEFAULT, "the likeliest choice in each branch" },
    { "recurrent_out", OUTPUT, NO_DEFAULT, "the agents' memories after this step" },
    { "value_estimate", OUTPUT, NO_DEFAULT, "the reward that the critic expects" },
    { "action_probs", OUTPUT, NO_DEFAULT, "log-densities of continuous actions, or raw logits" },
};

static int find_output(const sn_model *model, const char *name)
{
    for (int i = 0; i < model->info.output_count; i++)
        if (strcmp(model->info.outputs[i].name, name) == 0)
            return i;
    return -1;
}

/* In ONNX a constant is an output, directly or through an Identity. In a .nn file it is not. */
static const sn_tensor *find_constant(const sn_model *model, const char *name)
{
    const int output = model->graph ? find_output(model, name) : -1;
    const sn_value *value =
        output >= 0 ? model->graph->outputs[output] : sn_map_get_name(&model->values_by_name, name);
    while (sn_producer_if(value, &sn_op_identity))
        value = value->producer->in[0];
    if (!sn_is_constant(value) || !sn_type_is_number(value->tensor.type))
        return NULL;
    const size_t size = sn_byte_size(&value->tensor);
    return size > 0 && size <= SN_SMALL_CONSTANT ? &value->tensor : NULL;
}

static bool has_term(const sn_model *model, const term *known)
{
    if (known->kind == CONSTANT)
        return find_constant(model, known->name) != NULL;
    return known->kind == INPUT ? sn_model_find_input(model, known->name) >= 0
                                : find_output(model, known->name) >= 0;
}

static bool has_term_of_kind(const sn_model *model, term_kind kind)
{
    for (int i = 0; i < SN_COUNT_OF(terms); i++)
        if (terms[i].kind == kind && has_term(model, &terms[i]))
            return true;
    return false;
}

bool sn_model_is_policy(const sn_model *model)
{
    return has_term_of_kind(model, ACTION_OUTPUT) && has_term_of_kind(model, CONSTANT);
}

int64_t sn_policy_constant(const sn_model *model, const char *name, int64_t fallback)
{
    const sn_tensor *constant = find_constant(model, name);
    return constant ? sn_int_at(constant, 0) : fallback;
}

static bool holds_log_probabilities(const sn_model *model, const char *output)
{
    if (strcmp(output, "action") == 0)
        return sn_policy_constant(model, "is_continuous_control", 1) == 0;
    return strcmp(output, "discrete_actions") == 0 &&
           sn_policy_constant(model, "version_number", FIRST_VERSION_THAT_CHOOSES) <
               FIRST_VERSION_THAT_CHOOSES;
}

bool sn_policy_term_at(const sn_model *model, int index, sn_policy_term *out)
{
    for (int i = 0; i < SN_COUNT_OF(terms); i++) {
        const term *known = &terms[i];
        if (!has_term(model, known) || index-- != 0)
            continue;
        *out = (sn_policy_term){
            .name = known->name,
            .value = known->kind == CONSTANT ? find_constant(model, known->name) : NULL,
            .meaning =
                holds_log_probabilities(model, known->name) ? log_probabilities : known->meaning,
        };
        return sn_model_is_policy(model);
    }
    return false;
}

const char *sn_policy_log_probabilities(const sn_model *model)
{
    sn_policy_term known;
    for (int i = 0; sn_policy_term_at(model, i, &known); i++)
        if (known.meaning == log_probabilities)
            return known.name;
    return NULL;
}

sn_policy_input sn_policy_default(const sn_model *model, const char *input)
{
    sn_state_pair pair;
    for (int i = 0; sn_model_state_at(model, i, &pair); i++)
        if (strcmp(pair.input, input) == 0)
            return SN_POLICY_ZEROS;
    for (int i = 0; i < SN_COUNT_OF(terms); i++)
        if (strcmp(terms[i].name, input) == 0 && sn_model_is_policy(model))
            return terms[i].fallback;
    return SN_POLICY_OBSERVATION;
}

bool sn_model_state_at(const sn_model *model, int index, sn_state_pair *out)
{
    /* A .nn file may list recurrent_in too, but it is a remnant there. */
    if (strcmp(model->info.format, "barracuda") == 0) {
        if (index < 0 || index >= model->info.metadata_count)
            return false;
        const sn_metadata *memory = &model->info.metadata[index];
        *out = (sn_state_pair){ memory->value, memory->key + strlen(SN_MEMORY_KEY) };
        return true;
    }
    *out = (sn_state_pair){ "recurrent_out", "recurrent_in" };
    return index == 0 && sn_model_find_input(model, out->input) >= 0 &&
           find_output(model, out->output) >= 0 && sn_model_is_policy(model);
}
