/* replay TARGET FILE...: runs a fuzz target without libFuzzer, and prints each file's fate. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/sys/mapping.h"
#include "tests/fuzz/targets.h"

int main(int argc, char **argv)
{
    for (int i = 2; i < argc; i++) {
        sn_mapping file;
        sn_error error;
        if (sn_mapping_open(argv[i], &file, &error) != SN_OK || file.size == 0)
            return 2;
        /* On the heap, where a sanitizer guards its end. */
        void *bytes = malloc(file.size);
        if (!bytes)
            return 2;
        printf("trying %s\n", argv[i]);
        fflush(stdout);
        const bool accepted = fuzz_try(argv[1], memcpy(bytes, file.bytes, file.size), file.size);
        /* A session's command may have left a line open. */
        printf("\n%s %s\n", accepted ? "accepted" : "refused", argv[i]);
        free(bytes);
        sn_mapping_close(&file);
    }
    return 0;
}
