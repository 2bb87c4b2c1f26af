// The node-link diagram, drawn by Plotly.

const FONT = { family: "system-ui, sans-serif", size: 12, color: "#1f2328" };
const MAX_LABEL_LENGTH = 22;
const MAX_LABEL_CANDIDATES = 400;
const MAX_FULLY_LABELLED_NODES = 60;
const MAX_CROWDED_LABELS = 25;
const MAX_HUB_LABELS = 15;
const MAX_HOVERABLE_EDGES = 400;
const MAX_ARROWHEADS = 1500;
const MAX_STRETCH = 1.6;
const PADDING_PIXELS = 36;
// Plotly's text positions, with the direction of each in pixels.
const LABEL_DIRECTIONS = [
  ["top center", 0, -1],
  ["bottom center", 0, 1],
  ["middle right", 1, 0],
  ["middle left", -1, 0],
];

/** Return `text` with entities, because Plotly interprets some HTML tags in its labels. */
function escapeMarkup(text) {
  return text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}

function truncateLabel(name) {
  return name.length > MAX_LABEL_LENGTH ? `${name.slice(0, MAX_LABEL_LENGTH - 1)}…` : name;
}

function doBoxesOverlap(a, b) {
  return 2 * Math.abs(a.x - b.x) < a.width + b.width && 2 * Math.abs(a.y - b.y) < a.height + b.height;
}

class Diagram {
  /** `onSelectNode` receives the `index` of a node that is clicked. */
  constructor(element, tooltip, onSelectNode) {
    this.element = element;
    this.tooltip = tooltip;
    this.onSelectNode = onSelectNode;
    this.textContext = document.createElement("canvas").getContext("2d");
    this.textContext.font = `${FONT.size}px ${FONT.family}`;
    this.ranges = null;
    // Plotly's script follows this one, and has run when the document is parsed.
    document.addEventListener("DOMContentLoaded", () => this.scene && this.drawScene(this.scene));
  }

  /** Let the next call of `drawScene` fit all nodes in the frame. */
  resetZoom() {
    this.ranges = null;
  }

  /**
   * Draw `scene.nodes`, which are in descending order of label priority, and `scene.edges`.
   * A node has `index`, `name`, `degree`, `x`, `y`, `size`, `colour`, `symbol` and `describe`. An
   * edge has the nodes `source` and `target`, and `colour`, `width`, `opacity` and `describe`.
   * Until Plotly has loaded, `scene` is only stored.
   */
  drawScene(scene) {
    this.scene = scene;
    if (!window.Plotly) return;
    this.tooltip.hidden = true;
    this.width = this.element.clientWidth;
    this.height = this.element.clientHeight;
    this.ranges ??= this.fitRanges();
    const traces = [
      this.buildEdgeMarkerTrace(),
      this.buildNodeTrace(),
      { mode: "markers+text", textfont: FONT, hoverinfo: "skip", ...this.placeLabels() },
    ];
    const layout = {
      width: this.width,
      height: this.height,
      margin: { l: 0, r: 0, t: 0, b: 0 },
      xaxis: { visible: false, range: [...this.ranges.x] },
      yaxis: { visible: false, range: [...this.ranges.y] },
      shapes: this.buildEdgeShapes(),
      showlegend: false,
      dragmode: "pan",
      hovermode: "closest",
      hoverdistance: 8,
    };
    const config = {
      scrollZoom: true,
      doubleClick: false,
      showTips: false,
      displaylogo: false,
      displayModeBar: true,
      modeBarButtons: [["zoomIn2d", "zoomOut2d", "toImage"]],
      toImageButtonOptions: { format: "svg", filename: "network" },
    };
    const isFirstCall = !this.element.data;
    Plotly.react(this.element, traces, layout, config);
    if (isFirstCall) this.addListeners();
  }

  addListeners() {
    this.element.on("plotly_relayout", () => {
      const { xaxis, yaxis } = this.element.layout;
      this.ranges = { x: [...xaxis.range], y: [...yaxis.range] };
      this.drawScene(this.scene);
    });
    this.element.on("plotly_hover", ({ points: [point] }) => this.showTooltip(point));
    this.element.on("plotly_unhover", () => (this.tooltip.hidden = true));
    this.element.on("plotly_click", ({ points: [point] }) => {
      const item = this.getItem(point);
      if ("index" in item) this.onSelectNode(item.index);
    });
  }

  /** Return the node or the edge of Plotly's `point`. */
  getItem(point) {
    return this.scene[point.data.name][point.customdata];
  }

  showTooltip(point) {
    const { x, y } = this.toPixels(point);
    Object.assign(this.tooltip, { textContent: this.getItem(point).describe(), hidden: false });
    const { offsetWidth, offsetHeight, style } = this.tooltip;
    style.left = `${Math.max(x > this.width / 2 ? x - 14 - offsetWidth : x + 14, 0)}px`;
    style.top = `${Math.max(Math.min(y, this.height - offsetHeight), 0)}px`;
  }

  /** Return the axis ranges that contain all nodes, stretched in width by up to MAX_STRETCH. */
  fitRanges() {
    const [x, y] = [["x", this.width - 60], ["y", this.height]].map(([axis, pixels]) => {
      const min = this.scene.nodes.reduce((value, node) => Math.min(value, node[axis]), Infinity);
      const max = this.scene.nodes.reduce((value, node) => Math.max(value, node[axis]), -Infinity);
      return { centre: (min + max) / 2, scale: (max - min) / (pixels - 2 * PADDING_PIXELS) };
    });
    const yScale = Math.max(x.scale, y.scale, 0.002);
    const xScale = Math.max(x.scale, yScale / MAX_STRETCH);
    const buildRange = (centre, length) => [centre - length / 2, centre + length / 2];
    return { x: buildRange(x.centre, xScale * this.width), y: buildRange(y.centre, yScale * this.height) };
  }

