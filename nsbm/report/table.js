// A table that can be sorted, filtered, paged and downloaded.

const PAGE_SIZE = 15;
const collator = new Intl.Collator("en", { numeric: true });

/** Return a new element. `text` is never parsed as markup. */
function createElement(tag, text = "", properties = {}) {
  return Object.assign(document.createElement(tag), { textContent: text }, properties);
}

function formatCount(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

/** Return `value` with three significant digits, unless it is text or an integer. */
function formatValue(value) {
  if (typeof value !== "number" || Number.isInteger(value)) return String(value ?? "");
  return Math.abs(value) < 0.001 ? value.toExponential(1) : String(Number(value.toPrecision(3)));
}

/** Return `value` as a CSV cell, with an apostrophe before text that would run as a formula. */
function formatCsvCell(value) {
  if (typeof value !== "string") return String(value ?? "");
  const isFormula = /^'*(\s*[-=+@]|[\t\r])/.test(value) && !/^-[\d.]+$/.test(value);
  const text = isFormula ? `'${value}` : value;
  return /[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

class DataTable {
  /** `root` holds the controls. `onSelectNode` receives the index of a node that is clicked. */
  constructor(root, onSelectNode) {
    this.root = root;
    this.onSelectNode = onSelectNode;
    this.sortName = null;
    this.sortSign = 1;
    this.filterInput = root.querySelector(".filter");
    this.filterInput.addEventListener("input", () => this.updateRows());
    root.querySelector(".previous").addEventListener("click", () => this.showPage(this.page - 1));
    root.querySelector(".next").addEventListener("click", () => this.showPage(this.page + 1));
    root.querySelector(".download").addEventListener("click", () => this.downloadRows());
  }

  /**
   * Show the indices `rows` of `columns`. A column has a `name`, its `values` and `isNumeric`.
   * A column of node names also has their indices, as `nodes`.
   */
  setData(columns, rows) {
    this.columns = columns;
    this.allRows = rows;
    this.root.hidden = rows.length === 0;
    this.updateRows();
  }

  updateRows() {
    const query = this.filterInput.value.trim().toLowerCase();
    const textColumns = this.columns.filter((column) => !column.isNumeric);
    const isMatch = (row) =>
      textColumns.some(({ values }) => formatValue(values[row]).toLowerCase().includes(query));
    this.rows = query ? this.allRows.filter(isMatch) : [...this.allRows];
    const column = this.columns.find(({ name }) => name === this.sortName);
    if (column) {
      const { values, isNumeric } = column;
      const compare = isNumeric ? (a, b) => (a > b) - (a < b) : collator.compare;
      const compareMissing = (a, b) => (values[a] === null) - (values[b] === null);
      this.rows.sort((a, b) => compareMissing(a, b) || this.sortSign * compare(values[a], values[b]));
    }
    this.root.querySelector("thead tr").replaceChildren(...this.columns.map(this.createHeader, this));
    this.showPage(0);
  }

  showPage(page) {
    this.page = page;
    const start = page * PAGE_SIZE;
    const rows = this.rows.slice(start, start + PAGE_SIZE);
    const stop = start + rows.length;
    this.root.querySelector("tbody").replaceChildren(...rows.map(this.createRow, this));
    const range = rows.length < this.rows.length ? `${start + 1}–${stop} of ` : "";
    this.root.querySelector(".row-count").textContent = range + formatCount(this.rows.length, "row");
    this.root.querySelector(".previous").disabled = page === 0;
    this.root.querySelector(".next").disabled = stop >= this.rows.length;
  }

  createHeader({ name, isNumeric }) {
    const header = createElement("th", "", { className: isNumeric ? "number" : "" });
    if (name === this.sortName) header.ariaSort = this.sortSign > 0 ? "ascending" : "descending";
    const onclick = () => {
      this.sortSign = name === this.sortName ? -this.sortSign : 1;
      this.sortName = name;
      this.updateRows();
      this.root.querySelector("th[aria-sort] button").focus();
    };
    header.append(createElement("button", name, { onclick }));
    return header;
  }

  createRow(row) {
    const element = createElement("tr");
    for (const { values, nodes, isNumeric } of this.columns) {
      const cell = createElement("td", "", { className: isNumeric ? "number" : "" });
      const text = formatValue(values[row]);
      const onclick = () => this.onSelectNode(nodes[row]);
      cell.append(nodes ? createElement("button", text, { onclick }) : text);
      element.append(cell);
    }
    return element;
  }

  downloadRows() {
    const header = this.columns.map(({ name }) => name);
    const records = this.rows.map((row) => this.columns.map(({ values }) => values[row]));
    const lines = [header, ...records].map((cells) => `${cells.map(formatCsvCell).join(",")}\n`);
    const href = URL.createObjectURL(new Blob(lines, { type: "text/csv" }));
    createElement("a", "", { href, download: this.root.dataset.fileName }).click();
    URL.revokeObjectURL(href);
  }
}
