/* starve MODEL: loads, plans and runs a model again and again, failing each allocation in turn.
 * Every attempt must succeed or say that memory ran out, and give back all that it took. */
#include <stdio.h>
#include <stdlib.h>

#include "core/sys/mapping.h"
#include "tests/fuzz/targets.h"

typedef struct {
    int64_t requests, failing_request;
    bool stays_empty; /* every later request fails too */
    int64_t blocks_held, bytes_held;
} ledger;

static void *allocate(void *context, size_t size, size_t alignment)
{
    ledger *book = context;
    const int64_t request = book->requests++;
    const bool fails =
        book->stays_empty ? request >= book->failing_request : request == book->failing_request;
    void *memory = NULL;
    if (fails || posix_memalign(&memory, alignment, size ? size : 1) != 0)
        return NULL;
    book->blocks_held++;
    book->bytes_held += (int64_t)size;
    return memory;
}

static void release(void *context, void *memory, size_t size)
{
    ledger *book = context;
    book->blocks_held--;
    book->bytes_held -= (int64_t)size;
    free(memory);
}

/* Returns how many allocations a whole run makes, or -1 after reporting a fault. */
static int64_t starve(const sn_mapping *file, sn_backend backend, bool stays_empty)
{
    for (int64_t failing = 0;; failing++) {
        ledger book = { .failing_request = failing, .stays_empty = stays_empty };
        const sn_allocator allocator = { allocate, release, &book };
        sn_error error = { 0 };
        const sn_status status =
            fuzz_run_model(file->bytes, file->size, backend, &allocator, &error);
        const bool was_starved = book.requests > failing;
        const bool is_right = status == SN_OK || (was_starved && status == SN_NO_MEMORY);
        if (!is_right || book.blocks_held != 0 || book.bytes_held != 0) {
            printf("backend %d, allocation %lld: %lld blocks leaked, status %d: %s\n", (int)backend,
                   (long long)failing, (long long)book.blocks_held, (int)status, error.message);
            return -1;
        }
        if (!was_starved)
            return failing;
    }
}

int main(int argc, char **argv)
{
    static const sn_backend backends[] = { SN_BACKEND_REFERENCE, SN_BACKEND_SIMD };
    sn_mapping file;
    sn_error error;
    if (argc != 2 || sn_mapping_open(argv[1], &file, &error) != SN_OK)
        return 2;
    int64_t allocations = 0;
    for (int i = 0; i < 4 && allocations >= 0; i++)
        allocations = starve(&file, backends[i / 2], i % 2);
    sn_mapping_close(&file);
    printf("%lld allocations\n", (long long)allocations);
    return allocations < 0;
}
