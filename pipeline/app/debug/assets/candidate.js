// The candidate card: the glyph, features and class probabilities of the selected candidate.

const GRADIENT_ARROWS = "→↘↓↙←↖↑↗"; // in the order of data.gradientDirections
const VISIBLE_CLASS_COUNT = 3; // the other classes are collapsed

/** Converts "#rrggbb" to [red, green, blue]. */
function parseHexColour(colour) {
  return [1, 3, 5].map((start) => parseInt(colour.slice(start, start + 2), 16));
}

/** Maps a level from 0 to 255 to an RGB colour from white to black. */
function mapLevelToGrey(level) {
  return Array(3).fill(255 - level);
}

/** Maps a level from 0 to 255 to an RGB colour from white to blue. */
function mapLevelToBlue(level) {
  return parseHexColour(colours.line).map((channel) => 255 - ((255 - channel) * level) / 255);
}

function buildFigure(content, caption) {
  return createElement("figure", {}, content, createElement("figcaption", {}, caption));
}

/** Builds a canvas with one pixel per value, in row-major order. `getColour(value, index)` gives RGB. */
function buildTile(values, width, getColour) {
  const height = Math.max(values.length / width, 1);
  const pixels = new ImageData(Math.max(width, 1), height);
  values.forEach((value, index) => pixels.data.set([...getColour(value, index), 255], 4 * index));
  const tile = createElement("canvas", { width, height });
  tile.getContext("2d").putImageData(pixels, 0, 0);
  return tile;
}

function buildGlyphTile(candidate, getColour = mapLevelToGrey) {
  const { glyphs } = state.run.candidates;
  return buildTile(glyphs.getRow(candidate), glyphs.shape[2], getColour);
}

function buildCavityTile(candidate) {
  const labels = state.run.features.cavities.getRow(candidate); // 0 outside any cavity
  const cavityColours = Object.values(data.cavityColours).map(parseHexColour);
  return buildGlyphTile(
    candidate,
    (level, index) => cavityColours[labels[index] - 1] ?? mapLevelToGrey(level),
  );
}

/** Builds a tile for each side, in which the pixels between that side and the first ink are filled. */
function buildProfileTiles(candidate) {
  const { profiles } = state.run.features;
  const size = profiles.shape[2];
  const tiles = Object.entries(data.profileColours).map(([side, colour], sideIndex) => {
    const depths = profiles.getRow(candidate).subarray(sideIndex * size);
    const fillColour = parseHexColour(colour);
    return buildGlyphTile(candidate, (level, index) => {
      const x = index % size;
      const y = Math.floor(index / size);
      const scanLine = side === "top" || side === "bottom" ? x : y;
      const distanceFromSide = { top: y, bottom: size - 1 - y, left: x, right: size - 1 - x }[side];
      return distanceFromSide < depths[scanLine] ? fillColour : mapLevelToGrey(level);
    });
  });
  return createElement("div", { id: "profiles" }, tiles);
}

function buildGradientTiles(candidate) {
  const { features } = state.run;
  const values = features.sets[features.gradientSetIndex].values.getRow(candidate);
  const zoneCount = values.length / data.gradientDirections.length;
  const figures = data.gradientDirections.map((direction, index) => {
    const zoneValues = values.subarray(index * zoneCount, (index + 1) * zoneCount);
    const tile = buildTile(zoneValues, Math.sqrt(zoneCount), mapLevelToBlue);
    const figure = buildFigure(tile, GRADIENT_ARROWS[index]);
    figure.title = direction;
    return figure;
  });
  return createElement("div", { className: "row", id: "gradients" }, figures);
}

/** Builds a one-row heat map for each feature set. */
function buildFeatureVectors(candidate) {
  const { features } = state.run;
  const elements = features.sets.flatMap(({ name, values }) => {
    const columnCount = values.shape[1];
    const heatMap = buildTile(values.getRow(candidate), columnCount, mapLevelToBlue);
    heatMap.className = "feature-vector";
    return [createElement("h3", {}, `${name}: ${formatCount(columnCount, "value")}`), heatMap];
  });
  const summary = createElement("summary", {}, "The feature vector");
  return createElement("details", { open: !features.cavities }, summary, elements);
}

/** Returns the {title, probabilities} of each reader of a candidate. The last is the result. */
function listOpinions(candidate) {
  const { run } = state;
  const probabilities = run.scores.probabilities.getRow(candidate);
  const readers = getReaderProbabilities(run, candidate);
  if (!readers) return [{ title: "Classifier", probabilities }];
  return [
    { title: "MLP (glyph)", probabilities: readers.glyph },
    { title: "Line recognizer", probabilities: readers.line },
    { title: "Combined", probabilities },
  ];
}

