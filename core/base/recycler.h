/* An allocator that keeps what is released, so that repeating a job asks for no new memory. It
 * also holds its user to a limit. For one thread at a time. */
#ifndef SN_BASE_RECYCLER_H
#define SN_BASE_RECYCLER_H

#include "sennet.h"

#define SN_SIZE_CLASSES (4 * 64)

typedef struct sn_spare_block sn_spare_block;

typedef struct {
    sn_allocator allocator; /* what users are given; the recycler must not move */
    const sn_allocator *source;
    uint64_t limit, held; /* bytes; `held` counts spare blocks too */
    bool hit_limit;
    bool is_fresh; /* the last block that it gave came from the source */
    uint64_t job;
    sn_spare_block *spare[SN_SIZE_CLASSES];
} sn_recycler;

void sn_recycler_open(sn_recycler *recycler, const sn_allocator *source, uint64_t limit);
void sn_recycler_close(sn_recycler *recycler);
/* Blocks that neither this job nor the last has used go back whenever a new one is needed. */
void sn_recycler_begin_job(sn_recycler *recycler);

#endif
