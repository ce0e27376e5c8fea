// Wraps bindings.c, for a page or for Node. `wasm` is what `await createSennet()` gives.
"use strict";

function allocate(wasm, size) {
  const address = wasm._malloc(Math.max(size, 1));
  if (!address) throw new Error("out of memory");
  return address;
}

function copyIn(wasm, array) {
  const address = allocate(wasm, array.byteLength);
  wasm.HEAPU8.set(new Uint8Array(array.buffer, array.byteOffset, array.byteLength), address);
  return address;
}

class Detector {
  constructor(wasm, modelBytes) {
    this.wasm = wasm;
    this.model = copyIn(wasm, modelBytes);
    this.handle = wasm._detector_create();
    this.#check(wasm._detector_load(this.handle, this.model, modelBytes.length));
    // Ultralytics writes the names as a Python dictionary: {0: 'person', 1: 'bicycle'}.
    const names = wasm.UTF8ToString(wasm._detector_names(this.handle));
    this.labels = Array.from(names.matchAll(/: (['"])(.*?)\1/g), (match) => match[2]);
  }

  destroy() {
    this.wasm._detector_destroy(this.handle);
    this.wasm._free(this.model);
  }

  // Takes RGBA pixels, as in a canvas's ImageData. It plans the run and computes nothing yet.
  start({ data, width, height }) {
    const pixels = copyIn(this.wasm, data);
    const status = this.wasm._detector_start(this.handle, pixels, width, height);
    this.wasm._free(pixels);
    this.#check(status);
  }

  // Works for about this long, and returns whether more remains.
  advance(milliseconds) {
    this.#check(this.wasm._detector_advance(this.handle, milliseconds / 1000));
    return Boolean(this.wasm._detector_is_running(this.handle));
  }

  get progress() {
    return this.wasm._detector_progress(this.handle);
  }

  detections() {
    const count = this.wasm._detector_count(this.handle);
    const rows = allocate(this.wasm, count * 6 * 4);
    this.wasm._detector_read(this.handle, rows);
    const found = Array.from({ length: count }, (_, i) => {
      const [x1, y1, x2, y2, score, index] = this.wasm.HEAPF32.subarray(rows / 4 + i * 6);
      return { class: index, label: this.labels[index] ?? `${index}`, score, box: [x1, y1, x2, y2] };
    });
    this.wasm._free(rows);
    return found;
  }

  #check(status) {
    if (status) throw new Error(this.wasm.UTF8ToString(this.wasm._detector_error(this.handle)));
  }
}

// TensorFlow's non_max_suppression_padded, for one image's boxes.
function paddedNms(wasm, { boxes, scores, maxOutputSize, iouThreshold }) {
  const inputs = [boxes.flat(), scores].map((values) => copyIn(wasm, new Float32Array(values)));
  const output = allocate(wasm, maxOutputSize * 4);
  const numValid = wasm._nms_padded(...inputs, scores.length, iouThreshold, output, maxOutputSize);
  const indices = Array.from(new Int32Array(wasm.HEAPU8.buffer, output, maxOutputSize));
  [...inputs, output].forEach((address) => wasm._free(address));
  if (numValid < 0) throw new Error("padded NMS refused its arguments");
  return { indices, numValid };
}

if (typeof module !== "undefined") module.exports = { Detector, paddedNms };
