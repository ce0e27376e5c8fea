/* replay TARGET FILE...: runs a fuzz target without libFuzzer, and prints each file's fate. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/sys/mapping.h"
#include "tests/fuzz/targets.h"

int main(int argc, char **argv)
{
    fuzz_target *target = fuzz_find_target(argv[1]);
    for (int i = 2; i < argc; i++) {
        sn_mapping file;
        sn_error error;
        if (sn_mapping_open(argv[i], &file, &error) != SN_OK || file.size == 0)
            return 2;
        /* On the heap, where a sanitizer guards its end. */
        void *bytes = malloc(file.size);
        if (!bytes)
            return 2;
        printf("%s ", argv[i]);
        fflush(stdout);
        puts(target(memcpy(bytes, file.bytes, file.size), file.size) ? "accepted" : "refused");
        free(bytes);
        sn_mapping_close(&file);
    }
    return 0;
}
