// node driver.js PAGE_FOLDER: answers one JSON request on stdin with the WebAssembly build.
"use strict";

const fs = require("fs");
const path = require("path");

const folder = path.resolve(process.argv[2]);
const createSennet = require(path.join(folder, "sennet.js"));
const { Detector, paddedNms } = require(path.join(folder, "detector.js"));

function detect(wasm, { model, rgba, width, height }) {
  const detector = new Detector(wasm, fs.readFileSync(model));
  detector.start({ data: fs.readFileSync(rgba), width, height });
  const progress = [];
  while (detector.advance(0)) progress.push(detector.progress);
  const detections = detector.detections();
  detector.destroy();
  return { progress, detections };
}

function answer(wasm, request) {
  try {
    return request.nms ? request.nms.map((nms) => paddedNms(wasm, nms)) : detect(wasm, request);
  } catch (error) {
    return { error: error.message };
  }
}

createSennet().then((wasm) => {
  console.log(JSON.stringify(answer(wasm, JSON.parse(fs.readFileSync(0, "utf8")))));
});
