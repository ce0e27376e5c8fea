#include "formats/load/signature.h"

#include <ctype.h>
#include <string.h>

#include "core/base/numbers.h"

enum { HEAD_BYTES = 1024 };

static const struct {
    size_t offset;
    const char *magic, *description;
} signatures[] = {
    { 0, "\xff\xd8\xff", "a JPEG image" },
    { 0, "\x89PNG", "a PNG image" },
    { 0, "GIF8", "a GIF image" },
    { 8, "WEBP", "a WebP image" },
    { 0, "II*", "a TIFF image" },
    { 4, "ftyp", "a HEIF image or a video" },
    { 0, "\x93NUMPY", "a NumPy array" },
    { 0, "\x1f\x8b", "a gzip archive (unpack it first)" },
    { 257, "ustar", "a tar archive (unpack it first)" },
    { 0, "\x80\x02", "a Python pickle, as old PyTorch checkpoints are (export it to ONNX)" },
    { 0, "\x80\x03", "a Python pickle (export the model to ONNX)" },
    { 0, "\x80\x04", "a Python pickle (export the model to ONNX)" },
    { 0, "\x80\x05", "a Python pickle (export the model to ONNX)" },
    { 0, "\x89HDF", "an HDF5 file, as Keras saves (convert it with tf2onnx)" },
    { 4, "TFL3", "a TensorFlow Lite model (convert it with tf2onnx)" },
    { 4, "ORTM", "a model in onnxruntime's own .ort format (use the .onnx it was made from)" },
    { 0, "GGUF", "a GGUF model" },
};

static bool has_at(const unsigned char *bytes, size_t size, size_t offset, const char *magic)
{
    return size >= offset + strlen(magic) && memcmp(bytes + offset, magic, strlen(magic)) == 0;
}

static bool head_contains(const unsigned char *bytes, size_t size, const char *text)
{
    for (size_t offset = 0; offset < size && offset < HEAD_BYTES; offset++)
        if (has_at(bytes, size, offset, text))
            return true;
    return false;
}

bool sn_is_lfs_pointer(const unsigned char *bytes, size_t size)
{
    return has_at(bytes, size, 0, "version https://git-lfs");
}

static const char *describe_text(const unsigned char *bytes, size_t size)
{
    for (size_t i = 0; i < size && i < HEAD_BYTES; i++)
        if (bytes[i] < ' ' && !isspace(bytes[i]))
            return NULL;
    size_t start = has_at(bytes, size, 0, "\xef\xbb\xbf") ? 3 : 0;
    while (start < size && isspace(bytes[start]))
        start++;
    if (has_at(bytes, size, start, "<?xml") && !head_contains(bytes, size, "html"))
        return "XML text";
    if (has_at(bytes, size, start, "<"))
        return "an HTML page (the download gave a web page: use the link to the raw file)";
    return has_at(bytes, size, start, "{") ? "JSON text" : "plain text";
}

const char *sn_signature_describe(const unsigned char *bytes, size_t size)
{
    if (size == 0)
        return "an empty file (0 bytes; download or copy it again)";
    if (sn_is_lfs_pointer(bytes, size))
        return "a Git LFS pointer (fetch the real file with `git lfs pull`)";
    if (has_at(bytes, size, 0, "PK\x03\x04"))
        return head_contains(bytes, size, "data.pkl")
                   ? "a PyTorch checkpoint (export it with torch.onnx.export)"
                   : "a zip archive (unpack it; if it is a PyTorch checkpoint, export it to ONNX)";
    for (int i = 0; i < SN_COUNT_OF(signatures); i++)
        if (has_at(bytes, size, signatures[i].offset, signatures[i].magic))
            return signatures[i].description;
    /* The length of a JSON header, then the header. */
    if (has_at(bytes, size, 8, "{\"") && bytes[7] == 0)
        return "a safetensors file, with weights but no graph (export the model to ONNX)";
    return describe_text(bytes, size);
}
