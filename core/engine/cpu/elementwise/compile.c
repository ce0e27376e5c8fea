/* Compiling a formula. Whatever depends on one byte alone becomes a table, runs of terms that the
 * fused kernel can do become one call of it, and each other term is a call of its own. */
#include <math.h>

#include "core/engine/cpu/elementwise/program.h"

enum { OPERANDS = SN_FORMULA_INPUTS + SN_FORMULA_TERMS, TABLE_SIZE = 256 };
/* In place of the operand that a value is a function of. */
enum { DEPENDS_ON_NOTHING = -1, DEPENDS_ON_MORE = -2 };

typedef struct {
    sn_lowering *lowering;
    const sn_formula *formula;
    const sn_operand *inputs;
    sn_type type;
    sn_program program;
    /* By the formula's operands: */
    int readers[OPERANDS];
    int source[OPERANDS]; /* the bytes that it is a function of */
    int emitted[OPERANDS], emitted_float[OPERANDS];
} compiler;

static const sn_instruction blank_fused = {
    .kernel = SN_RUN_FUSED,
    .operands = { -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1 },
    .type = SN_FLOAT32,
    .stages = { .low = INT8_MIN, .high = UINT8_MAX },
};
_Static_assert(SN_FUSED_OPERANDS == 11, "blank_fused must leave every operand out");

const void *sn_scalar_data(const sn_value *value)
{
    const sn_tensor *tensor = &value->tensor;
    const bool is_scalar = tensor->type == SN_FLOAT32 && sn_count(tensor) == 1;
    return sn_is_constant(value) && is_scalar ? tensor->data : NULL;
}

static const sn_term *term_of(const compiler *c, int operand)
{
    return operand >= SN_FORMULA_INPUTS ? &c->formula->terms[operand - SN_FORMULA_INPUTS] : NULL;
}

/* The narrowest type that holds the operand, or the one that it must end in. */
static sn_type type_of(const compiler *c, int operand)
{
    const sn_term *term = term_of(c, operand);
    if (!term)
        return c->inputs[operand].type;
    if (operand == sn_result_operand(c->formula))
        return c->type;
    if (term->code == SN_TERM_QUANTIZE)
        return term->p < 0 ? SN_INT8 : SN_UINT8;
    return SN_FLOAT32;
}

static bool is_byte(const compiler *c, int operand)
{
    return type_of(c, operand) == SN_UINT8 || type_of(c, operand) == SN_INT8;
}

static bool is_scalar(const compiler *c, int operand)
{
    return !term_of(c, operand) && c->inputs[operand].data;
}

static float scalar_of(const compiler *c, int operand)
{
    return *(const float *)c->inputs[operand].data;
}

static bool is_table(const compiler *c, int operand)
{
    return is_byte(c, operand) && c->source[operand] >= 0 && c->source[operand] != operand;
}

static int join_sources(int a, int b)
{
    if (a == DEPENDS_ON_NOTHING || a == b)
        return b;
    return b == DEPENDS_ON_NOTHING ? a : DEPENDS_ON_MORE;
}

static void analyse(compiler *c)
{
    for (int i = 0; i < OPERANDS; i++)
        c->emitted[i] = c->emitted_float[i] = SN_NO_OPERAND;
    for (int i = 0; i < c->formula->input_count; i++) {
        const bool can_index = is_byte(c, i) && c->inputs[i].step == 1;
        const int otherwise = is_scalar(c, i) ? DEPENDS_ON_NOTHING : DEPENDS_ON_MORE;
        c->source[i] = can_index ? i : otherwise;
        c->emitted[i] = i;
    }
    for (int operand = SN_FORMULA_INPUTS; operand <= sn_result_operand(c->formula); operand++) {
        const int *operands = term_of(c, operand)->operands;
        int source = DEPENDS_ON_NOTHING;
        for (int i = 0; i < 3; i++) {
            source = join_sources(source, c->source[operands[i]]);
            c->readers[operands[i]] += i == 0 || operands[i] != operands[0];
        }
        c->source[operand] = source < 0 && is_byte(c, operand) ? operand : source;
    }
}

static int append(compiler *c, const sn_instruction *instruction)
{
    sn_program *program = &c->program;
    sn_instruction *instructions = sn_arena_grow(c->lowering->arena, program->instructions,
                                                 program->count, sizeof *instructions);
    if (!instructions)
        return 0;
    for (int i = 0; i < SN_FUSED_OPERANDS; i++)
        if (instruction->operands[i] >= 0 && instruction->operands[i] < SN_FORMULA_INPUTS)
            program->inputs_read |= 1U << instruction->operands[i];
    program->instructions = instructions;
    instructions[program->count] = *instruction;
    return SN_FORMULA_INPUTS + program->count++;
}

