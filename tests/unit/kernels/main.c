/* Usage: test_kernels [--bench] [FILTER]
 *
 * Checks every kernel on every tier, or times it. FILTER is a part of "FILE/CHECK". */
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "core/engine/cpu/gemm/blas.h"
#include "core/engine/cpu/target.h"
#include "core/sys/machine.h"
#include "tests/unit/kernels/trial.h"

enum { MOST_TIERS = 24, MOST_CASES = 64, GEMM_ENTRY = offsetof(sn_kernels, gemm) };

static const struct {
    const char *name;
    const sn_kernel_check *checks;
} families[] = {
    { "elementwise", sn_elementwise_checks }, { "gemm", sn_gemm_checks },
    { "operands", sn_operands_checks },       { "reduce", sn_reduce_checks },
    { "sparse", sn_sparse_checks },           { "window", sn_window_checks },
    { "winograd", sn_winograd_checks },
};

void sn_fill_kernels_emulated_avx512(sn_kernels *kernels);
void sn_byte_depthwise_emulated_avx512(const sn_byte_depthwise *job);
extern const sn_gemm_config sn_gemm_u8_emulated_vnni, sn_gemm_fip_emulated_avx512, sn_gemm_fip_avx2;

typedef struct {
    char name[32];
    bool is_emulated;
    sn_kernels kernels;
} tier;

/* The first is empty, so that each of the others has one before it. */
static tier tiers[MOST_TIERS];
static int tier_count = 1;
static sn_trial trial;

/* It starts as a copy of the one before. */
static sn_kernels *add_tier(const char *name, int extension)
{
    tier *added = &tiers[tier_count++];
    snprintf(added->name, sizeof added->name, extension ? "%s+%d" : "%s", name, extension);
    added->kernels = added[-1].kernels;
    return &added->kernels;
}

static void find_tiers(void)
{
    static sn_target target;
    const char *isa = "";
    for (int i = 0, extension = 0; sn_target_at(i, &target); i++) {
        extension = strcmp(isa, target.isa) == 0 ? extension + 1 : 0;
        isa = target.isa;
        *add_tier(isa, extension) = target.kernels;
    }
    static sn_blas blas;
    sn_error error;
    if (sn_blas_open(&blas, &target.kernels, 1, &error) == SN_OK)
        add_tier("blas", 0)->gemm[SN_GEMM_F32] = &blas.config;
#ifdef __x86_64__
    /* Any processor with AVX2 can run it, though few gain from it. */
    if ((target.features & SN_CPU_AVX2) && !(target.features & SN_CPU_SPARE_ADDERS))
        add_tier("fip avx2", 0)->gemm[SN_GEMM_FIP] = &sn_gemm_fip_avx2;
#endif
#ifdef SN_EMULATES_AVX512
    if (target.features & SN_CPU_AVX2) {
        sn_kernels *emulated = add_tier("emulated avx512", 0);
        tiers[tier_count - 1].is_emulated = true;
        sn_fill_kernels_emulated_avx512(emulated);
        emulated->byte_depthwise = sn_byte_depthwise_emulated_avx512;
        emulated->gemm[SN_GEMM_FIP] = &sn_gemm_fip_emulated_avx512;
        emulated->gemm[SN_GEMM_U8] = &sn_gemm_u8_emulated_vnni;
    }
#endif
}

static bool overwrites(const tier *at, size_t entry)
{
    return memcmp((const char *)&at->kernels + entry, (const char *)&at[-1].kernels + entry,
                  sizeof(void *)) != 0;
}

static void run_trials(const sn_kernel_check *check, sn_trial blank)
{
    const int count = blank.is_timed ? check->timed_trials : check->trials;
    for (; blank.number < count; blank.number++) {
        trial = blank;
        trial.guards_start = sn_trial_one_in(&trial, 4);
        check->run(&trial);
    }
}

static void run_check(sn_test *t, const sn_kernel_check *check, bool is_timed)
{
    const int kinds = check->entry == GEMM_ENTRY ? SN_GEMM_KINDS : 1;
    for (int kind = 0; kind < kinds; kind++)
        for (const tier *at = &tiers[1]; at < &tiers[tier_count]; at++) {
            const size_t entry = check->entry + (size_t)kind * sizeof(void *);
            if (!overwrites(at, entry) || (is_timed && at->is_emulated))
                continue;
            const sn_gemm_config *gemm = kinds > 1 ? at->kernels.gemm[kind] : NULL;
            run_trials(check, (sn_trial){ t, &at->kernels, gemm, gemm ? gemm->name : at->name,
                                          .is_timed = is_timed });
        }
}

static void run_case(sn_test *t)
{
    run_check(t, t->context, false);
}

static void every_entry_of_the_table_has_a_check(sn_test *t)
{
    bool is_checked[sizeof(sn_kernels)] = { false };
    for (int i = 0; i < SN_COUNT_OF(families); i++)
        for (const sn_kernel_check *check = families[i].checks; check->name; check++)
            is_checked[check->entry] = true;
    const size_t first = GEMM_ENTRY + sizeof tiers->kernels.gemm;
    for (size_t entry = first; entry < sizeof(sn_kernels); entry += sizeof(void *))
        SN_EXPECT_THAT(t, is_checked[entry], "entry %zu after `gemm` has none",
                       (entry - first) / sizeof(void *) + 1);
}

/* A guard page or an assertion ends the program, which should say where. */
static void name_last_trial(int signal_number)
{
    const char *const parts[] = { "# stopped in ", trial.tier, ", ", trial.label, "\n" };
    for (int i = 0; i < SN_COUNT_OF(parts); i++)
        if (parts[i] && write(STDOUT_FILENO, parts[i], strlen(parts[i])) < 0)
            break;
    raise(signal_number);
}

int main(int argc, char **argv)
{
    const bool is_timed = argc > 1 && strcmp(argv[1], "--bench") == 0;
    const char *filter = argc > 1 + is_timed ? argv[1 + is_timed] : "";
    const struct sigaction once = { .sa_handler = name_last_trial, .sa_flags = SA_RESETHAND };
    sigaction(SIGSEGV, &once, NULL);
    sigaction(SIGABRT, &once, NULL);
    find_tiers();

    sn_test_case cases[MOST_CASES] = { SN_TEST_CASE(every_entry_of_the_table_has_a_check) };
    sn_test timing = { .random = { 1 } };
    int count = 1;
    for (int i = 0; i < SN_COUNT_OF(families); i++)
        for (const sn_kernel_check *check = families[i].checks; check->name; check++) {
            char name[128];
            snprintf(name, sizeof name, "%s/%s", families[i].name, check->name);
            if (!strstr(name, filter))
                continue;
            if (is_timed)
                run_check(&timing, check, true);
            else
                cases[count++] = (sn_test_case){ check->name, run_case, check };
        }
    return is_timed ? timing.failures > 0 : sn_test_main(cases, count);
}
