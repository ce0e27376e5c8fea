/* Marking memory that we hand out ourselves, so that AddressSanitizer catches a stray access. */
#ifndef SN_BASE_POISON_H
#define SN_BASE_POISON_H

/* gcc and clang each have their own way to say that it is on. */
#if defined(__SANITIZE_ADDRESS__)
#define SN_POISONS_MEMORY
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define SN_POISONS_MEMORY
#endif
#endif

#ifdef SN_POISONS_MEMORY
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(memory, size) ((void)(memory), (void)(size))
#define ASAN_UNPOISON_MEMORY_REGION(memory, size) ((void)(memory), (void)(size))
#endif

#endif
