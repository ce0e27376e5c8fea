/* ONNX's ImageDecoder. It lives here so that the engine needs no image library. */
#ifndef SN_LOAD_IMAGE_DECODER_H
#define SN_LOAD_IMAGE_DECODER_H

#include "core/engine/graph/op.h"

extern const sn_op sn_op_image_decoder;

#endif
