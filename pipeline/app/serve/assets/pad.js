// The Try page's drawing pad, for mouse, pen or touch input.
// A pad is { width, height, image, strokes }: `image` is a canvas, and a stroke a list of [x, y].

const PAD_LONG_SIDE = 720; // pad pixels
const PAD_STROKE_WIDTH = 13; // pad pixels
const JPEG_QUALITY = 0.92;

/** Return a blank pad with the aspect ratio of the viewer. */
function createPad() {
  const { clientWidth, clientHeight } = byId("frame");
  const scale = PAD_LONG_SIDE / Math.max(clientWidth, clientHeight);
  const width = Math.round(scale * clientWidth);
  const height = Math.round(scale * clientHeight);
  const pad = { width, height, image: createElement("canvas", { width, height }), strokes: [] };
  renderPad(pad);
  return pad;
}

/** Draw all strokes of a pad into its `image`. */
function renderPad({ image, width, height, strokes }) {
  const padContext = image.getContext("2d");
  Object.assign(padContext, {
    fillStyle: "#fff",
    strokeStyle: "#222",
    lineWidth: PAD_STROKE_WIDTH,
    lineCap: "round",
    lineJoin: "round",
  });
  padContext.fillRect(0, 0, width, height);
  padContext.beginPath();
  for (const stroke of strokes) {
    const [startX, startY] = stroke[0];
    padContext.moveTo(startX - 0.01, startY); // a path of zero length would not be drawn
    for (const point of stroke) padContext.lineTo(...point);
  }
  padContext.stroke();
  redraw();
}

/**
 * Return the viewer gesture that adds a stroke to `pad` and then calls `onStrokeEnd`.
 * A click on a located character selects it. Any other click adds a decimal point.
 */
function createStrokeGesture(pad, pointerDownEvent, onStrokeEnd) {
  const stroke = [getEventPoint(pointerDownEvent)];

  function extendStroke(points) {
    if (!pad.strokes.includes(stroke)) pad.strokes.push(stroke);
    stroke.push(...points);
    byId("hint").hidden = true;
    renderPad(pad);
  }

  return {
    drag(point, pointerMoveEvent) {
      const coalescedEvents = pointerMoveEvent.getCoalescedEvents?.() ?? [];
      extendStroke([...coalescedEvents.map(getEventPoint), point]);
    },
    drop: onStrokeEnd,
    click(point) {
      const segment = state.run && findSegmentAt(point);
      if (segment?.candidates.length && containsPoint(segment.box, point)) {
        selectPoint(point);
      } else {
        extendStroke([]);
        onStrokeEnd();
      }
    },
  };
}

/** Return the bytes of `sourceCanvas` as an image file of `mimeType`. */
function encodeCanvas(sourceCanvas, mimeType) {
  // toBlob would wait for the browser to be idle, and toDataURL does not.
  const [, base64] = sourceCanvas.toDataURL(mimeType, JPEG_QUALITY).split(",");
  return decodeBase64(base64);
}
