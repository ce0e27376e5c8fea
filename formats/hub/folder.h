/* A folder that is laid out as a repository is. */
#ifndef SN_HUB_FOLDER_H
#define SN_HUB_FOLDER_H

#include "formats/hub/listing.h"

/* Adds every file in or under it, but for hidden ones. */
sn_status sn_folder_listing(const char *folder, sn_arena *arena, sn_listing *out, sn_error *error);
/* Whether it is a folder with an ONNX file in one of the usual places. */
bool sn_folder_holds_models(const char *path);
/* Whether the file `model` is in one of those places. */
bool sn_folder_has_model(const char *folder, const char *model);

#endif
