/* Unity ML-Agents policies, as ONNX or .nn models: what their constants say, and what to feed the
 * inputs that are not observations. Conventions are in sennet.h. All results borrow from the model.
 */
#ifndef SENNET_POLICY_H
#define SENNET_POLICY_H

#include "sennet.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Whether the model has ML-Agents' constants and one of its action outputs. */
SN_API bool sn_model_is_policy(const sn_model *model);

typedef struct {
    const char *name;
    const sn_tensor *value; /* of a constant; NULL for an input or output */
    const char *meaning;    /* one phrase */
} sn_policy_term;

/* The constants, inputs and outputs of a policy that ML-Agents gives a meaning, in that order.
 * False past the last, and for any other model. */
SN_API bool sn_policy_term_at(const sn_model *model, int index, sn_policy_term *out);
/* The first element of the constant of that name, or `fallback`. */
SN_API int64_t sn_policy_constant(const sn_model *model, const char *name, int64_t fallback);
/* The output that holds the log-probabilities of discrete actions, in a policy that leaves the
 * choice to its caller. Else NULL. */
SN_API const char *sn_policy_log_probabilities(const sn_model *model);

typedef enum {
    SN_POLICY_OBSERVATION, /* has no default; also every input of a model that is no policy */
    SN_POLICY_ZEROS,
    SN_POLICY_ONES,
    SN_POLICY_NOISE, /* standard normal; zeros give the mean action */
    SN_POLICY_AGENT_COUNT,
} sn_policy_input;

/* What an input takes when the caller has nothing particular for it. */
SN_API sn_policy_input sn_policy_default(const sn_model *model, const char *input);

/* An output that is to be fed to an input on the next run. The input starts as zeros. */
typedef struct {
    const char *output, *input;
} sn_state_pair;

/* The memories of a policy or of any .nn model. False past the last. */
SN_API bool sn_model_state_at(const sn_model *model, int index, sn_state_pair *out);

#ifdef __cplusplus
}
#endif
#endif
