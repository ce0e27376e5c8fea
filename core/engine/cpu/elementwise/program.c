/* Running a program on a block. */
#include "core/engine/cpu/elementwise/program.h"

#include "core/sys/float_mode.h"

enum {
    /* Instructions pass their results on through scratch memory, this much at a time. */
    CHUNK_BYTES = 6144,
    /* Very short rows are first gathered into one, of at most this many floats for each input. */
    GATHERED_FLOATS = 256,
    FEWEST_GATHERED_ROWS = 8,
    FOLDED_COLS = 16,
    FUSED_ROWS = 12, /* that the fused kernel takes at once, at most */
};

static bool reads_input(const sn_program *program, int input)
{
    return program->inputs_read >> input & 1;
}

int64_t sn_program_scratch_bytes(const sn_program *program)
{
    const int64_t gathered = __builtin_popcount(program->inputs_read) * (int64_t)GATHERED_FLOATS;
    return program->count * (int64_t)CHUNK_BYTES + gathered * (int64_t)sizeof(float);
}

static int64_t element_size(sn_type type)
{
    return type == SN_UINT8 || type == SN_INT8 ? 1 : type == SN_BFLOAT16 ? 2 : 4;
}

static sn_operand moved(sn_operand operand, int64_t row, int64_t col)
{
    const int64_t offset = row * operand.row_stride + col * operand.step;
    operand.data = (const char *)operand.data + offset * element_size(operand.type);
    return operand;
}

static void join_adjacent_rows(const sn_program *program, sn_program_block *block)
{
    if (block->out_stride != block->cols)
        return;
    for (int i = 0; program->inputs_read >> i; i++)
        if (reads_input(program, i) &&
            block->inputs[i].row_stride != block->inputs[i].step * block->cols)
            return;
    block->cols *= block->rows;
    block->rows = 1;
}

/* The fused kernel is fastest on several rows, so one long row is cut into many if that leaves the
 * parameters the same for each. */
static void run_fused(const sn_kernels *kernels, const sn_fused_stages *stages, sn_elementwise *job)
{
    bool can_fold = job->rows == 1 && job->cols >= 3L * FOLDED_COLS;
    for (int i = 0; i < SN_FUSED_OPERANDS && can_fold; i++)
        can_fold = i == SN_FUSED_X || i == SN_FUSED_OTHER || job->operands[i].step == 0;
    if (can_fold) {
        sn_elementwise folded = *job;
        folded.rows = job->cols / FOLDED_COLS;
        folded.cols = folded.out_stride = FOLDED_COLS;
        const int64_t done = folded.rows * FOLDED_COLS;
        for (int i = 0; i < SN_FUSED_OPERANDS; i++) {
            folded.operands[i].row_stride = folded.operands[i].step * FOLDED_COLS;
            if (job->operands[i].data)
                job->operands[i] = moved(job->operands[i], 0, done);
        }
        kernels->fused(stages, &folded);
        job->out = (char *)job->out + done * element_size(job->out_type);
        job->cols -= done;
    }
    if (job->cols > 0)
        kernels->fused(stages, job);
}

/* A part of the block that is small enough for the scratch. */
typedef struct {
    int64_t row, col, rows, cols;
} chunk;

static sn_operand operand_for(const sn_program *program, const sn_program_block *block, chunk at,
                              int operand, const char *scratch)
{
    if (operand == SN_NO_OPERAND)
        return (sn_operand){ 0 };
    if (operand < SN_FORMULA_INPUTS)
        return moved(block->inputs[operand], at.row, at.col);
    const int64_t earlier = operand - SN_FORMULA_INPUTS;
    return (sn_operand){ scratch + earlier * CHUNK_BYTES, at.cols, 1,
                         program->instructions[earlier].type };
}

