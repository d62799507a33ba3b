// The Try page's camera input. The live video covers the viewer until a photo is captured.

const CAMERA_CONSTRAINTS = { video: { facingMode: "environment", width: { ideal: 1920 } } };
const videoElement = byId("video");

async function startCamera() {
  stopCamera();
  try {
    videoElement.srcObject = await navigator.mediaDevices.getUserMedia(CAMERA_CONSTRAINTS);
    await videoElement.play();
    videoElement.hidden = false;
    byId("capture").hidden = false;
    byId("hint").hidden = true;
  } catch (error) {
    stopCamera();
    showMessage(`The camera cannot be used: ${error.message}`);
  }
}

function stopCamera() {
  for (const track of videoElement.srcObject?.getTracks() ?? []) track.stop();
  videoElement.srcObject = null;
  videoElement.hidden = true;
  byId("capture").hidden = true;
}

/** Return the current video frame as a JPEG File. */
function capturePhoto() {
  const { videoWidth: width, videoHeight: height } = videoElement;
  const frameCanvas = createElement("canvas", { width, height });
  frameCanvas.getContext("2d").drawImage(videoElement, 0, 0);
  return new File([encodeCanvas(frameCanvas, "image/jpeg")], "the camera's image");
}