static sn_type emitted_type(const compiler *c, int emitted)
{
    return emitted < SN_FORMULA_INPUTS ? c->inputs[emitted].type
                                       : c->program.instructions[emitted - SN_FORMULA_INPUTS].type;
}

static int convert(compiler *c, int emitted, sn_type type)
{
    if (emitted_type(c, emitted) == type)
        return emitted;
    sn_instruction conversion = blank_fused;
    conversion.operands[SN_FUSED_X] = emitted;
    conversion.type = type;
    return append(c, &conversion);
}

/* Runs the terms between the source and the operand on every byte. */
static const uint8_t *make_table(const compiler *c, int operand)
{
    const int source = c->source[operand];
    float bytes[TABLE_SIZE], results[SN_FORMULA_TERMS][TABLE_SIZE];
    for (int i = 0; i < TABLE_SIZE; i++)
        bytes[i] = (float)(type_of(c, source) == SN_INT8 ? (int8_t)i : i);
    for (int at = SN_FORMULA_INPUTS; at <= operand; at++) {
        if (at == source || join_sources(source, c->source[at]) != source)
            continue;
        sn_elementwise job = { 1, TABLE_SIZE, .out = results[at - SN_FORMULA_INPUTS] };
        for (int i = 0; i < 3; i++) {
            const int from = term_of(c, at)->operands[i];
            if (is_scalar(c, from))
                job.operands[i].data = c->inputs[from].data;
            else
                job.operands[i].data = from == source ? bytes : results[from - SN_FORMULA_INPUTS];
            job.operands[i].step = !is_scalar(c, from);
        }
        c->lowering->cpu->target.kernels.term(term_of(c, at), &job);
    }
    uint8_t *table = sn_arena_alloc(c->lowering->arena, TABLE_SIZE);
    for (int i = 0; table && i < TABLE_SIZE; i++)
        table[i] = (uint8_t)(int)results[operand - SN_FORMULA_INPUTS][i];
    return table;
}

/* ---- Matching the fused kernel's stages, from the last to the first ---- */

/* Its operands are still the formula's. */
typedef struct {
    sn_instruction instruction;
    int root, terms;
} match;

/* The operand's term, if it has that code and need not be kept for anything else. */
static const sn_term *absorbable(const compiler *c, const match *m, int operand, sn_term_code code)
{
    const sn_term *term = term_of(c, operand);
    const bool is_free = operand == m->root || c->readers[operand] == 1;
    /* Dequantizing again costs less than keeping the result. */
    if (!term || term->code != code || is_table(c, operand) ||
        !(is_free || code == SN_TERM_DEQUANTIZE))
        return NULL;
    return term;
}

/* An input of floats that is the same for every row. */
static bool is_parameter(const compiler *c, int operand)
{
    return !term_of(c, operand) && c->inputs[operand].row_stride == 0 &&
           c->inputs[operand].type == SN_FLOAT32;
}

static bool has_column_parameters(const compiler *c, const sn_term *term)
{
    return term && is_parameter(c, term->operands[1]) && is_parameter(c, term->operands[2]);
}

static int unless_equal(const compiler *c, int operand, float neutral)
{
    return is_scalar(c, operand) && scalar_of(c, operand) == neutral ? SN_NO_OPERAND : operand;
}

/* Takes the term's second and third operands as a scale and a zero point or offset. */
static int take_parameters(const compiler *c, match *m, const sn_term *term, int scale, int zero)
{
    m->instruction.operands[scale] = unless_equal(c, term->operands[1], 1);
    m->instruction.operands[zero] = unless_equal(c, term->operands[2], 0);
    m->terms++;
    return term->operands[0];
}

static int match_quantize(const compiler *c, match *m, int operand)
{
    const sn_term *term = absorbable(c, m, operand, SN_TERM_QUANTIZE);
    if (!has_column_parameters(c, term) || !is_byte(c, operand))
        return operand;
    m->instruction.stages.low = term->p;
    m->instruction.stages.high = term->q;
    return take_parameters(c, m, term, SN_FUSED_OUT_SCALE, SN_FUSED_OUT_ZERO);
}

