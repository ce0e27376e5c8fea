#include "formats/image/font/runs.h"

#include "core/base/utf8.h"

static void decode(sn_text_line *line, const char *text)
{
    for (line->length = 0; *text && line->length < SN_MAX_LINE_LENGTH; line->length++) {
        const uint32_t character = sn_utf8_next(&text);
        line->characters[line->length] = character < ' ' ? ' ' : character;
    }
}

static bool is_digit(uint32_t character)
{
    /* Western, Arabic and Persian digits all run from left to right. */
    return (character >= '0' && character <= '9') || (character >= 0x660 && character <= 0x669) ||
           (character >= 0x6F0 && character <= 0x6F9);
}

/* Marks take the script of their letter, and spaces and signs that of the phrase they are in. */
static void find_scripts(const sn_text_line *line, const sn_font_libraries *call,
                         hb_script_t *scripts)
{
    int last_letter = -1;
    for (int i = 0; i < line->length; i++) {
        scripts[i] =
            call->hb_unicode_script(call->hb_unicode_funcs_get_default(), line->characters[i]);
        if (scripts[i] == HB_SCRIPT_INHERITED)
            scripts[i] = i > 0 ? scripts[i - 1] : HB_SCRIPT_COMMON;
        if (is_digit(line->characters[i])) {
            scripts[i] = HB_SCRIPT_COMMON;
            last_letter = -1;
        } else if (scripts[i] != HB_SCRIPT_COMMON) {
            if (last_letter >= 0 && scripts[last_letter] == scripts[i])
                for (int between = last_letter + 1; between < i; between++)
                    scripts[between] = scripts[i];
            last_letter = i;
        }
    }
}

static bool is_joiner(uint32_t character)
{
    return character == 0x200C || character == 0x200D;
}

static void reverse_runs(sn_text_run *first, sn_text_run *last)
{
    for (; first < last; first++, last--) {
        const sn_text_run swapped = *first;
        *first = *last;
        *last = swapped;
    }
}

/* As much of Unicode's bidirectional algorithm as a label needs: the line runs from left to right,
 * and a right-to-left phrase is reversed together with the numbers inside it. */
static void put_in_visual_order(sn_text_line *line)
{
    sn_text_run *runs = line->runs;
    for (int first = 0; first < line->run_count; first++) {
        if (!runs[first].is_right_to_left)
            continue;
        int last = first;
        for (int next = first + 1; next < line->run_count; next++) {
            if (runs[next].is_right_to_left)
                last = next;
            else if (runs[next].script != HB_SCRIPT_COMMON)
                break;
        }
        reverse_runs(&runs[first], &runs[last]);
        first = last;
    }
}

void sn_text_line_split(sn_text_line *line, const char *text, sn_faces *faces,
                        const sn_face *fallback)
{
    hb_script_t scripts[SN_MAX_LINE_LENGTH];
    decode(line, text);
    find_scripts(line, &faces->call, scripts);

    line->run_count = 0;
    sn_text_run *run = NULL;
    for (int i = 0; i < line->length; i++) {
        const uint32_t character = line->characters[i];
        if (run && run->script == scripts[i] &&
            (is_joiner(character) || sn_face_has(faces, run->face, character))) {
            run->length++;
            continue;
        }
        const sn_face *face = sn_faces_find(faces, character);
        const hb_direction_t direction = faces->call.hb_script_get_horizontal_direction(scripts[i]);
        run = &line->runs[line->run_count++];
        *run = (sn_text_run){ i, 1, scripts[i], direction == HB_DIRECTION_RTL,
                              face ? face : fallback };
    }
    put_in_visual_order(line);
}
