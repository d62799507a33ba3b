// Draw the current page with its items' boxes, in an SVG whose units are scan pixels.

const SVG_NAMESPACE = "http://www.w3.org/2000/svg";
const ZOOM_STEP = 1.5;
const MIN_ZOOM = 1; // the page fills the viewport's width
const MAX_ZOOM = 10;

let viewRotation = 0; // degrees anticlockwise
let viewZoom = MIN_ZOOM;

function createSvgElement(tag, attributes, ...children) {
  const element = document.createElementNS(SVG_NAMESPACE, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

function createRectangle([x, y, width, height], className, ...children) {
  return createSvgElement("rect", { x, y, width, height, class: className }, ...children);
}

/** Return whether the rotation swaps the page's width and height. */
function isViewSideways() {
  return viewRotation % 180 !== 0;
}

function drawPage() {
  const { width, height } = currentPage.record;
  const [viewWidth, viewHeight] = isViewSideways() ? [height, width] : [width, height];
  // The origin is the page's center, about which it rotates.
  const viewBox = `${-viewWidth / 2} ${-viewHeight / 2} ${viewWidth} ${viewHeight}`;
  const transform = `rotate(${-viewRotation}) translate(${-width / 2} ${-height / 2})`;
  byId("scan").setAttribute("viewBox", viewBox);
  applyZoom();

  const href = currentPage.imageUrl;
  byId("page-layer").setAttribute("transform", transform);
  byId("page-layer").replaceChildren(
    createSvgElement("image", { href, width, height, preserveAspectRatio: "none" }),
    createSvgElement("g", { id: "boxes" }),
    createSvgElement("g", { id: "drag-preview" }),
  );
  drawBoxes();
}

function createItemRectangle(item) {
  const statusClass = getVerdict(item) ?? (item.doubt || item.isNew ? "undecided" : "");
  const selectionClass = item === getCurrentItem() ? "selected" : "";
  const tooltip = [item.field, getDisplayText(item)].filter(Boolean).join(": ");
  const title = createSvgElement("title", {}, tooltip);
  return createRectangle(item.box, `${statusClass} ${selectionClass}`, title);
}

/** Redraw the boxes, and scroll the selected one into view. */
function drawBoxes() {
  const locatedItems = listedItems.filter((item) => item.box);
  byId("boxes")?.replaceChildren(...locatedItems.map(createItemRectangle));
  byId("scan").querySelector(".selected")?.scrollIntoView({ block: "nearest", inline: "nearest" });
}

function applyZoom() {
  byId("scan").style.width = `${100 * viewZoom}%`;
}

/** Multiply the zoom by `factor`, keeping the center of the viewport fixed. */
function zoomView(factor) {
  const viewport = byId("viewport");
  const ratio = clamp(viewZoom * factor, MIN_ZOOM, MAX_ZOOM) / viewZoom;
  const scaleOffset = (offset, size) => (offset + size / 2) * ratio - size / 2;
  const scrollLeft = scaleOffset(viewport.scrollLeft, viewport.clientWidth);
  const scrollTop = scaleOffset(viewport.scrollTop, viewport.clientHeight);
  viewZoom *= ratio;
  applyZoom();
  viewport.scrollTo(scrollLeft, scrollTop);
}

function rotateView() {
  viewRotation = (viewRotation + 90) % 360;
  drawPage();
}

/** Return the position of a pointer event as [x, y] in scan pixels. */
function convertToPagePoint({ clientX, clientY }) {
  const screenToPage = byId("page-layer").getScreenCTM().inverse();
  const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(screenToPage);
  return [x, y];
}

byId("zoom-in").onclick = () => zoomView(ZOOM_STEP);
byId("zoom-out").onclick = () => zoomView(1 / ZOOM_STEP);
byId("rotate").onclick = rotateView;
