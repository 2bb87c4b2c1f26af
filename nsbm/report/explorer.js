// The state of the page, and the controls that change it. explorer.py documents the data.

const MAX_SUGGESTIONS = 20;
const MAX_LEGEND_GROUPS = 12;

const getElement = (id) => document.getElementById(id);
const data = JSON.parse(getElement("data").textContent);
const nodeIndices = [...data.names.keys()];
const state = { view: data.views[0], alpha: data.alpha, focus: null };
const diagram = new Diagram(getElement("plot"), getElement("tooltip"), focusNode);
const edgeTable = new DataTable(getElement("edge-table"), focusNode);
const nodeTable = new DataTable(getElement("node-table"), focusNode);

/** Convert the infinite values of `column`, which JSON holds as text. */
function parseNumbers(column) {
  if (column.isNumeric && (column.values.includes("Infinity") || column.values.includes("-Infinity"))) {
    column.values = column.values.map((value) => value && Number(value));
  }
}

function findColumn(columns, name) {
  return columns.find((column) => column.name === name)?.values;
}

function buildNameColumn(name, nodes) {
  return { name, nodes, values: nodes.map((node) => data.names[node]), isNumeric: false };
}

function describeRow(title, columns, row) {
  const filled = columns.filter(({ values, nodes }) => !nodes && values[row] !== null);
  return [title, ...filled.map(({ name, values }) => `${name}: ${formatValue(values[row])}`)].join("\n");
}

/** Add to `view` the columns of its table, its q-values, and the sign and weight of each edge. */
function prepareView(view) {
  view.columns.forEach(parseNumbers);
  const effects = findColumn(view.columns, data.weightName);
  const maxWeight = (effects ?? [])
    .filter(Number.isFinite)
    .reduce((max, effect) => Math.max(max, Math.abs(effect)), 0);
  view.weights = effects?.map((effect) => Math.min(Math.abs(effect), maxWeight || 1));
  view.signs = view.sources.map((_, row) => (data.isSigned ? Math.sign(effects[row]) : 0));
  view.qvalues = findColumn(view.columns, "qvalue");
  view.columns.unshift(buildNameColumn("source", view.sources), buildNameColumn("target", view.targets));
}

/** Return the rows of the current view whose q-value is at most the current α. */
function selectRows() {
  const { sources, qvalues } = state.view;
  return [...sources.keys()].filter((row) => !qvalues || qvalues[row] <= state.alpha);
}

/** Return the columns of the node table, with the degrees and strengths given the edges `rows`. */
function buildNodeColumns(rows) {
  const { sources, targets, weights } = state.view;
  const degrees = nodeIndices.map(() => 0);
  const strengths = nodeIndices.map(() => 0);
  for (const row of rows) {
    for (const node of [sources[row], targets[row]]) {
      degrees[node] += 1;
      strengths[node] += weights?.[row] ?? 1;
    }
  }
  return [
    buildNameColumn("node", nodeIndices),
    { name: "degree", values: degrees, isNumeric: true },
    ...(weights ? [{ name: "strength", values: strengths, isNumeric: true }] : []),
    ...data.nodeColumns,
  ];
}

function sortByWeight(rows) {
  const { weights } = state.view;
  return weights ? [...rows].sort((a, b) => weights[b] - weights[a]) : rows;
}

function getGrouping() {
  return data.groupings[getElement("colour")?.selectedIndex ?? 0];
}

function getGroupColour(group) {
  return group < 0 ? data.colours.ungrouped : data.colours.groups[group % data.colours.groups.length];
}

/** Return the coordinates, by node, of the focused node in a circle of the endpoints of `rows`. */
function layOutNeighbours(rows) {
  const { sources, targets } = state.view;
  const { groups } = getGrouping();
  const neighbours = [...new Set(rows.flatMap((row) => [sources[row], targets[row]]))]
    .filter((node) => node !== state.focus)
    .sort((a, b) => groups[a] - groups[b]);
  const entries = neighbours.map((node, rank) => {
    const angle = (2 * Math.PI * rank) / neighbours.length;
    return [node, { x: Math.cos(angle), y: Math.sin(angle) }];
  });
  return new Map([[state.focus, { x: 0, y: 0 }], ...entries]);
}

