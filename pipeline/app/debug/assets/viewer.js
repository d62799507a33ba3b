// Shows an image on a canvas that zooms and pans. Points and boxes are in image pixels; line
// widths, margins and the constants below are in screen pixels.
//
// The page that includes this script defines two functions:
//   getSceneImage()  returns the {image, width, height} to show, if there is one
//   drawScene()     draws the overlay, with `context`

const VIEWER = {
  minZoom: 0.02,
  maxZoom: 64,
  buttonZoomFactor: 1.5,
  wheelZoomScale: 400, // the scroll distance that changes the zoom by a factor of e
  fitFraction: 0.96, // of the canvas, covered by a fitted image
  minLegibleSize: 14, // `revealBox` zooms in on a smaller box,
  revealedSize: 36, // until it has this size
  dragThreshold: 4, // a shorter pointer movement is a click
  labelHeight: 17,
  labelMargin: 3, // between a label and its box
  labelPadding: 4, // on each side of the text
  labelBaseline: 13, // from the label's top
};

const { colours } = data;
const canvas = createElement("canvas", { id: "canvas" });
const context = canvas.getContext("2d");
// screen position = zoom * image position + (x, y). A fitted camera is refitted on resize.
const camera = { zoom: 1, x: 0, y: 0, fitted: true };
let pendingFrameId = 0;

/** Decodes `source.url` into `source.image`, and returns `source`. */
async function loadImage(source) {
  source.image ??= createElement("img", { src: source.url });
  await source.image.decode?.();
  return source;
}

/** Schedules a repaint. Several calls before the next animation frame cause only one. */
function redraw() {
  pendingFrameId ||= requestAnimationFrame(renderViewerFrame);
}

function renderViewerFrame() {
  pendingFrameId = 0;
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  const scene = getSceneImage();
  if (!scene) return;
  const scale = camera.zoom * devicePixelRatio;
  context.setTransform(
    scale,
    0,
    0,
    scale,
    camera.x * devicePixelRatio,
    camera.y * devicePixelRatio,
  );
  context.imageSmoothingQuality = "high";
  context.drawImage(scene.image, 0, 0, scene.width, scene.height);
  drawScene();
}

function centreCameraOn([x, y], zoom) {
  camera.zoom = zoom;
  camera.x = canvas.clientWidth / 2 - zoom * x;
  camera.y = canvas.clientHeight / 2 - zoom * y;
  redraw();
}

/** Moves the camera so that the whole image is visible. */
function fitImage() {
  const scene = getSceneImage();
  if (!scene) return;
  const { width, height } = scene;
  const maxZoom = Math.min(canvas.clientWidth / width, canvas.clientHeight / height);
  camera.fitted = true;
  centreCameraOn([width / 2, height / 2], VIEWER.fitFraction * maxZoom);
}

/** Returns the box of the image that the canvas shows. */
function getViewport() {
  const screenBox = [-camera.x, -camera.y, canvas.clientWidth, canvas.clientHeight];
  return screenBox.map((value) => value / camera.zoom);
}

/** Centres the camera on a box, unless the box is already visible and legible. */
function revealBox(box) {
  const size = Math.max(box[2], box[3]);
  const isLegible = size * camera.zoom >= VIEWER.minLegibleSize;
  if (isLegible && containsPoint(getViewport(), getBoxCentre(box))) return;
  camera.fitted = false;
  centreCameraOn(getBoxCentre(box), Math.max(camera.zoom, VIEWER.revealedSize / size));
}

/** Multiplies the zoom by `factor`, keeping the screen position (x, y) fixed. */
function zoomBy(factor, x = canvas.clientWidth / 2, y = canvas.clientHeight / 2) {
  const zoom = Math.min(Math.max(camera.zoom * factor, VIEWER.minZoom), VIEWER.maxZoom);
  const clampedFactor = zoom / camera.zoom;
  camera.x = x + (camera.x - x) * clampedFactor;
  camera.y = y + (camera.y - y) * clampedFactor;
  camera.zoom *= clampedFactor;
  camera.fitted = false;
  redraw();
}

/** Strokes a rectangle at a distance of `margin` around a box. */
function strokeBox(box, colour, lineWidth = 1.5, margin = 0) {
  context.strokeStyle = colour;
  context.lineWidth = lineWidth / camera.zoom;
  context.strokeRect(...expandBox(box, margin / camera.zoom));
}

function strokePolygon(vertices, colour, lineWidth = 1.5) {
  context.strokeStyle = colour;
  context.lineWidth = lineWidth / camera.zoom;
  context.beginPath();
  for (const vertex of vertices) context.lineTo(...vertex);
  context.closePath();
  context.stroke();
}

/** Returns each {text, area} that could label `box`, in order of preference. */
function listLabelPlacements(box, texts) {
  const screenPixel = 1 / camera.zoom;
  const [x, y, width, height] = expandBox(box, VIEWER.labelMargin * screenPixel);
  const labelHeight = VIEWER.labelHeight * screenPixel;
  return texts.flatMap((text) => {
    const labelWidth = (context.measureText(text).width + 2 * VIEWER.labelPadding) * screenPixel;
    // Below, above, right, left. Below comes first because a form prints its captions above.
    const positions = [
      [x, y + height],
      [x, y - labelHeight],
      [x + width, y],
      [x - labelWidth, y],
    ];
    return positions.map((position) => ({ text, area: [...position, labelWidth, labelHeight] }));
  });
}

