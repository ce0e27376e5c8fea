/* sennet: the engine's public interface. Models are loaded through sennet_load.h.
 *
 * Conventions for every public header:
 * - `create`, `load` and `clone` give an object that the caller must `destroy`. Everything else is
 *   borrowed, and `destroy` accepts NULL.
 * - A function that can fail returns an sn_status and describes the failure in its last argument.
 * - A zeroed options struct, or NULL in its place, asks for the defaults.
 * - There is no global state. A model may be shared by any number of threads; every other object
 *   is used by one thread at a time. */
#ifndef SENNET_H
#define SENNET_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#if defined(__MINGW32__) && !defined(__clang__) /* where plain "printf" means Microsoft's */
#define SN_API
#define SN_PRINTF(format_at, first_at) __attribute__((format(gnu_printf, format_at, first_at)))
#elif defined(__GNUC__)
#define SN_API __attribute__((visibility("default")))
#define SN_PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#else
#define SN_API
#define SN_PRINTF(format_at, first_at)
#endif

SN_API const char *sn_version(void);

/* ---- Errors ---- */

typedef enum {
    SN_OK,
    SN_BAD_ARGUMENT, /* the caller asked for something that makes no sense */
    SN_BAD_FILE,     /* a file is damaged, or is not what it should be */
    SN_BAD_MODEL,    /* the graph breaks the rules of ONNX */
    SN_BAD_SHAPE,
    SN_BAD_TYPE,
    SN_BAD_VALUE, /* an index out of range, for one */
    SN_UNSUPPORTED,
    SN_LIMIT, /* past one of sn_limits */
    SN_NO_MEMORY,
    SN_IO,
    SN_CANCELLED,
} sn_status;

typedef struct {
    sn_status status;
    char message[2048]; /* may quote names from a file, which can hold any byte but NUL */
} sn_error;

/* Fills in `error` and returns `status`. */
SN_API sn_status sn_fail(sn_error *error, sn_status status, const char *format, ...)
    SN_PRINTF(3, 4);
/* Puts "<text>: " before the message, to say where it happened. Returns the error's status. */
SN_API sn_status sn_error_prefix(sn_error *error, const char *format, ...) SN_PRINTF(2, 3);

/* ---- Memory and limits ---- */

/* Wherever an allocator is taken, NULL means the C library's. It must outlive the objects made
 * with it, and be thread-safe if they are used from several threads. */
typedef struct {
    void *(*allocate)(void *context, size_t size, size_t alignment); /* NULL on failure */
    void (*release)(void *context, void *memory, size_t size);
    void *context;
} sn_allocator;

#define SN_DEFAULT_MAX_TENSOR_BYTES ((uint64_t)8 << 30)
#define SN_DEFAULT_MAX_NESTING 64
#define SN_DEFAULT_MAX_NODES 2000000

/* Zero stands for the default. */
typedef struct {
    uint64_t max_tensor_bytes;
    uint64_t
        max_memory;    /* bytes that one worker may hold; default: the machine's, or its cgroup's */
    int max_nesting;   /* subgraphs and functions inside each other */
    int64_t max_nodes; /* after functions are expanded */
    double timeout_seconds; /* for one run; default: none */
} sn_limits;

/* ---- Tensors ---- */

#define SN_MAX_RANK 12

/* Numbered as in ONNX. In memory, bool and the 6-, 4- and 2-bit types take one byte for each
 * element (sign-extended where signed), and a string is a `const char *` to UTF-8. */
typedef enum {
    SN_NONE = 0, /* an optional that holds nothing; one that holds a value is just that value */
    SN_FLOAT32 = 1,
    SN_UINT8 = 2,
    SN_INT8 = 3,
    SN_UINT16 = 4,
    SN_INT16 = 5,
    SN_INT32 = 6,
    SN_INT64 = 7,
    SN_STRING = 8,
    SN_BOOL = 9,
    SN_FLOAT16 = 10,
    SN_FLOAT64 = 11,
    SN_UINT32 = 12,
    SN_UINT64 = 13,
    SN_COMPLEX64 = 14,
    SN_COMPLEX128 = 15,
    SN_BFLOAT16 = 16,
    SN_FLOAT8_E4M3FN = 17,
    SN_FLOAT8_E4M3FNUZ = 18,
    SN_FLOAT8_E5M2 = 19,
    SN_FLOAT8_E5M2FNUZ = 20,
    SN_UINT4 = 21,
    SN_INT4 = 22,
    SN_FLOAT4_E2M1 = 23,
    SN_FLOAT8_E8M0 = 24,
    SN_UINT2 = 25,
    SN_INT2 = 26,
    SN_FLOAT6_E2M3 = 27,
    SN_FLOAT6_E3M2 = 28,
    SN_SEQUENCE = 100, /* rank 1; its elements are tensors, read with sn_tensor_item */
} sn_type;