  toPixels(point) {
    const { x, y } = this.ranges;
    return {
      x: ((point.x - x[0]) / (x[1] - x[0])) * this.width,
      y: ((y[1] - point.y) / (y[1] - y[0])) * this.height,
    };
  }

  /** Return one path for each edge style. A line trace would create an element for each edge. */
  buildEdgeShapes() {
    const shapes = new Map();
    for (const { source, target, colour, width, opacity } of this.scene.edges) {
      const key = `${colour} ${width} ${opacity}`;
      if (!shapes.has(key)) {
        const line = { color: colour, width };
        shapes.set(key, { type: "path", path: "", xref: "x", yref: "y", layer: "below", line, opacity });
      }
      shapes.get(key).path += `M${source.x},${source.y}L${target.x},${target.y}`;
    }
    return [...shapes.values()];
  }

  /** Return hover targets on the first edges in the frame. Directed ones are visible arrowheads. */
  buildEdgeMarkerTrace() {
    const { isDirected } = this.scene;
    const fraction = isDirected ? 0.7 : 0.5;
    const interpolate = ({ source, target }, axis) =>
      source[axis] + fraction * (target[axis] - source[axis]);
    const isInRange = (edge, axis) =>
      this.ranges[axis][0] < interpolate(edge, axis) && interpolate(edge, axis) < this.ranges[axis][1];
    const indices = [...this.scene.edges.keys()]
      .filter((index) => ["x", "y"].every((axis) => isInRange(this.scene.edges[index], axis)))
      .slice(0, isDirected ? MAX_ARROWHEADS : MAX_HOVERABLE_EDGES);
    const edges = indices.map((index) => this.scene.edges[index]);
    const computeDegrees = ({ source, target }) => {
      const [start, end] = [source, target].map(this.toPixels, this);
      return (Math.atan2(end.x - start.x, start.y - end.y) * 180) / Math.PI;
    };
    const arrowhead = {
      symbol: "arrow",
      size: 13,
      angle: edges.map(computeDegrees),
      color: edges.map(({ colour }) => colour),
      opacity: edges.map(({ opacity }) => opacity),
    };
    return {
      name: "edges",
      mode: "markers",
      x: edges.map((edge) => interpolate(edge, "x")),
      y: edges.map((edge) => interpolate(edge, "y")),
      customdata: indices,
      marker: isDirected ? arrowhead : { size: 1, opacity: 0 },
      hoverinfo: "none",
    };
  }

  buildNodeTrace() {
    const order = [...this.scene.nodes.keys()].reverse(); // the hubs are drawn last
    const getValues = (key) => order.map((index) => this.scene.nodes[index][key]);
    return {
      name: "nodes",
      mode: "markers",
      x: getValues("x"),
      y: getValues("y"),
      customdata: order,
      marker: {
        size: getValues("size"),
        color: getValues("colour"),
        symbol: getValues("symbol"),
        opacity: 1,
        line: { color: "white", width: 0.8 },
      },
      hoverinfo: "none",
    };
  }

  /** Return the labels that fit in the frame without overlap, placed greedily by priority. */
  placeLabels() {
    const frame = { x: this.width / 2, y: this.height / 2, width: this.width, height: this.height };
    const visible = this.scene.nodes
      .map((node) => ({ node, ...this.toPixels(node), width: node.size, height: node.size }))
      .filter((box) => doBoxesOverlap(box, frame));
    const candidates = visible.slice(0, MAX_LABEL_CANDIDATES);
    // Only the label of a hub may cover another node.
    const isCrowded = visible.length > MAX_LABEL_CANDIDATES;
    const labels = [];
    for (const [rank, { node, x, y }] of candidates.entries()) {
      if (isCrowded && labels.length === MAX_CROWDED_LABELS) break;
      if (node.degree === 0 && visible.length > MAX_FULLY_LABELLED_NODES) break;
      const text = truncateLabel(node.name);
      const width = this.textContext.measureText(text).width + 6;
      const height = FONT.size + 7;
      const boxes = LABEL_DIRECTIONS.map(([position, dx, dy]) => ({
        x: x + dx * (0.65 * node.size + width / 2),
        y: y + dy * (0.65 * node.size + height / 2),
        ...{ width, height, position, text, node },
      })).filter(
        (box) =>
          2 * Math.abs(box.x - frame.x) + width < frame.width &&
          2 * Math.abs(box.y - frame.y) + height < frame.height &&
          !labels.some((label) => doBoxesOverlap(box, label)),
      );
      const isClear = (box) => !candidates.some((other) => doBoxesOverlap(box, other));
      const label = boxes.find(isClear) ?? (rank < MAX_HUB_LABELS ? boxes[0] : undefined);
      if (label) labels.push(label);
    }
    return {
      x: labels.map(({ node }) => node.x),
      y: labels.map(({ node }) => node.y),
      text: labels.map(({ text }) => escapeMarkup(text)),
      textposition: labels.map(({ position }) => position),
      marker: { size: labels.map(({ node }) => node.size), opacity: 0 },
    };
  }
}
