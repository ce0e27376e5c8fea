/* The standard's enumerations, which are plain integers in onnx.proto. */
#ifndef SN_ONNX_ENUMS_H
#define SN_ONNX_ENUMS_H

/* AttributeProto.AttributeType. The kinds that no operator has are left out. */
enum {
    SN_ONNX_UNSTATED = 0,
    SN_ONNX_FLOAT = 1,
    SN_ONNX_INT = 2,
    SN_ONNX_STRING = 3,
    SN_ONNX_TENSOR = 4,
    SN_ONNX_GRAPH = 5,
    SN_ONNX_FLOATS = 6,
    SN_ONNX_INTS = 7,
    SN_ONNX_STRINGS = 8,
    SN_ONNX_SPARSE_TENSOR = 11,
    SN_ONNX_TYPE_PROTO = 13,
};

/* TensorProto.DataLocation */
enum { SN_ONNX_EXTERNAL = 1 };

#endif