function buildProbabilityCell(probabilities, classIndex) {
  const probability = probabilities[classIndex];
  const properties = {
    className: classIndex === findArgmax(probabilities) ? "probability best" : "probability",
    style: `--probability: ${100 * probability}%`,
  };
  return createElement("td", properties, formatPercent(probability));
}

/** Builds a table with a row per class, and a column per opinion and for the MLP's raw output. */
function buildScoreTable(candidate, opinions, classIndices) {
  const { scores } = state.run;
  const outputs = scores.outputs?.getRow(candidate);
  const titles = ["Class", outputs ? "MLP output" : "", ...opinions.map(({ title }) => title)];
  const header = titles.map((title) => createElement("th", {}, title));
  const rows = classIndices.map((classIndex) => {
    const cells = [
      createElement("th", {}, scores.classes[classIndex]),
      createElement("td", { className: "secondary" }, outputs?.[classIndex].toFixed(1) ?? ""),
      ...opinions.map(({ probabilities }) => buildProbabilityCell(probabilities, classIndex)),
    ];
    return createElement("tr", {}, cells);
  });
  return createElement(
    "table",
    { className: "scores" },
    createElement("thead", {}, createElement("tr", {}, header)),
    createElement("tbody", {}, rows),
  );
}

/** Lists the classes by descending final probability. No reader's top class is collapsed. */
function buildScoreSection(candidate) {
  const { classes } = state.run.scores;
  const opinions = listOpinions(candidate);
  const { probabilities } = opinions.at(-1);
  const topIndices = opinions.map((opinion) => findArgmax(opinion.probabilities));
  const rankedIndices = [...classes.keys()].sort((a, b) => probabilities[b] - probabilities[a]);
  const visibleIndices = rankedIndices.filter(
    (classIndex, rank) => rank < VISIBLE_CLASS_COUNT || topIndices.includes(classIndex),
  );
  const collapsedIndices = rankedIndices.filter((index) => !visibleIndices.includes(index));
  const descriptions = classes
    .filter((name) => data.classDescriptions[name])
    .map((name) =>
      createElement("span", {}, createElement("b", {}, name), `: ${data.classDescriptions[name]}`),
    );
  return [
    createElement("h3", {}, "Class probabilities"),
    buildScoreTable(candidate, opinions, visibleIndices),
    createElement("p", { className: "legend", id: "class-descriptions" }, descriptions),
    createElement(
      "details",
      {},
      createElement("summary", {}, "The other classes"),
      buildScoreTable(candidate, opinions, collapsedIndices),
    ),
  ];
}

function describeCandidateOutcome(candidate) {
  const { run } = state;
  const topClass = getTopClass(run, candidate);
  if (!topClass) return "not classified";
  if (!run.chosenCandidates.has(candidate)) {
    const suffix = run.reading ? "; not a digit of any number" : "";
    return `${topClass.name}, ${formatPercent(topClass.probability)}${suffix}`;
  }
  const { digit, number } = run.chosenCandidates.get(candidate);
  const suffix =
    topClass.name === String(digit.value)
      ? ""
      : `, though its most probable class is “${topClass.name}”`;
  return `read as ${digit.value} (${formatPercent(digit.confidence)}) in ${number.text}${suffix}`;
}

function showCandidateCard() {
  const { candidate } = state;
  const { features, scores } = state.run;
  const card = byId("candidate");
  card.hidden = candidate === NO_CANDIDATE;
  if (card.hidden) return;

  const figures = [buildFigure(buildGlyphTile(candidate), "normalized glyph")];
  const sections = [];
  if (features?.cavities) {
    figures.push(buildFigure(buildCavityTile(candidate), "cavities"));
    sections.push(buildLegend({ "Cavities:": null, ...data.cavityColours }));
  }
  if (features?.profiles) {
    figures.push(buildFigure(buildProfileTiles(candidate), "profiles"));
    sections.push(buildLegend({ "Profiles:": null, ...data.profileColours }));
  }
  if (features?.gradientSetIndex !== undefined) {
    sections.push(
      createElement("h3", {}, "Gradients: where ink increases each way"),
      buildGradientTiles(candidate),
    );
  }
  if (scores) sections.push(...buildScoreSection(candidate));
  if (features) sections.push(buildFeatureVectors(candidate));

  const heading = createElement(
    "h2",
    {},
    `Candidate ${candidate}: ${describeCandidateOutcome(candidate)}`,
  );
  card.replaceChildren(
    heading,
    createElement("div", { className: "row glyphs" }, figures),
    ...sections,
  );
}