/** Return the argument of `Diagram.drawScene` for the nodes in `positions` and the edges `rows`. */
function buildScene(positions, rows, nodeColumns) {
  const { sources, targets, weights, signs, columns } = state.view;
  const degrees = findColumn(nodeColumns, "degree");
  const meanDegree = [...positions.keys()].reduce((sum, node) => sum + degrees[node], 0) / positions.size;
  const baseSize = Math.max(Math.min(62 / positions.size ** 0.33, 20), 2);
  const { groups } = getGrouping();
  const nodes = new Map();
  for (const [index, position] of positions) {
    const relativeArea = Math.min((degrees[index] + meanDegree + 0.01) / (2 * meanDegree + 0.01), 4);
    nodes.set(index, {
      index,
      ...position,
      name: data.names[index],
      degree: degrees[index],
      size: baseSize * Math.sqrt(relativeArea),
      colour: getGroupColour(groups[index]),
      symbol: data.isColumn?.[index] ? "square" : "circle",
      describe: () => describeRow(data.names[index], nodeColumns, index),
    });
  }
  const medianWeight = weights?.[rows[rows.length >> 1]];
  const baseWidth = Math.max(Math.min(6 / rows.length ** 0.25, 2.5), 0.4);
  const opacity = Math.max(Math.min(3 / rows.length ** 0.27, 0.8), 0.15);
  const edges = rows.map((row) => {
    const source = nodes.get(sources[row]);
    const target = nodes.get(targets[row]);
    const ratio = medianWeight ? Math.max(Math.min(weights[row] / medianWeight, 2.5), 0.6) : 1;
    const title = `${source.name} ${data.isDirected ? "→" : "–"} ${target.name}`;
    return {
      source,
      target,
      colour: data.colours.signs[signs[row] + 1],
      width: (baseWidth * Math.round(3 * ratio)) / 3,
      opacity: state.focus === null || isIncident(row) ? opacity : 0.15,
      describe: () => describeRow(title, columns, row),
    };
  });
  const getPriority = ({ index }) => (index === state.focus ? Infinity : degrees[index]);
  const sortedNodes = [...nodes.values()].sort((a, b) => getPriority(b) - getPriority(a));
  return { nodes: sortedNodes, edges, isDirected: data.isDirected };
}

function isIncident(row) {
  return state.view.sources[row] === state.focus || state.view.targets[row] === state.focus;
}

function renderLegend(rows, nodes) {
  const createEntry = (symbol, colour, text) => {
    const entry = createElement("span", ` ${text}`);
    entry.prepend(createElement("span", symbol));
    entry.firstChild.style.color = colour;
    return entry;
  };
  const entries = [[1, "positive"], [-1, "negative"]]
    .filter(([sign]) => rows.some((row) => state.view.signs[row] === sign))
    .map(([sign, text]) => createEntry("━", data.colours.signs[sign + 1], text));
  if (data.isColumn) entries.push(createEntry("●", "", "row"), createEntry("■", "", "column"));
  const { groups, labels } = getGrouping();
  const present = [...new Set(nodes.map((node) => groups[node]))].filter((group) => group >= 0);
  present.sort((a, b) => a - b);
  for (const group of labels.length > 1 ? present.slice(0, MAX_LEGEND_GROUPS) : []) {
    entries.push(createEntry("●", getGroupColour(group), labels[group]));
  }
  if (present.length > MAX_LEGEND_GROUPS) {
    entries.push(createElement("span", `and ${present.length - MAX_LEGEND_GROUPS} more`));
  }
  getElement("legend").replaceChildren(...entries);
}

function renderStatus(rows, incidentCount, drawnCount) {
  const { omittedCount, minOmittedQvalue, minQvalue, qvalues } = state.view;
  const isPartial = omittedCount > 0 && (!qvalues || minOmittedQvalue <= state.alpha);
  const level = qvalues ? ` at FDR ${state.alpha}` : "";
  getElement("edge-count").textContent = `${isPartial ? "More than " : ""}${formatCount(rows.length, "edge")}`;
  const sentences = [`${level}.`];
  if (isPartial) sentences.push("This page omits the others; the saved tables are complete.");
  if (rows.length === 0 && minQvalue !== null) {
    sentences.push(`The smallest q-value is ${formatValue(minQvalue)}.`);
  }
  if (state.focus !== null) {
    sentences.push(`${data.names[state.focus]} has ${formatCount(incidentCount, "edge")}.`);
  } else if (drawnCount < rows.length) {
    sentences.push(`The ${drawnCount.toLocaleString("en")} strongest are drawn.`);
  }
  getElement("status-detail").textContent = sentences.join(" ");
}

