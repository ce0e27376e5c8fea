/* Preloaded, this makes a newer x86 processor look like one that has only AVX2, to every engine
 * alike. onnxruntime has no setting for that. Linux turns each CPUID into a SIGSEGV on request (see
 * arch_prctl(2)), and the handler answers it without the newer features. A program that sets a
 * handler of its own, as gcc does, takes that for a crash. */
#define _GNU_SOURCE
#include <asm/prctl.h>
#include <cpuid.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

enum { EXTENDED_FEATURES = 7 };

typedef struct {
    unsigned eax, ebx, ecx, edx;
} cpuid_answer;

static bool trap_cpuid(bool traps)
{
    return syscall(SYS_arch_prctl, ARCH_SET_CPUID, !traps) == 0;
}

static cpuid_answer ask(unsigned leaf, unsigned subleaf)
{
    cpuid_answer answer;
    trap_cpuid(false);
    __cpuid_count(leaf, subleaf, answer.eax, answer.ebx, answer.ecx, answer.edx);
    trap_cpuid(true);
    if (leaf != EXTENDED_FEATURES)
        return answer;
    if (subleaf > 0) /* AVX-VNNI, BF16, AVX10 and the like */
        return (cpuid_answer){ 0 };
    answer.ebx &=
        ~(bit_AVX512F | bit_AVX512DQ | bit_AVX512IFMA | bit_AVX512CD | bit_AVX512BW | bit_AVX512VL);
    answer.ecx &= ~(bit_AVX512VBMI | bit_AVX512VBMI2 | bit_AVX512VNNI | bit_AVX512BITALG |
                    bit_AVX512VPOPCNTDQ);
    answer.edx = 0; /* AMX and the rest of AVX-512 */
    return answer;
}

static void answer_cpuid(int number, siginfo_t *cause, void *context)
{
    static const unsigned char opcode[] = { 0x0F, 0xA2 };
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    const void *instruction;
    memcpy(&instruction, &registers[REG_RIP], sizeof instruction);
    if (cause->si_code != SI_KERNEL || memcmp(instruction, opcode, sizeof opcode) != 0) {
        signal(number, SIG_DFL); /* a real fault, which now happens again */
        return;
    }
    const cpuid_answer answer = ask((unsigned)registers[REG_RAX], (unsigned)registers[REG_RCX]);
    registers[REG_RAX] = answer.eax;
    registers[REG_RBX] = answer.ebx;
    registers[REG_RCX] = answer.ecx;
    registers[REG_RDX] = answer.edx;
    registers[REG_RIP] += (greg_t)sizeof opcode;
}

__attribute__((constructor)) static void start(void)
{
    const struct sigaction action = { .sa_sigaction = answer_cpuid, .sa_flags = SA_SIGINFO };
    if (sigaction(SIGSEGV, &action, NULL) != 0 || !trap_cpuid(true)) {
        perror("cannot hide this processor's features");
        _exit(1);
    }
}
