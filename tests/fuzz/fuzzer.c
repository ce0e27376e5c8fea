/* libFuzzer's entry. SENNET_FUZZ_TARGET names the target. */
#include <stdlib.h>

#include "tests/fuzz/targets.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    static fuzz_target *target;
    if (!target)
        target = fuzz_find_target(getenv("SENNET_FUZZ_TARGET"));
    fuzz_run_seconds = 0.05; /* time spent on arithmetic finds little */
    target(bytes, size);
    return 0;
}
