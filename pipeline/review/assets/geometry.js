// Geometry in scan pixels. A point is [x, y], and a box is [x, y, width, height].

/** Limit `value` to the range. If the range is empty, `minimum` takes precedence. */
function clamp(value, minimum, maximum) {
  return Math.max(minimum, Math.min(value, maximum));
}

function computeCenter([x, y, width, height]) {
  return [x + width / 2, y + height / 2];
}

function containsPoint([left, top, width, height], [x, y]) {
  return x >= left && y >= top && x <= left + width && y <= top + height;
}

/** Rotate a point anticlockwise about the origin, by 0, 90, 180 or 270 degrees. */
function rotatePoint([x, y], degrees) {
  const pointsByAngle = { 0: [x, y], 90: [y, -x], 180: [-x, -y], 270: [-y, x] };
  return pointsByAngle[degrees];
}

function enclosePoints(points) {
  const xs = points.map(([x]) => x);
  const ys = points.map(([, y]) => y);
  const [left, top] = [Math.min(...xs), Math.min(...ys)];
  return [left, top, Math.max(...xs) - left, Math.max(...ys) - top];
}

function listCorners([x, y, width, height]) {
  return [
    [x, y],
    [x + width, y + height],
  ];
}

function encloseBoxes(boxes) {
  return enclosePoints(boxes.flatMap(listCorners));
}

function rotateBox(box, degrees) {
  return enclosePoints(listCorners(box).map((corner) => rotatePoint(corner, degrees)));
}

/** Return the integer box with these opposite corners, clipped to `page` and at least 1 × 1. */
function buildBoxFromCorners(page, [x1, y1], [x2, y2]) {
  const { width, height } = page.record;
  const left = clamp(Math.round(Math.min(x1, x2)), 0, width - 1);
  const top = clamp(Math.round(Math.min(y1, y2)), 0, height - 1);
  const right = clamp(Math.round(Math.max(x1, x2)), left + 1, width);
  const bottom = clamp(Math.round(Math.max(y1, y2)), top + 1, height);
  return [left, top, right - left, bottom - top];
}