function renderPage() {
  const { sources, targets, weights } = state.view;
  const rows = selectRows();
  const nodeColumns = buildNodeColumns(rows);
  const isFocused = state.focus !== null;
  const listedRows = isFocused ? rows.filter(isIncident) : rows;
  const positions = isFocused
    ? layOutNeighbours(sortByWeight(listedRows))
    : new Map(nodeIndices.map((node) => [node, { x: data.x[node], y: data.y[node] }]));
  const visibleRows = sortByWeight(
    rows.filter((row) => positions.has(sources[row]) && positions.has(targets[row])),
  );
  const isDense = !isFocused && Boolean(weights) && rows.length > 1.25 * data.maxInitialEdges;
  const isLimited = isDense && !getElement("draw-all").checked;
  const drawnRows = isLimited ? visibleRows.slice(0, data.maxInitialEdges) : visibleRows;
  const degrees = findColumn(nodeColumns, "degree");
  const nodes = [...positions.keys()].sort((a, b) => degrees[b] - degrees[a]);

  getElement("draw-all").parentElement.hidden = !isDense;
  getElement("network").hidden = rows.length === 0;
  getElement("reset").textContent = isFocused ? "Whole network" : "Reset zoom";
  renderStatus(rows, listedRows.length, drawnRows.length);
  renderLegend(drawnRows, nodes);
  edgeTable.setData(state.view.columns, listedRows);
  nodeTable.setData(nodeColumns, rows.length ? nodes : []);
  if (rows.length) diagram.drawScene(buildScene(positions, drawnRows, nodeColumns));
}

/** Show the neighbours of the node with the index `node`, or the whole network for null. */
function focusNode(node) {
  state.focus = node;
  getElement("search").value = data.names[node] ?? "";
  diagram.resetZoom();
  renderPage();
  getElement("status").scrollIntoView({ block: "nearest" });
}

/** Return the nodes whose name contains `query`: an exact match first, then the shortest names. */
function findNodes(query) {
  const lowerQuery = query.trim().toLowerCase();
  const getRank = (node) => (data.names[node] === query ? 0 : data.names[node].length);
  return nodeIndices
    .filter((node) => data.names[node].toLowerCase().includes(lowerQuery))
    .sort((a, b) => getRank(a) - getRank(b));
}

function suggestNodes({ target: { value } }) {
  const nodes = findNodes(value).slice(0, MAX_SUGGESTIONS);
  const options = nodes.map((node) => createElement("option", "", { value: data.names[node] }));
  getElement("suggestions").replaceChildren(...options);
  if (!value) focusNode(null);
}

function searchNode({ target: { value } }) {
  const [node] = value ? findNodes(value) : [null];
  if (node === undefined) getElement("status-detail").textContent = `. No name contains “${value}”.`;
  else if (node !== state.focus) focusNode(node);
}

function changeAlpha({ target }) {
  const alpha = target.valueAsNumber;
  if (!(alpha > 0 && alpha <= data.maxAlpha)) {
    target.value = state.alpha;
    return;
  }
  state.alpha = alpha;
  getElement("alpha-slider").value = getElement("alpha-input").value = alpha;
  if (state.focus !== null) diagram.resetZoom();
  renderPage();
}

function changeView({ target }) {
  state.view = data.views[target.selectedIndex];
  if (state.focus !== null) diagram.resetZoom();
  renderPage();
}

data.views.forEach(prepareView);
data.nodeColumns.forEach(parseNumbers);
if (getElement("view")) {
  const hasEdges = (view) => view.qvalues.some((qvalue) => qvalue <= data.alpha);
  getElement("view").selectedIndex = Math.max(data.views.findIndex(hasEdges), 0);
  state.view = data.views[getElement("view").selectedIndex];
}
getElement("search").addEventListener("input", suggestNodes);
getElement("search").addEventListener("change", searchNode);
getElement("alpha-slider")?.addEventListener("input", changeAlpha);
getElement("alpha-input")?.addEventListener("change", changeAlpha);
getElement("view")?.addEventListener("change", changeView);
getElement("colour")?.addEventListener("change", renderPage);
getElement("draw-all").addEventListener("change", renderPage);
getElement("reset").addEventListener("click", () => focusNode(null));
window.addEventListener("resize", () => {
  diagram.resetZoom();
  renderPage();
});
renderPage();
