#include "formats/onnx/wire.h"

#include <inttypes.h>
#include <string.h>

#include "core/base/memory.h"

enum {
    LONGEST_VARINT = 10,
    /* A length is written before it is known, so it always takes this many bytes. */
    LENGTH_BYTES = 5,
    /* A subgraph is a graph in an attribute in a node. Types and shapes add a few levels more. */
    MESSAGES_PER_SUBGRAPH = 3,
    OTHER_MESSAGE_LEVELS = 12,
};

typedef struct {
    sn_span file;
    const sn_limits *limits;
    const sn_allocator *allocator;
    sn_error *error;
    unsigned char *skeleton;
    size_t size, capacity;
    int64_t depth, node_count;
    bool is_lossless;
    const sn_model *model; /* whose file it is, or NULL */
    size_t passed_bytes;
} scanner;

typedef struct {
    uint32_t number;
    ProtobufCWireType wire_type;
    sn_span whole, payload;
} wire_field;

bool sn_wire_take_varint(sn_span *span, uint64_t *value)
{
    *value = 0;
    for (size_t i = 0; i < span->size && i < LONGEST_VARINT; i++) {
        *value |= (uint64_t)(span->bytes[i] & 0x7f) << (7 * i);
        if (span->bytes[i] < 0x80) {
            *span = (sn_span){ span->bytes + i + 1, span->size - i - 1 };
            return true;
        }
    }
    return false;
}

sn_span sn_wire_payload(ProtobufCBinaryData field)
{
    sn_span span = { 0 };
    if (field.len == sizeof span)
        memcpy(&span, field.data, sizeof span);
    return span;
}

sn_status sn_fail_nesting(sn_error *error, const sn_limits *limits)
{
    return sn_fail(error, SN_LIMIT, "its graphs, functions or types nest more than %d deep%s",
                   limits->max_nesting,
                   limits->max_nesting < SN_DEEPEST_NESTING
                       ? "; raise the limit with --max-nesting"
                       : ", which is the most that --max-nesting allows");
}

static sn_status fail_damaged(scanner *scan, const unsigned char *at)
{
    return sn_fail(scan->error, SN_BAD_FILE, "the file is damaged at byte %td",
                   at - scan->file.bytes);
}

static sn_status fail_overrun(scanner *scan, const unsigned char *at, uint64_t missing)
{
    if (scan->depth > 0)
        return fail_damaged(scan, at);
    return sn_fail(scan->error, SN_BAD_FILE,
                   "the file is truncated: it ends after %zu bytes, and at least %" PRIu64
                   " more should follow; download or copy it again",
                   scan->file.size, missing);
}

static sn_status take_field(scanner *scan, sn_span *message, wire_field *field)
{
    const unsigned char *start = message->bytes;
    uint64_t tag = 0, size = 0;
    if (!sn_wire_take_varint(message, &tag))
        return fail_overrun(scan, start, 1);
    if (tag >> 3 == 0 || tag > UINT32_MAX)
        return fail_damaged(scan, start);

    sn_span after_varint = *message;
    switch (tag & 7) {
    case PROTOBUF_C_WIRE_TYPE_VARINT:
        if (!sn_wire_take_varint(&after_varint, &size))
            return fail_overrun(scan, start, 1);
        size = message->size - after_varint.size;
        break;
    case PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED:
        if (!sn_wire_take_varint(message, &size))
            return fail_overrun(scan, start, 1);
        break;
    case PROTOBUF_C_WIRE_TYPE_32BIT:
        size = 4;
        break;
    case PROTOBUF_C_WIRE_TYPE_64BIT:
        size = 8;
        break;
    default:
        return fail_damaged(scan, start);
    }
    if (size > message->size)
        return fail_overrun(scan, start, size - message->size);

    *field = (wire_field){
        .number = (uint32_t)(tag >> 3),
        .wire_type = (ProtobufCWireType)(tag & 7),
        .whole = { start, (size_t)(message->bytes - start) + (size_t)size },
        .payload = { message->bytes, (size_t)size },
    };
    *message = (sn_span){ message->bytes + size, message->size - (size_t)size };
    return SN_OK;
}

static sn_status append(scanner *scan, const void *bytes, size_t size)
{
    if (size > INT32_MAX / 2 - scan->size)
        return sn_fail(scan->error, SN_BAD_FILE, "the file holds over 1 GiB beside its tensors");
    if (!scan->skeleton || size > scan->capacity - scan->size) {
        const size_t capacity = 2 * (scan->size + size) + 4096;
        unsigned char *larger = sn_alloc(scan->allocator, capacity);
        if (!larger)
            return sn_fail_no_memory(scan->error);
        if (scan->skeleton)
            memcpy(larger, scan->skeleton, scan->size);
        sn_free(scan->allocator, scan->skeleton, scan->capacity);
        scan->skeleton = larger;
        scan->capacity = capacity;
    }
    memcpy(scan->skeleton + scan->size, bytes, size);
    scan->size += size;
    return SN_OK;
}

static void write_padded_varint(unsigned char *bytes, int size, size_t value)
{
    for (int i = 0; i < size; i++)
        bytes[i] = (unsigned char)((value >> (7 * i) & 0x7f) | (i + 1 < size ? 0x80 : 0));
}

