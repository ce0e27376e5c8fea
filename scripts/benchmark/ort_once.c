/* The fastest cold start that onnxruntime offers: a C program that loads a model with one float
 * input and runs it once on zeros. */
#include <onnxruntime_c_api.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_RANK = 8 };

static const OrtApi *ort;

static void must(OrtStatus *status)
{
    if (status) {
        fprintf(stderr, "%s\n", ort->GetErrorMessage(status));
        exit(1);
    }
}

static OrtSession *load(const char *path, int threads)
{
    OrtEnv *env;
    OrtSessionOptions *options;
    OrtSession *session;
    must(ort->CreateEnv(ORT_LOGGING_LEVEL_ERROR, "once", &env));
    must(ort->DisableTelemetryEvents(env));
    must(ort->CreateSessionOptions(&options));
    must(ort->SetIntraOpNumThreads(options, threads));
    must(ort->CreateSession(env, path, options, &session));
    return session;
}

static OrtValue *make_zeros(const OrtSession *session, OrtAllocator *allocator)
{
    OrtTypeInfo *type;
    const OrtTensorTypeAndShapeInfo *shape;
    int64_t dims[MAX_RANK];
    size_t rank, count;
    must(ort->SessionGetInputTypeInfo(session, 0, &type));
    must(ort->CastTypeInfoToTensorInfo(type, &shape));
    must(ort->GetDimensionsCount(shape, &rank));
    must(ort->GetDimensions(shape, dims, MAX_RANK));
    must(ort->GetTensorShapeElementCount(shape, &count));

    OrtValue *zeros;
    void *data;
    must(ort->CreateTensorAsOrtValue(allocator, dims, rank, ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT,
                                     &zeros));
    must(ort->GetTensorMutableData(zeros, &data));
    memset(data, 0, count * sizeof(float));
    return zeros;
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        fprintf(stderr, "usage: ort_once MODEL THREADS\n");
        return 2;
    }
    ort = OrtGetApiBase()->GetApi(ORT_API_VERSION);
    OrtSession *session = load(argv[1], atoi(argv[2]));

    OrtAllocator *allocator;
    char *input_name, *output_name;
    must(ort->GetAllocatorWithDefaultOptions(&allocator));
    must(ort->SessionGetInputName(session, 0, allocator, &input_name));
    must(ort->SessionGetOutputName(session, 0, allocator, &output_name));

    const OrtValue *input = make_zeros(session, allocator);
    OrtValue *output = NULL;
    must(ort->Run(session, NULL, (const char **)&input_name, &input, 1, (const char **)&output_name,
                  1, &output));
    return 0;
}
