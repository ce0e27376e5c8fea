/* libFuzzer's entry. SENNET_FUZZ_TARGET names the target. */
#include <stdlib.h>

#include "tests/fuzz/targets.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

/* The linker puts this in place of the commands' handling of signals, which libFuzzer needs. */
void fuzz_leave_signals_alone(void);

void fuzz_leave_signals_alone(void)
{
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    fuzz_is_hurried = true;
    fuzz_try(getenv("SENNET_FUZZ_TARGET"), bytes, size);
    return 0;
}
