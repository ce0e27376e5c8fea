#include "core/base/utf8.h"

#include <stdbool.h>

int sn_utf8_decode(const char *text, uint32_t *code_point)
{
    static const uint32_t smallest_of_length[] = { 0, 0, 0x80, 0x800, 0x10000 };
    const unsigned char *bytes = (const unsigned char *)text;
    *code_point = bytes[0];
    if (bytes[0] < 0x80)
        return bytes[0] != 0;
    if (bytes[0] < 0xC0 || bytes[0] > 0xF4)
        return 0;

    const int length = 2 + (bytes[0] >= 0xE0) + (bytes[0] >= 0xF0);
    uint32_t value = bytes[0] & (0x7FU >> length);
    for (int i = 1; i < length; i++) {
        if ((bytes[i] & 0xC0) != 0x80)
            return 0;
        value = value << 6 | (bytes[i] & 0x3FU);
    }
    const bool is_surrogate = value >= 0xD800 && value <= 0xDFFF;
    if (value < smallest_of_length[length] || value > 0x10FFFF || is_surrogate)
        return 0;
    *code_point = value;
    return length;
}

uint32_t sn_utf8_next(const char **text)
{
    uint32_t code_point = 0;
    const int length = sn_utf8_decode(*text, &code_point);
    if (length > 0 || code_point == 0) {
        *text += length;
        return code_point;
    }
    ++*text;
    return SN_REPLACEMENT_CHARACTER;
}

int sn_utf8_encode(uint32_t code_point, char *text)
{
    static const uint32_t lead_of_length[] = { 0, 0, 0xC0, 0xE0, 0xF0 };
    if (code_point > 0x10FFFF)
        code_point = SN_REPLACEMENT_CHARACTER;
    const int length = 1 + (code_point >= 0x80) + (code_point >= 0x800) + (code_point >= 0x10000);
    for (int i = length - 1; i > 0; i--, code_point >>= 6)
        text[i] = (char)(0x80 | (code_point & 0x3F));
    text[0] = (char)(lead_of_length[length] | code_point);
    return length;
}
