/* Unicode's bidirectional algorithm reverses runs of text, so it also undoes itself. */
#include "core/vision/heads/reading_order.h"

#include "core/base/memory.h"
#include "core/base/utf8.h"
#include "core/sys/library.h"

static uint32_t first_character(const char *symbol)
{
    return sn_utf8_next(&symbol);
}

/* The blocks that Unicode keeps for Hebrew, Arabic and their kin, less the Arabic digits. */
static bool is_right_to_left(uint32_t code)
{
    if ((code >= 0x660 && code <= 0x66C) || (code >= 0x6F0 && code <= 0x6F9))
        return false;
    return (code >= 0x590 && code <= 0x8FF) || (code >= 0xFB1D && code <= 0xFDFF) ||
           (code >= 0xFE70 && code <= 0xFEFC) || (code >= 0x10800 && code <= 0x10FFF) ||
           (code >= 0x1E800 && code <= 0x1EFFF);
}

static sn_status refuse(const char *cause, sn_error *error)
{
    return sn_fail(
        error, SN_UNSUPPORTED,
        "the text runs from right to left, and putting it in reading order needs "
        "FriBidi, which %s; --text-order visual gives it as it stands from left to right",
        cause);
}

#ifdef SN_WITH_FRIBIDI
#include <fribidi.h>

typedef struct {
    __typeof__(fribidi_get_bidi_types) *get_types;
    __typeof__(fribidi_get_bracket_types) *get_brackets;
    __typeof__(fribidi_get_par_embedding_levels_ex) *get_levels;
    __typeof__(fribidi_shape_mirroring) *mirror;
    __typeof__(fribidi_reorder_line) *reorder;
} fribidi;

static bool open_fribidi(fribidi *call)
{
    void *library = sn_library_open("libfribidi.so.0");
    return library && sn_library_function(library, "fribidi_get_bidi_types", &call->get_types) &&
           sn_library_function(library, "fribidi_get_bracket_types", &call->get_brackets) &&
           sn_library_function(library, "fribidi_get_par_embedding_levels_ex", &call->get_levels) &&
           sn_library_function(library, "fribidi_shape_mirroring", &call->mirror) &&
           sn_library_function(library, "fribidi_reorder_line", &call->reorder);
}

/* A line starts at an end whose letters run its way. If its ends differ, most letters decide. */
static FriBidiParType line_direction(const FriBidiCharType *types, int count)
{
    int balance = 0, first = 0, last = 0;
    for (int i = 0; i < count; i++) {
        if (!FRIBIDI_IS_LETTER(types[i]))
            continue;
        last = FRIBIDI_IS_RTL(types[i]) ? 1 : -1;
        first = first != 0 ? first : last;
        balance += last;
    }
    return (first == last ? first > 0 : balance >= 0) ? FRIBIDI_PAR_RTL : FRIBIDI_PAR_LTR;
}

/* A symbol of several characters, such as a ligature, moves as its first one does. */
static sn_status reorder(const char **symbols, int count, sn_arena *arena, sn_error *error)
{
    fribidi call;
    if (!open_fribidi(&call))
        return refuse("is not installed (libfribidi0 on Debian)", error);
    FriBidiChar *characters = sn_arena_array(arena, count, sizeof *characters);
    FriBidiCharType *types = sn_arena_array(arena, count, sizeof *types);
    FriBidiBracketType *brackets = sn_arena_array(arena, count, sizeof *brackets);
    FriBidiLevel *levels = sn_arena_array(arena, count, sizeof *levels);
    FriBidiStrIndex *order = sn_arena_array(arena, count, sizeof *order);
    const char **seen = sn_arena_array(arena, count, sizeof *seen);
    if (arena->failed)
        return sn_fail_no_memory(error);
    for (int i = 0; i < count; i++) {
        characters[i] = first_character(symbols[i]);
        seen[i] = symbols[i];
        order[i] = i;
    }
    call.get_types(characters, count, types);
    call.get_brackets(characters, count, types, brackets);
    FriBidiParType direction = line_direction(types, count);
    if (!call.get_levels(types, brackets, count, &direction, levels) ||
        !call.reorder(0, types, count, 0, direction, levels, NULL, order))
        return sn_fail_no_memory(error);
    call.mirror(levels, count, characters);

    for (int i = 0; i < count; i++) {
        const char *rest = seen[order[i]];
        const bool is_mirrored = sn_utf8_next(&rest) != characters[order[i]] && *rest == '\0';
        char partner[4];
        const int length = sn_utf8_encode(characters[order[i]], partner);
        symbols[i] = is_mirrored ? sn_arena_text(arena, partner, (size_t)length) : seen[order[i]];
    }
    return arena->failed ? sn_fail_no_memory(error) : SN_OK;
}
#else
static sn_status reorder(const char **symbols, int count, sn_arena *arena, sn_error *error)
{
    (void)symbols, (void)count, (void)arena;
    return refuse("this build lacks", error);
}
#endif

sn_status sn_put_in_reading_order(const char **symbols, int64_t count, sn_arena *arena,
                                  sn_error *error)
{
    for (int64_t i = 0; i < count && count <= INT32_MAX; i++)
        if (is_right_to_left(first_character(symbols[i])))
            return reorder(symbols, (int)count, arena, error);
    return SN_OK;
}