SN_API const char *sn_type_name(sn_type type); /* "float32", "int64", ... */
SN_API size_t sn_type_size(sn_type type);      /* bytes in memory; 0 if it is no type */
SN_API bool sn_type_is_float(sn_type type);
SN_API bool sn_type_is_integer(sn_type type); /* bool is not */

/* A dense, row-major array. */
typedef struct sn_tensor sn_tensor;

/* Elements start as zeros, empty strings, or items of type SN_NONE. */
SN_API sn_status sn_tensor_create(const sn_allocator *allocator, sn_type type, int rank,
                                  const int64_t *dims, sn_tensor **out, sn_error *error);
/* A tensor over the caller's memory, which must be aligned for `type` and outlive it. */
SN_API sn_status sn_tensor_create_over(const sn_allocator *allocator, sn_type type, int rank,
                                       const int64_t *dims, void *data, sn_tensor **out,
                                       sn_error *error);
SN_API sn_status sn_tensor_clone(const sn_allocator *allocator, const sn_tensor *tensor,
                                 sn_tensor **out, sn_error *error);
SN_API void sn_tensor_destroy(sn_tensor *tensor);

SN_API sn_type sn_tensor_type(const sn_tensor *tensor);
SN_API int sn_tensor_rank(const sn_tensor *tensor);
SN_API const int64_t *sn_tensor_dims(const sn_tensor *tensor);
SN_API int64_t sn_tensor_count(const sn_tensor *tensor);
SN_API const void *sn_tensor_data(const sn_tensor *tensor);
SN_API void *sn_tensor_mutable_data(sn_tensor *tensor);

/* Changes the first dimension. Entries that remain keep their values and new ones are zero. Memory
 * is kept on shrinking, so going back to an earlier size allocates nothing. */
SN_API sn_status sn_tensor_resize_batch(sn_tensor *tensor, int64_t batch, sn_error *error);

/* Convert elements `first` to `first + count` of any numeric tensor. */
SN_API void sn_tensor_read_floats(const sn_tensor *tensor, int64_t first, int64_t count,
                                  float *values);
SN_API void sn_tensor_read_doubles(const sn_tensor *tensor, int64_t first, int64_t count,
                                   double *values);
SN_API void sn_tensor_read_ints(const sn_tensor *tensor, int64_t first, int64_t count,
                                int64_t *values);
SN_API void sn_tensor_write_floats(sn_tensor *tensor, int64_t first, int64_t count,
                                   const float *values);
SN_API void sn_tensor_write_doubles(sn_tensor *tensor, int64_t first, int64_t count,
                                    const double *values);
SN_API void sn_tensor_write_ints(sn_tensor *tensor, int64_t first, int64_t count,
                                 const int64_t *values);

/* Both copy what they are given. */
SN_API sn_status sn_tensor_set_string(sn_tensor *tensor, int64_t index, const char *text,
                                      size_t length, sn_error *error);
SN_API sn_status sn_tensor_set_item(sn_tensor *sequence, int64_t index, const sn_tensor *item,
                                    sn_error *error);
SN_API const sn_tensor *sn_tensor_item(const sn_tensor *sequence, int64_t index);

/* For messages: `sn_dims_text(rank, dims).text` is "[1,3,224,224]", with "?" for a negative. */
typedef struct {
    char text[SN_MAX_RANK * 21 + 32];
} sn_shape_text;
SN_API sn_shape_text sn_dims_text(int rank, const int64_t *dims);
SN_API sn_shape_text sn_tensor_text(const sn_tensor *tensor); /* "float32[1,3,224,224]" */