static sn_status append_header(scanner *scan, uint32_t number, size_t length)
{
    enum { TAG_BYTES = 2 }; /* enough for every field number in onnx.proto */
    unsigned char header[TAG_BYTES + LENGTH_BYTES];
    write_padded_varint(header, TAG_BYTES, number << 3 | PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED);
    write_padded_varint(header + TAG_BYTES, LENGTH_BYTES, length);
    return append(scan, header, sizeof header);
}

static sn_status append_span(scanner *scan, const wire_field *field)
{
    if (scan->model)
        sn_model_pass_over(scan->model, field->payload.size, SN_SKIPPING_INTERVAL,
                           &scan->passed_bytes);
    const sn_status status = append_header(scan, field->number, sizeof field->payload);
    return status == SN_OK ? append(scan, &field->payload, sizeof field->payload) : status;
}

static sn_status scan_message(scanner *scan, sn_span message,
                              const ProtobufCMessageDescriptor *type);

static sn_status append_message(scanner *scan, const wire_field *field,
                                const ProtobufCMessageDescriptor *type)
{
    const sn_limits *limits = scan->limits;
    if (scan->depth >= (int64_t)limits->max_nesting * MESSAGES_PER_SUBGRAPH + OTHER_MESSAGE_LEVELS)
        return sn_fail_nesting(scan->error, limits);
    if (type == &sn_pb__node__descriptor && ++scan->node_count > limits->max_nodes)
        return sn_fail(scan->error, SN_LIMIT,
                       "it has more than %" PRId64 " nodes; raise the limit with --max-nodes",
                       limits->max_nodes);

    sn_status status = append_header(scan, field->number, 0);
    const size_t start = scan->size;
    scan->depth++;
    if (status == SN_OK)
        status = scan_message(scan, field->payload, type);
    scan->depth--;
    if (status == SN_OK)
        write_padded_varint(scan->skeleton + start - LENGTH_BYTES, LENGTH_BYTES,
                            scan->size - start);
    return status;
}

static sn_status scan_message(scanner *scan, sn_span message,
                              const ProtobufCMessageDescriptor *type)
{
    uint64_t seen = 0;
    sn_status status = SN_OK;
    while (status == SN_OK && message.size > 0) {
        wire_field field = { .whole = message };
        status = take_field(scan, &message, &field);
        const ProtobufCFieldDescriptor *known =
            protobuf_c_message_descriptor_get_field(type, field.number);
        if (status == SN_OK && !known && scan->is_lossless)
            status = append(scan, field.whole.bytes, field.whole.size);
        if (status != SN_OK || !known)
            continue;
        if (scan->is_lossless && known->type == PROTOBUF_C_TYPE_STRING && field.payload.size > 0 &&
            memchr(field.payload.bytes, '\0', field.payload.size))
            return sn_fail(scan->error, SN_UNSUPPORTED,
                           "the text at byte %td holds a NUL, which sennet cannot write back",
                           field.payload.bytes - scan->file.bytes);

        /* protobuf-c would merge a message that comes twice, in quadratic time. No writer does. */
        const uint64_t bit = (uint64_t)1 << (known - type->fields);
        const bool is_repeat = (seen & bit) && known->label != PROTOBUF_C_LABEL_REPEATED;
        seen |= bit;
        if (known->type == PROTOBUF_C_TYPE_BYTES)
            status = append_span(scan, &field);
        else if (known->type != PROTOBUF_C_TYPE_MESSAGE)
            status = append(scan, field.whole.bytes, field.whole.size);
        else if (is_repeat || field.wire_type != PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED)
            status = fail_damaged(scan, field.whole.bytes);
        else
            status = append_message(scan, &field, known->descriptor);
    }
    return status;
}

static void *allocate_in_arena(void *arena, size_t size)
{
    return sn_arena_alloc(arena, size);
}

static void leave_in_arena(void *arena, void *memory)
{
    (void)arena;
    (void)memory;
}

static sn_status parse(scanner *scan, const ProtobufCMessageDescriptor *type, sn_arena *arena,
                       void **message)
{
    scan->allocator = arena->allocator;
    sn_status status = scan_message(scan, scan->file, type);
    if (status == SN_OK) {
        ProtobufCAllocator allocator = { allocate_in_arena, leave_in_arena, arena };
        *message = protobuf_c_message_unpack(type, &allocator, scan->size, scan->skeleton);
        if (arena->failed)
            status = sn_fail_no_memory(scan->error);
        else if (!*message)
            status = sn_fail(scan->error, SN_BAD_FILE,
                             "the file is damaged: a field has the wrong type");
    }
    sn_free(scan->allocator, scan->skeleton, scan->capacity);
    return status;
}

sn_status sn_wire_parse(sn_span file, const ProtobufCMessageDescriptor *type,
                        const sn_limits *limits, sn_arena *arena, void **message, sn_error *error)
{
    scanner scan = { .file = file, .limits = limits, .error = error };
    return parse(&scan, type, arena, message);
}

sn_status sn_wire_parse_model(sn_span file, const sn_limits *limits, sn_model *model,
                              void **message, sn_error *error)
{
    scanner scan = { .file = file, .limits = limits, .error = error, .model = model };
    return parse(&scan, &sn_pb__model__descriptor, &model->arena, message);
}

sn_status sn_wire_parse_losslessly(sn_span file, const ProtobufCMessageDescriptor *type,
                                   const sn_limits *limits, sn_arena *arena, void **message,
                                   sn_error *error)
{
    scanner scan = { .file = file, .limits = limits, .error = error, .is_lossless = true };
    return parse(&scan, type, arena, message);
}
