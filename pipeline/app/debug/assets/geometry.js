// Geometry helpers. A point is [x, y], and a box is [x, y, width, height].

/** Returns the item with the lowest `score(item)`: the first of a tie, undefined if there is none. */
function minBy(items, score) {
  return items.reduce((best, item) => (score(item) < score(best) ? item : best), items[0]);
}

/** Returns the centre point of a box. */
function getBoxCentre([x, y, width, height]) {
  return [x + width / 2, y + height / 2];
}

/** Tests whether a box contains a point. Its edges count as inside. */
function containsPoint([x, y, width, height], [pointX, pointY]) {
  return pointX >= x && pointX <= x + width && pointY >= y && pointY <= y + height;
}

/** Returns a box that is larger by `margin` on every side. */
function expandBox([x, y, width, height], margin) {
  return [x - margin, y - margin, width + 2 * margin, height + 2 * margin];
}

/** Returns the bounding box of several boxes. */
function computeBoundingBox(boxes) {
  let [left, top, right, bottom] = [Infinity, Infinity, -Infinity, -Infinity];
  for (const [x, y, width, height] of boxes) {
    left = Math.min(left, x);
    top = Math.min(top, y);
    right = Math.max(right, x + width);
    bottom = Math.max(bottom, y + height);
  }
  return [left, top, right - left, bottom - top];
}

function areBoxesOverlapping([xA, yA, widthA, heightA], [xB, yB, widthB, heightB]) {
  return xA < xB + widthB && xB < xA + widthA && yA < yB + heightB && yB < yA + heightA;
}

function areBoxesEqual(boxA, boxB) {
  return boxA.every((value, index) => value === boxB[index]);
}

function isBoxInside(innerBox, outerBox) {
  return areBoxesEqual(computeBoundingBox([innerBox, outerBox]), outerBox);
}

/** Ray casting: a ray from a point inside the polygon crosses an odd number of its edges. */
function isPointInPolygon([x, y], vertices) {
  const crossedEdges = vertices.filter(([startX, startY], index) => {
    const [endX, endY] = vertices.at(index - 1);
    const spansRay = startY > y !== endY > y;
    return spansRay && x < startX + ((endX - startX) * (y - startY)) / (endY - startY);
  });
  return crossedEdges.length % 2 === 1;
}
