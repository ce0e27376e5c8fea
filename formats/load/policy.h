/* Unity ML-Agents policies, as ONNX or .nn models: what their constants say. All results borrow
 * from the model. */
#ifndef SN_LOAD_POLICY_H
#define SN_LOAD_POLICY_H

#include "sennet_load.h"
#include "sennet_recipe.h"

/* Whether the model has ML-Agents' constants and one of its action outputs. */
bool sn_model_is_policy(const sn_model *model);

typedef struct {
    const char *name;
    const sn_tensor *value; /* of a constant; NULL for an input or output */
    const char *meaning;    /* one phrase */
} sn_policy_term;

/* The constants, inputs and outputs of a policy that ML-Agents gives a meaning, in that order.
 * False past the last, and for any other model. */
bool sn_policy_term_at(const sn_model *model, int index, sn_policy_term *out);
/* The first element of the constant of that name, or `fallback`. */
int64_t sn_policy_constant(const sn_model *model, const char *name, int64_t fallback);
/* The output that holds the log-probabilities of discrete actions, in a policy that leaves the
 * choice to its caller. Else NULL. */
const char *sn_policy_log_probabilities(const sn_model *model);

/* The settings under which ML-Agents feeds its images, to destroy. NULL for any other model. */
sn_settings *sn_policy_settings(const sn_model *model);

#endif