static void run_chunk(const sn_program *program, const sn_program_block *block, chunk at,
                      const sn_thread *thread)
{
    for (int64_t i = 0; i < program->count; i++) {
        const sn_instruction *instruction = &program->instructions[i];
        const bool is_last = i + 1 == program->count;
        const int64_t offset = at.row * block->out_stride + at.col;
        sn_elementwise job;
        job.rows = at.rows;
        job.cols = at.cols;
        job.out_type = instruction->type;
        job.out = is_last ? (char *)block->out + offset * element_size(job.out_type)
                          : thread->scratch + i * CHUNK_BYTES;
        job.out_stride = is_last ? block->out_stride : at.cols;
        for (int k = 0; k < (instruction->kernel == SN_RUN_FUSED ? SN_FUSED_OPERANDS : 3); k++)
            job.operands[k] =
                operand_for(program, block, at, instruction->operands[k], thread->scratch);
        if (instruction->kernel == SN_RUN_TERM)
            thread->kernels->term(&instruction->term, &job);
        else if (instruction->kernel == SN_RUN_FUSED)
            run_fused(thread->kernels, &instruction->stages, &job);
        else
            thread->kernels->lookup(instruction->table, &job);
    }
}

/* Puts some rows of an operand into one, column after column. */
static sn_operand gather(sn_operand from, int64_t row, int64_t rows, int64_t cols, float *to)
{
    if (from.row_stride == 0 && (from.step == 0 || cols == 1))
        return (sn_operand){ from.data, 0, 0, SN_FLOAT32 };
    for (int64_t col = 0; col < cols; col++) {
        const float *column = moved(from, row, col).data;
        for (int64_t i = 0; i < rows; i++)
            to[col * rows + i] = column[i * from.row_stride];
    }
    return (sn_operand){ to, 0, 1, SN_FLOAT32 };
}

/* A row of a few floats, such as a box's corner, would pay each instruction's overhead alone. */
static void run_gathered(const sn_program *program, const sn_program_block *block,
                         const sn_thread *thread)
{
    float *const results = (float *)(thread->scratch + (program->count - 1L) * CHUNK_BYTES);
    float *const out = block->out;
    sn_program_block joined = { .rows = 1, .out = results };
    const int64_t most_rows = GATHERED_FLOATS / block->cols;
    for (int64_t row = 0; row < block->rows; row += most_rows) {
        const int64_t rows = sn_min(most_rows, block->rows - row);
        float *to = results + CHUNK_BYTES / sizeof(float);
        for (int i = 0; program->inputs_read >> i; i++)
            if (reads_input(program, i)) {
                joined.inputs[i] = gather(block->inputs[i], row, rows, block->cols, to);
                to += GATHERED_FLOATS;
            }
        run_chunk(program, &joined, (chunk){ 0, 0, 1, rows * block->cols }, thread);
        for (int64_t col = 0; col < block->cols; col++)
            for (int64_t i = 0; i < rows; i++)
                out[(row + i) * block->out_stride + col] = results[col * rows + i];
    }
}

static bool is_worth_gathering(const sn_program *program, const sn_program_block *block)
{
    if (block->cols > SN_LONGEST_GATHERED_ROW || block->rows < FEWEST_GATHERED_ROWS)
        return false;
    for (int i = 0; program->inputs_read >> i; i++)
        if (reads_input(program, i) && block->inputs[i].type != SN_FLOAT32)
            return false;
    return program->instructions[program->count - 1].type == SN_FLOAT32;
}

static void run_block(const sn_program *program, sn_program_block *block, const sn_thread *thread)
{
    join_adjacent_rows(program, block);
    if (is_worth_gathering(program, block)) {
        run_gathered(program, block, thread);
        return;
    }
    int64_t chunk_rows = block->rows, chunk_cols = block->cols, widest = 0;
    for (int i = 0; i + 1 < program->count; i++)
        widest = sn_max(widest, element_size(program->instructions[i].type));
    if (widest > 0) {
        chunk_cols = sn_min(block->cols, CHUNK_BYTES / widest);
        chunk_rows = CHUNK_BYTES / widest / chunk_cols;
        chunk_rows -= chunk_rows > FUSED_ROWS ? chunk_rows % FUSED_ROWS : 0;
    }
    for (int64_t row = 0; row < block->rows; row += chunk_rows)
        for (int64_t col = 0; col < block->cols; col += chunk_cols) {
            const chunk at = { row, col, sn_min(chunk_rows, block->rows - row),
                               sn_min(chunk_cols, block->cols - col) };
            run_chunk(program, block, at, thread);
        }
}

void sn_run_program(const sn_program *program, sn_program_block *block, const sn_thread *thread)
{
    if (program->count == 0)
        return;
    const uint64_t mode = program->keeps_denormals ? sn_set_denormal_flushing(false) : 0;
    run_block(program, block, thread);
    if (program->keeps_denormals)
        sn_restore_float_mode(mode);
}
