/* A shared library that one feature needs, with the functions that the feature calls. */
#ifndef SN_SYS_OPTIONAL_H
#define SN_SYS_OPTIONAL_H

#include "sennet.h"

/* A struct member that points to the function of this name. */
#define SN_POINTER_TO(name) __typeof__(name) *(name);

typedef struct {
    const char *name;
    void *pointer; /* to the function pointer that receives its address */
} sn_optional_function;

typedef struct {
    const char *file, *package;            /* the package is Debian's */
    const sn_optional_function *functions; /* up to one without a name */
    void (*start)(void);                   /* called once, when they are filled in; or NULL */
    bool is_open;
} sn_optional_library;

/* Fills in the functions, the first time. Any thread may call it. `feature` starts the message if
 * the library is absent: "a GIF" gives "a GIF needs libgif.so.7, ...". */
sn_status sn_optional_open(sn_optional_library *library, const char *feature, sn_error *error);

#endif
