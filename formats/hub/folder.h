/* A folder that is laid out as a repository is. */
#ifndef SN_HUB_FOLDER_H
#define SN_HUB_FOLDER_H

#include "formats/hub/listing.h"

/* The folder's files and those in onnx/. If no model is among them, also those of its other
 * folders, unless they are so many that it must be a dataset. */
sn_status sn_folder_listing(const char *folder, sn_arena *arena, sn_listing *out, sn_error *error);
/* Whether it is a folder with an ONNX file in that listing. */
bool sn_folder_holds_models(const char *path);
/* Whether the file `model` is in that listing. */
bool sn_folder_has_model(const char *folder, const char *model);

#endif
