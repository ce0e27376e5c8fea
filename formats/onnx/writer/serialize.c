/* The reverse of wire.c: protobuf-c packs the skeleton, and each span in it is replaced by its
 * payload on the way out. */
#include <errno.h>
#include <string.h>

#include "core/base/memory.h"
#include "formats/load/model.h"
#include "formats/onnx/writer/messages.h"

enum { LONGEST_VARINT = 10, WIRE_TYPE_BITS = 3 };

/* With neither a stream nor memory, it only counts. */
typedef struct {
    FILE *stream;
    unsigned char *memory;
    uint64_t size;
} output;

static void put(output *out, const void *bytes, size_t size)
{
    if (out->stream && size > 0)
        fwrite(bytes, 1, size, out->stream);
    if (out->memory && size > 0)
        memcpy(out->memory + out->size, bytes, size);
    out->size += size;
}

static void put_varint(output *out, uint64_t value)
{
    unsigned char bytes[LONGEST_VARINT];
    size_t size = 0;
    for (; value >= 0x80; value >>= 7)
        bytes[size++] = (unsigned char)(value | 0x80);
    bytes[size++] = (unsigned char)value;
    put(out, bytes, size);
}

/* Takes a field off the skeleton, which protobuf-c has just made and so needs no checks. */
static sn_span take_field(sn_span *message, uint64_t *tag)
{
    uint64_t size = 0;
    sn_wire_take_varint(message, tag);
    sn_span rest = *message;
    switch (*tag & ((1 << WIRE_TYPE_BITS) - 1)) {
    case PROTOBUF_C_WIRE_TYPE_VARINT:
        sn_wire_take_varint(&rest, &size);
        size = message->size - rest.size;
        break;
    case PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED:
        sn_wire_take_varint(message, &size);
        break;
    case PROTOBUF_C_WIRE_TYPE_32BIT:
        size = sizeof(uint32_t);
        break;
    default:
        size = sizeof(uint64_t);
    }
    const sn_span payload = { message->bytes, (size_t)size };
    *message = (sn_span){ message->bytes + size, message->size - (size_t)size };
    return payload;
}

static void put_message(output *out, sn_span skeleton, const ProtobufCMessageDescriptor *type)
{
    while (skeleton.size > 0) {
        const unsigned char *start = skeleton.bytes;
        uint64_t tag = 0;
        const sn_span payload = take_field(&skeleton, &tag);
        const ProtobufCFieldDescriptor *known =
            protobuf_c_message_descriptor_get_field(type, (unsigned)(tag >> WIRE_TYPE_BITS));
        if (known && known->type == PROTOBUF_C_TYPE_BYTES) {
            const sn_span bytes =
                sn_wire_payload((ProtobufCBinaryData){ payload.size, (uint8_t *)payload.bytes });
            put_varint(out, tag);
            put_varint(out, bytes.size);
            put(out, bytes.bytes, bytes.size);
        } else if (known && known->type == PROTOBUF_C_TYPE_MESSAGE) {
            output counter = { 0 };
            put_message(&counter, payload, known->descriptor);
            put_varint(out, tag);
            put_varint(out, counter.size);
            if (out->stream || out->memory)
                put_message(out, payload, known->descriptor);
            else
                out->size += counter.size;
        } else {
            put(out, start, (size_t)(skeleton.bytes - start));
        }
    }
}

static sn_status put_model(const sn_onnx_draft *draft, output *out, sn_error *error)
{
    const size_t size = sn_pb__model__get_packed_size(draft->file);
    unsigned char *skeleton = sn_alloc(NULL, size);
    if (!skeleton)
        return sn_fail_no_memory(error);
    sn_pb__model__pack(draft->file, skeleton);
    put_message(out, (sn_span){ skeleton, size }, &sn_pb__model__descriptor);
    const int cause = errno;
    sn_free(NULL, skeleton, size);
    return out->stream && ferror(out->stream) ? sn_fail(error, SN_IO, "%s", strerror(cause))
                                              : SN_OK;
}

sn_status sn_onnx_draft_measure(sn_onnx_draft *draft, uint64_t *size, sn_error *error)
{
    output counter = { 0 };
    const sn_status status = put_model(draft, &counter, error);
    *size = counter.size;
    return status;
}

sn_status sn_onnx_draft_write(sn_onnx_draft *draft, FILE *stream, sn_error *error)
{
    output out = { .stream = stream };
    return put_model(draft, &out, error);
}

static sn_status load_into(sn_onnx_draft *draft, const sn_limits *limits, sn_model *model,
                           sn_error *error)
{
    uint64_t size = 0;
    if (sn_onnx_draft_measure(draft, &size, error) != SN_OK)
        return error->status;
    output out = { .memory =
                       size <= SIZE_MAX ? sn_arena_alloc(&model->arena, (size_t)size) : NULL };
    if (!out.memory)
        return sn_fail_no_memory(error);
    if (put_model(draft, &out, error) != SN_OK)
        return error->status;
    /* The source has loaded, so if its opset is too new, the user has allowed that. */
    const sn_load_options options = { .try_newer_opset = true, .limits = *limits };
    return sn_model_import(model, (sn_span){ out.memory, (size_t)size }, NULL, &options, error);
}

sn_status sn_onnx_draft_load(sn_onnx_draft *draft, const sn_limits *limits, sn_model **out,
                             sn_error *error)
{
    sn_status status = sn_model_create(NULL, out, error);
    if (status == SN_OK)
        status = load_into(draft, limits, *out, error);
    if (status != SN_OK) {
        sn_model_destroy(*out);
        *out = NULL;
    }
    return status;
}