/* A factor for each column, as equalization leaves between an activation and its quantizer. */
static int match_factor(const compiler *c, match *m, int operand)
{
    const sn_term *term = absorbable(c, m, operand, SN_TERM_MULTIPLY);
    if (operand == m->root || !term || term->p != -INFINITY || term->q != INFINITY)
        return operand;
    for (int side = 0; side < 2; side++) {
        const int factor = term->operands[side], rest = term->operands[1 - side];
        if (!is_parameter(c, factor) || !term_of(c, rest))
            continue;
        m->instruction.operands[SN_FUSED_FACTOR] = factor;
        m->terms++;
        return rest;
    }
    return operand;
}

static int match_activation(const compiler *c, match *m, int operand)
{
    const sn_term *term = term_of(c, operand);
    if (!term || !sn_is_fused_activation(term->code) || !absorbable(c, m, operand, term->code))
        return operand;
    m->instruction.stages.activates = true;
    m->instruction.stages.activation = *term;
    m->terms++;
    return term->operands[0];
}

static int match_dequantize(const compiler *c, match *m, int operand, int scale, int zero)
{
    const sn_term *term = absorbable(c, m, operand, SN_TERM_DEQUANTIZE);
    return has_column_parameters(c, term) ? take_parameters(c, m, term, scale, zero) : operand;
}

/* How far from the inputs it is computed. The deeper side of a sum may have more stages to give. */
static int depth_of(const compiler *c, int operand)
{
    int depth = 0;
    for (; term_of(c, operand); operand = term_of(c, operand)->operands[0])
        depth++;
    return operand == 0 && c->inputs[0].type == SN_INT32 ? depth + OPERANDS : depth;
}

/* Dequantize(bytes) * factor + x, as equalization leaves of a residual. */
static const sn_term *equalized_sum(const compiler *c, const match *m, int operand)
{
    const sn_term *term = absorbable(c, m, operand, SN_TERM_MULTIPLY_ADD);
    if (!term || !is_parameter(c, term->operands[1]) || is_parameter(c, term->operands[2]))
        return NULL;
    const sn_term *dequantizer = absorbable(c, m, term->operands[0], SN_TERM_DEQUANTIZE);
    return has_column_parameters(c, dequantizer) ? term : NULL;
}

static int match_combination(const compiler *c, match *m, int operand)
{
    sn_fused_stages *stages = &m->instruction.stages;
    const sn_term *equalized = equalized_sum(c, m, operand);
    const sn_term *sum = equalized ? equalized : absorbable(c, m, operand, SN_TERM_ADD);
    const sn_term *term = sum ? sum : absorbable(c, m, operand, SN_TERM_MULTIPLY);
    const bool clamps = term && (term->p != -INFINITY || term->q != INFINITY);
    if (!term || (clamps && stages->activates))
        return operand;
    if (clamps) {
        stages->activates = true;
        stages->activation = (sn_term){ SN_TERM_CLAMP, { 0 }, term->p, term->q };
    }
    stages->multiplies = !sum;
    m->terms++;
    const int *operands = term->operands;
    const int other = !equalized && depth_of(c, operands[1]) <= depth_of(c, operands[0]);
    m->instruction.operands[SN_FUSED_OTHER] =
        match_dequantize(c, m, operands[other], SN_FUSED_OTHER_SCALE, SN_FUSED_OTHER_ZERO);
    if (!equalized)
        return operands[1 - other];
    m->instruction.operands[SN_FUSED_OTHER_FACTOR] = operands[1];
    return operands[2];
}

/* Dequantize(Quantize(x)) with one zero point, where x is in the units of the grid already. */
static int match_grid(const compiler *c, match *m, int operand)
{
    const sn_term *back = term_of(c, operand);
    if (!absorbable(c, m, operand, SN_TERM_DEQUANTIZE) || c->readers[operand] > 1)
        return operand;
    const sn_term *there = absorbable(c, m, back->operands[0], SN_TERM_QUANTIZE);
    const int scale = back->operands[1], zero = back->operands[2];
    if (!there || unless_equal(c, there->operands[1], 1) != SN_NO_OPERAND ||
        there->operands[2] != zero || !is_scalar(c, zero) || !is_scalar(c, scale))
        return operand;
    m->instruction.stages.grid_low = there->p - scalar_of(c, zero);
    m->instruction.stages.grid_high = there->q - scalar_of(c, zero);
    m->instruction.stages.grid_scale = scalar_of(c, scale);
    m->terms += 2;
    return there->operands[0];
}

/* x * scale + offset, as a batch normalization leaves it. In float32 the term's own kernel does it
 * in one rounding. */
