/* Parses a protobuf message without copying the tensors in it.
 *
 * protobuf-c copies every payload and recurses without a limit. So a scanner first writes a
 * skeleton of the message, checking bounds and nesting, leaving out unknown fields and putting a
 * span in place of each payload. protobuf-c parses only that. */
#ifndef SN_ONNX_WIRE_H
#define SN_ONNX_WIRE_H

#include "core/engine/graph/model.h"
#include "formats/onnx/onnx.pb-c.h"

/* Parsing, planning and running all recurse once for each level, so no flag raises this. */
#define SN_DEEPEST_NESTING 500

typedef struct {
    const unsigned char *bytes;
    size_t size;
} sn_span;

/* The message lives in `arena` and points into `file`. `limits` has no zeros. */
sn_status sn_wire_parse(sn_span file, const ProtobufCMessageDescriptor *type,
                        const sn_limits *limits, sn_arena *arena, void **message, sn_error *error);
/* The same for a model's own file, into its arena, and with few of its pages resident. */
sn_status sn_wire_parse_model(sn_span file, const sn_limits *limits, sn_model *model,
                              void **message, sn_error *error);
/* The same with the unknown fields, for a message that will be written again. */
sn_status sn_wire_parse_losslessly(sn_span file, const ProtobufCMessageDescriptor *type,
                                   const sn_limits *limits, sn_arena *arena, void **message,
                                   sn_error *error);

sn_status sn_fail_nesting(sn_error *error, const sn_limits *limits);

/* Where the payload of a parsed tensor's `bytes` field lies. */
sn_span sn_wire_payload(ProtobufCBinaryData field);

/* Takes a varint off the front of `span`. False if there is no whole one. */
bool sn_wire_take_varint(sn_span *span, uint64_t *value);

#endif
