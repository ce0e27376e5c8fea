// Steps the detector a few milliseconds in each animation frame, so the tab never freezes.
"use strict";

const MILLISECONDS_PER_FRAME = 4;

const element = (id) => document.getElementById(id);
const nextFrame = () => new Promise(requestAnimationFrame);
const context = element("canvas").getContext("2d", { willReadFrequently: true });
const wasm = createSennet();
const chosen = { model: null, picture: null };

async function download(name) {
  const response = await fetch(name);
  if (!response.ok) throw new Error(`${name}: ${response.statusText}`);
  return response.blob();
}

async function drawPicture(file) {
  const picture = await createImageBitmap(file);
  Object.assign(context.canvas, { width: picture.width, height: picture.height });
  context.drawImage(picture, 0, 0);
  return context.getImageData(0, 0, picture.width, picture.height);
}

function drawDetection(found) {
  const [x1, y1, x2, y2] = found.box;
  const size = Math.max(12, context.canvas.width / 60);
  const text = ` ${found.label} ${found.score.toFixed(2)} `;
  const top = Math.max(y1 - size * 1.3, 0);
  context.font = `${size}px sans-serif`;
  context.lineWidth = size / 6;
  context.strokeStyle = context.fillStyle = `hsl(${found.class * 97} 70% 38%)`;
  context.strokeRect(x1, y1, x2 - x1, y2 - y1);
  context.fillRect(x1, top, context.measureText(text).width, size * 1.3);
  context.fillStyle = "white";
  context.fillText(text, x1, top + size);
}

async function detect(detector) {
  detector.start(await drawPicture(chosen.picture ?? (await download("lake.jpg"))));
  let frames = 1;
  for (; detector.advance(MILLISECONDS_PER_FRAME); frames++) {
    element("progress").value = detector.progress;
    await nextFrame();
  }
  element("progress").value = 1;
  const detections = detector.detections();
  detections.forEach(drawDetection);
  return `Objects found: ${detections.length}. Frames taken: ${frames}.`;
}

async function run() {
  let detector;
  element("choices").disabled = true;
  element("status").textContent = "Running…";
  try {
    const model = chosen.model ?? (await download("model.onnx"));
    detector = new Detector(await wasm, new Uint8Array(await model.arrayBuffer()));
    element("status").textContent = await detect(detector);
  } catch (error) {
    element("status").textContent = `Failed: ${error.message}`;
  } finally {
    detector?.destroy();
    element("choices").disabled = false;
  }
}

for (const name of Object.keys(chosen)) {
  element(name).addEventListener("change", (event) => {
    chosen[name] = event.target.files[0];
    run();
  });
}
run();