function drawPlacedLabel({ text, area }, colour) {
  const screenPixel = 1 / camera.zoom;
  context.fillStyle = colour;
  context.fillRect(...area);
  context.save();
  context.transform(screenPixel, 0, 0, screenPixel, area[0], area[1]);
  context.fillStyle = "#fff";
  context.fillText(text, VIEWER.labelPadding, VIEWER.labelBaseline);
  context.restore();
}

/**
 * Draws each {box, texts, colour} label next to its box, with the first of its `texts` that covers
 * neither one of `obstacleBoxes` nor another label. If none fits, the label is omitted. Labels have
 * a constant size on the screen, so more of them fit at a higher zoom.
 */
function drawLabels(labels, obstacleBoxes) {
  const viewport = getViewport();
  const occupiedBoxes = obstacleBoxes.filter((box) => areBoxesOverlapping(box, viewport));
  const isFree = (area) => !occupiedBoxes.some((box) => areBoxesOverlapping(area, box));
  context.font = "600 12px system-ui, sans-serif";
  for (const { box, texts, colour } of labels) {
    if (!areBoxesOverlapping(box, viewport)) continue;
    const placements = listLabelPlacements(box, texts);
    const placement = placements.find(
      ({ area }) => containsPoint(viewport, getBoxCentre(area)) && isFree(area),
    );
    if (!placement) continue;
    occupiedBoxes.push(placement.area);
    drawPlacedLabel(placement, colour);
  }
}

/** Builds a legend from {caption: colour}. A caption whose colour is null has no swatch. */
function buildLegend(colourByCaption) {
  const entries = Object.entries(colourByCaption).map(([caption, colour]) => {
    const swatch = colour && createElement("i", { style: `background: ${colour}` });
    return createElement("span", {}, swatch, caption);
  });
  return createElement("div", { className: "legend" }, entries);
}

/** Returns the image point under a pointer event. */
function getEventPoint(event) {
  const { left, top } = canvas.getBoundingClientRect();
  const x = (event.clientX - left - camera.x) / camera.zoom;
  const y = (event.clientY - top - camera.y) / camera.zoom;
  return [x, y];
}

/** Returns a gesture that pans the camera when dragged, and otherwise calls `onClick(point)`. */
function createPanGesture(startEvent, onClick) {
  const offsetX = camera.x - startEvent.clientX;
  const offsetY = camera.y - startEvent.clientY;
  return {
    click: onClick,
    drag(_point, event) {
      camera.x = offsetX + event.clientX;
      camera.y = offsetY + event.clientY;
      camera.fitted = false;
    },
  };
}

function bindViewerGestures(beginGesture) {
  const RIGHT_BUTTON = 2;
  let activePointer = null; // {gesture, startEvent, isDragging}, while a pointer is down
  const isActive = (event) => activePointer?.startEvent.pointerId === event.pointerId;

  canvas.onpointerdown = (event) => {
    if (activePointer || event.button === RIGHT_BUTTON || !getSceneImage()) return;
    activePointer = { gesture: beginGesture(event), startEvent: event, isDragging: false };
    canvas.setPointerCapture(event.pointerId);
  };
  canvas.onpointermove = (event) => {
    if (!isActive(event)) return;
    const { gesture, startEvent } = activePointer;
    const distance = Math.hypot(
      event.clientX - startEvent.clientX,
      event.clientY - startEvent.clientY,
    );
    activePointer.isDragging ||= distance > VIEWER.dragThreshold;
    if (!activePointer.isDragging) return;
    gesture.drag(getEventPoint(event), event);
    redraw();
  };
  canvas.onpointerup = canvas.onpointercancel = (event) => {
    if (!isActive(event)) return;
    const { gesture, startEvent, isDragging } = activePointer;
    activePointer = null;
    if (isDragging) gesture.drop?.();
    else if (event.type === "pointerup") gesture.click?.(getEventPoint(startEvent));
  };
}

/**
 * Adds the canvas and its zoom buttons to the page. `beginGesture(event)` is called on pointerdown,
 * and returns the gesture's handlers: `drag(point, event)`, and optionally `drop()` and `click(point)`.
 */
function startViewer(beginGesture) {
  bindViewerGestures(beginGesture);
  canvas.onwheel = (event) => {
    event.preventDefault();
    zoomBy(Math.exp(-event.deltaY / VIEWER.wheelZoomScale), event.offsetX, event.offsetY);
  };
  const zoomButtons = [
    createElement(
      "button",
      { ariaLabel: "Zoom out", onclick: () => zoomBy(1 / VIEWER.buttonZoomFactor) },
      "−",
    ),
    createElement(
      "button",
      { ariaLabel: "Zoom in", onclick: () => zoomBy(VIEWER.buttonZoomFactor) },
      "+",
    ),
    createElement("button", { id: "fit", onclick: fitImage }, "Fit"),
  ];
  byId("tools").append(createElement("span", { id: "zoom" }, zoomButtons));
  byId("frame").prepend(canvas);
  new ResizeObserver(() => (camera.fitted ? fitImage() : redraw())).observe(canvas);
}
