/* Loading models and tensors from files. Conventions are in sennet.h. */
#ifndef SENNET_LOAD_H
#define SENNET_LOAD_H

#include "sennet.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Models ---- */

typedef struct {
    bool try_newer_opset; /* give a newer opset's operators the newest meaning that sennet knows */
    sn_limits limits;
    const sn_allocator *allocator;
} sn_load_options;

/* Loads an ONNX or Barracuda model, whichever the content is. The file is mapped, and must not
 * change while the model lives. A model with operators that sennet lacks loads, so that it can be
 * described, but no worker accepts it. */
SN_API sn_status sn_model_load(const char *path, const sn_load_options *options, sn_model **out,
                               sn_error *error);
/* Borrows `bytes` for as long as the model lives. External data is refused. */
SN_API sn_status sn_model_load_memory(const void *bytes, size_t size,
                                      const sn_load_options *options, sn_model **out,
                                      sn_error *error);

typedef struct {
    const char *domain, *name;
    int since, newest; /* opsets */
    bool is_function;  /* runs as a graph of other operators */
} sn_operator;

/* Describes one supported operator. False past the last. */
SN_API bool sn_operator_at(int index, sn_operator *out);

/* ---- Tensor files ---- */

/* The named tensors of one file. */
typedef struct sn_tensor_file sn_tensor_file;

/* Reads .npy, .npz or ONNX's .pb. A .pb file does not say whether it holds a tensor, a sequence or
 * an optional: `port` does, and NULL means a tensor. */
SN_API sn_status sn_tensor_file_load(const char *path, const sn_port *port, sn_tensor_file **out,
                                     sn_error *error);
SN_API void sn_tensor_file_destroy(sn_tensor_file *file);
SN_API int sn_tensor_file_count(const sn_tensor_file *file);
SN_API const char *sn_tensor_file_name(const sn_tensor_file *file, int index); /* "" if unnamed */
SN_API const sn_tensor *sn_tensor_file_tensor(const sn_tensor_file *file, int index);

SN_API sn_status sn_tensor_save_pb(const char *path, const char *name, const sn_tensor *tensor,
                                   sn_error *error);
/* Saves the message that the port's type calls for, such as an optional or a sequence of maps. */
SN_API sn_status sn_tensor_save_pb_for(const char *path, const sn_port *port,
                                       const sn_tensor *tensor, sn_error *error);
SN_API sn_status sn_tensor_save_npy(const char *path, const sn_tensor *tensor, sn_error *error);
SN_API sn_status sn_tensor_save_npz(const char *path, const char *const *names,
                                    const sn_tensor *const *tensors, int count, sn_error *error);

/* ---- Unity ML-Agents policies: the inputs that are not observations ---- */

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