/* ---- Models ---- */

typedef struct sn_model sn_model;

/* Maps, which classifiers of scikit-learn and Core ML give, are fed and read as a tensor with a row
 * for each map and a column for each key. */
typedef enum { SN_NO_MAPS, SN_ONE_MAP, SN_SEQUENCE_OF_MAPS } sn_port_maps;

/* An input or output as the file declares it. */
typedef struct {
    const char *name;
    sn_type type;                       /* of the elements; SN_NONE if undeclared */
    int rank;                           /* -1 if undeclared */
    int64_t dims[SN_MAX_RANK];          /* -1 where dynamic */
    const char *dim_names[SN_MAX_RANK]; /* NULL where unnamed */
    bool is_sequence, is_optional;
    bool has_default; /* an input with a stored value, which need not be fed */
    sn_port_maps maps;
    const sn_tensor *keys; /* of maps, by column; NULL if the model takes any, in rising order */
} sn_port;

typedef struct {
    const char *key, *value;
} sn_metadata;

typedef struct {
    const char *domain; /* "" for the default */
    int64_t version;
} sn_opset;

/* How often an operator occurs, subgraphs included. */
typedef struct {
    const char *domain, *name;
    int64_t count;
    bool supported;
} sn_operator_use;

typedef struct {
    const char *format;   /* "onnx" or "barracuda" */
    const char *producer; /* name and version, or "" */
    int64_t format_version;
    int64_t parameter_count, parameter_bytes;
    int input_count, output_count, metadata_count, opset_count, operator_count, warning_count;
    const sn_port *inputs, *outputs;
    const sn_metadata *metadata;
    const sn_opset *opsets;
    const sn_operator_use *operators;
    const char *const *warnings; /* what was untidy in the file, for the caller to show */
} sn_model_info;

/* Destroy a model's workers first. */
SN_API void sn_model_destroy(sn_model *model);
SN_API const sn_model_info *sn_model_describe(const sn_model *model);
SN_API const char *sn_model_metadata(const sn_model *model, const char *key); /* or NULL */
SN_API int sn_model_find_input(const sn_model *model, const char *name);      /* or -1 */
/* Of the model's files, external data included; 0 if it was loaded from memory. It tells models
 * apart, but is no defence against forgery. */
SN_API uint64_t sn_model_checksum(const sn_model *model);

/* The tensors that the main graph's nodes produce, in graph order: the names that can be tapped. */
typedef struct {
    const char *name;
    const char *node, *op;
} sn_tensor_origin;
SN_API int sn_model_tensor_count(const sn_model *model);
SN_API sn_tensor_origin sn_model_tensor(const sn_model *model, int index);

/* ---- Workers ---- */

/* Runs a model. Workers of one model share its packed weights. Results depend on the backend and
 * the instruction set, but never on the thread count, the batch size or `single_run`. After one
 * run, another at the same shapes allocates nothing. */
typedef struct sn_worker sn_worker;

typedef enum {
    SN_BACKEND_AUTO,
    SN_BACKEND_SIMD,
    SN_BACKEND_BLAS,
    SN_BACKEND_REFERENCE,
} sn_backend;

/* The arithmetic of float models. */
typedef enum {
    SN_PRECISION_F32,
    /* bfloat16 weights and activations, with float32 sums, in the layers that gain from it. Only
     * the simd backend does this, and only on a CPU where it is faster: see sn_worker_info. */
    SN_PRECISION_BF16,
} sn_precision;

typedef struct {
    sn_backend backend;
    const char *isa; /* the best instruction set to allow, from sn_isa_name; NULL for no cap */
    int threads;     /* 0 for sn_cpu_count() */
    bool single_run; /* pack each weight as it is needed and keep none: less time and memory once */
    uint64_t seed;
    bool no_noise;           /* random operators give their mean, or their likeliest choice */
    const char *const *taps; /* intermediate tensors to add after the model's own outputs */
    int tap_count;
    sn_limits limits;
    const sn_allocator *allocator;
    sn_precision precision;
} sn_worker_options;