static const sn_term *match_affine(const compiler *c, match *m, int operand)
{
    sn_fused_stages *stages = &m->instruction.stages;
    const sn_term *term = absorbable(c, m, operand, SN_TERM_MULTIPLY_ADD);
    if (!has_column_parameters(c, term) || type_of(c, term->operands[0]) != SN_BFLOAT16)
        return NULL;
    if (term->p == -INFINITY && term->q == INFINITY)
        return term;
    if (stages->activates || m->instruction.operands[SN_FUSED_OTHER] != SN_NO_OPERAND ||
        stages->grid_scale != 0)
        return NULL;
    stages->activates = true;
    stages->activation = (sn_term){ SN_TERM_CLAMP, { 0 }, term->p, term->q };
    return term;
}

static match match_stages(const compiler *c, int root)
{
    match m = { blank_fused, root, 0 };
    int operand = match_quantize(c, &m, root);
    const int unquantized = operand;
    operand = match_factor(c, &m, operand);
    operand = match_activation(c, &m, operand);
    operand = match_combination(c, &m, operand);
    operand = match_grid(c, &m, operand);
    const sn_term *rescaling = absorbable(c, &m, operand, SN_TERM_RESCALE);
    rescaling = rescaling ? rescaling : match_affine(c, &m, operand);
    m.instruction.operands[SN_FUSED_X] =
        has_column_parameters(c, rescaling)
            ? take_parameters(c, &m, rescaling, SN_FUSED_X_SCALE, SN_FUSED_X_OFFSET)
            : match_dequantize(c, &m, operand, SN_FUSED_X_SCALE, SN_FUSED_X_ZERO);
    /* A value that was not computed here may be an exact tie, which only a division keeps. */
    m.instruction.stages.divides = operand == unquantized;
    m.instruction.type = type_of(c, root);
    return m;
}

/* ---- Emitting ---- */

static int emit(compiler *c, int operand);

static int emit_float(compiler *c, int operand)
{
    if (c->emitted_float[operand] == SN_NO_OPERAND)
        c->emitted_float[operand] = convert(c, emit(c, operand), SN_FLOAT32);
    return c->emitted_float[operand];
}

static bool is_all_float(const compiler *c, int operand)
{
    const int *operands = c->formula->terms[operand - SN_FORMULA_INPUTS].operands;
    return type_of(c, operand) == SN_FLOAT32 && type_of(c, operands[0]) == SN_FLOAT32 &&
           type_of(c, operands[1]) == SN_FLOAT32;
}

static int emit_term(compiler *c, int operand)
{
    sn_instruction instruction = blank_fused;
    if (is_table(c, operand)) {
        instruction.kernel = SN_RUN_LOOKUP;
        instruction.type = type_of(c, operand);
        instruction.table = make_table(c, operand);
        const int source = c->source[operand];
        instruction.operands[0] = convert(c, emit(c, source), type_of(c, source));
        return append(c, &instruction);
    }
    match m = match_stages(c, operand);
    if (m.terms > (is_all_float(c, operand) ? 1 : 0)) {
        for (int i = 0; i < SN_FUSED_OPERANDS; i++)
            if (m.instruction.operands[i] != SN_NO_OPERAND)
                m.instruction.operands[i] = emit(c, m.instruction.operands[i]);
        return append(c, &m.instruction);
    }
    instruction.kernel = SN_RUN_TERM;
    instruction.term = *term_of(c, operand);
    for (int i = 0; i < 3; i++)
        instruction.operands[i] = emit_float(c, instruction.term.operands[i]);
    return append(c, &instruction);
}

static int emit(compiler *c, int operand)
{
    if (c->emitted[operand] == SN_NO_OPERAND)
        c->emitted[operand] = emit_term(c, operand);
    return c->emitted[operand];
}

/* A logarithm tells a denormal from 0, and a denormal constant is there to keep something from 0.
 */
static bool needs_denormals(const compiler *c)
{
    for (int i = 0; i < c->formula->input_count; i++)
        if (is_scalar(c, i) && sn_is_denormal(scalar_of(c, i)))
            return true;
    for (int t = 0; t < c->formula->term_count; t++) {
        const sn_term *term = &c->formula->terms[t];
        if (term->code == SN_TERM_LOG || term->code == SN_TERM_SOFTPLUS ||
            sn_is_denormal(term->p) || sn_is_denormal(term->q))
            return true;
    }
    return false;
}

sn_program sn_compile_formula(sn_lowering *lowering, const sn_formula *formula,
                              const sn_operand *inputs, sn_type type)
{
    compiler c = { .lowering = lowering, .formula = formula, .inputs = inputs, .type = type };
    c.program.keeps_denormals = needs_denormals(&c);
    analyse(&c);
    convert(&c, emit(&c, sn_result_operand(formula)), type);
    return c.program;
}
