// Shared by the Try page and the Template page: HTTP requests, task scheduling and file input.

indexedDB.deleteDatabase("recognize-template"); // release 0.2.0 stored users' scans there

/** POST `body` to `path`, and return the response's JSON. Throws the server's error message. */
async function postRequest(path, body, abortSignal) {
  const bodySize = body.size ?? body.length;
  if (bodySize > data.maxBodyBytes) throw new Error(data.bodyLimitMessage);
  let response;
  try {
    response = await fetch(path, { method: "POST", body, signal: abortSignal });
  } catch (error) {
    if (abortSignal?.aborted) throw error;
    throw new Error("the server does not respond: is recognize serve still running?");
  }
  if (response.ok) return response.json();
  const errorBody = await response.json().catch(() => null);
  throw new Error(errorBody?.error ?? response.statusText);
}

/** Show `message` in the banner. An empty string hides the banner. */
function showMessage(message) {
  const banner = byId("message");
  banner.textContent = message;
  banner.hidden = !message;
}

let runningTaskCount = 0;

/** Run the async function `task`. The body is `aria-busy` while any such task runs. */
async function runWhileBusy(task) {
  runningTaskCount += 1;
  document.body.ariaBusy = "true";
  try {
    return await task();
  } finally {
    runningTaskCount -= 1;
    document.body.ariaBusy = String(runningTaskCount > 0);
  }
}

/**
 * Return a function that runs the async function `task`, but never concurrently with itself.
 * Any number of calls during a run cause one further run, which sees the latest state.
 */
function coalesceCalls(task) {
  let activePromise = null;
  let isRunRequested = false;

  async function runRequestedTasks() {
    while (isRunRequested) {
      isRunRequested = false;
      await task();
    }
  }

  return () => {
    isRunRequested = true;
    activePromise ??= runWhileBusy(runRequestedTasks).finally(() => (activePromise = null));
    return activePromise;
  };
}

/** Make the button `buttonId` open the file input `inputId`, and pass its files to `onFiles`. */
function bindFileInput(buttonId, inputId, onFiles) {
  const fileInput = byId(inputId);
  byId(buttonId).onclick = () => fileInput.click();
  fileInput.onchange = () => {
    if (fileInput.files.length) onFiles([...fileInput.files]);
    fileInput.value = ""; // otherwise choosing the same file again fires no change event
  };
}

/** Pass the files that are dropped on the page or pasted into it to `onFiles`. */
function bindDropAndPaste(onFiles) {
  function handleTransfer(event, { files }) {
    if (!files.length) return;
    event.preventDefault();
    onFiles([...files]);
  }

  document.ondragover = (event) => event.preventDefault();
  document.ondrop = (event) => handleTransfer(event, event.dataTransfer);
  document.addEventListener("paste", (event) => handleTransfer(event, event.clipboardData));
}

/** Return the smallest box [x, y, width, height] that contains all `points`. */
function computePointBounds(points) {
  return computeBoundingBox(points.map(([x, y]) => [x, y, 0, 0]));
}