/* The CPUs within the affinity mask and the cgroup's quota, but no more than OMP_NUM_THREADS,
 * OMP_THREAD_LIMIT or SLURM_CPUS_PER_TASK. */
SN_API int sn_cpu_count(void);
/* The instruction sets that this build can run here, from "portable" up. NULL past the last. */
SN_API const char *sn_isa_name(int index);

/* Refuses a model with operators that sennet lacks, and lists them. */
SN_API sn_status sn_worker_create(sn_model *model, const sn_worker_options *options,
                                  sn_worker **out, sn_error *error);
SN_API void sn_worker_destroy(sn_worker *worker);

/* Borrows `tensor` until the input is set again; NULL unsets it. Its values and shape may change
 * between runs. One of this worker's own outputs is copied instead, to carry state forward. */
SN_API sn_status sn_worker_set_input(sn_worker *worker, const char *name, const sn_tensor *tensor,
                                     sn_error *error);
/* Fails if such an input would be past the limit on one tensor. A run checks this too, but a model
 * can ask for any size, so ask before making the tensor. */
SN_API sn_status sn_worker_check_size(const sn_worker *worker, sn_type type, int rank,
                                      const int64_t *dims, sn_error *error);
SN_API void sn_worker_reseed(sn_worker *worker, uint64_t seed);
SN_API sn_status sn_worker_run(sn_worker *worker, sn_error *error);

/* Outputs are valid from the end of a run to the start of the next, and NULL at other times. */
SN_API int sn_worker_output_count(const sn_worker *worker);
SN_API const char *sn_worker_output_name(const sn_worker *worker, int index);
SN_API const sn_tensor *sn_worker_output(const sn_worker *worker, int index);
SN_API const sn_tensor *sn_worker_find_output(const sn_worker *worker, const char *name);

/* Manual scheduling. `start` plans for the inputs' shapes and runs nothing; `step` runs one step;
 * `advance` runs at least one, and goes on until `seconds` have passed. A failure ends the run. */
SN_API sn_status sn_worker_start(sn_worker *worker, sn_error *error);
SN_API sn_status sn_worker_step(sn_worker *worker, sn_error *error);
SN_API sn_status sn_worker_advance(sn_worker *worker, double seconds, sn_error *error);
SN_API bool sn_worker_is_running(const sn_worker *worker);
SN_API double sn_worker_progress(const sn_worker *worker); /* 0 to 1, by arithmetic done */
/* Makes the current run end with SN_CANCELLED. Safe from any thread or a signal handler. */
SN_API void sn_worker_cancel(sn_worker *worker);

/* The steps of the plan that was started last. On the reference backend each is one node. */
typedef struct {
    const char *name;   /* of the first node that it stands for */
    const char *ops;    /* "Conv+BatchNormalization+Relu" */
    const char *kernel; /* "winograd4", "gemm", "plain", ... */
    int64_t flops, parameters;
    int output_count;
} sn_step_info;

SN_API int sn_worker_step_count(const sn_worker *worker);
SN_API int sn_worker_steps_done(const sn_worker *worker);
SN_API sn_step_info sn_worker_step_info(const sn_worker *worker, int step);
/* Rank is -1 for a shape that depends on data, unless this is the step that has just run. */
SN_API sn_port sn_worker_step_port(const sn_worker *worker, int step, int output);
/* A copy of an output of the step that has just run. */
SN_API sn_status sn_worker_clone_step_output(sn_worker *worker, int output, sn_tensor **out,
                                             sn_error *error);

typedef struct {
    sn_backend backend;    /* never SN_BACKEND_AUTO */
    const char *isa;       /* with SN_BACKEND_BLAS, that of the steps which OpenBLAS does not do */
    const char *blas_core; /* the kernels that OpenBLAS chose, or NULL */
    int threads;
    uint64_t activation_bytes, packed_weight_bytes; /* of the plan that was started last */
    sn_precision precision;                         /* the one in use */
} sn_worker_info;
SN_API sn_worker_info sn_worker_describe(const sn_worker *worker);

/* Times multiply-adds on one thread for about `seconds`. 0 if `isa` cannot run here. */
SN_API double sn_isa_peak_gflops(const char *isa, double seconds);

#ifdef __cplusplus
}
#endif
#endif
