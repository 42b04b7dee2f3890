// A table's rows as CSV or LaTeX. `rows` are indices into each of its columns.

const TABLE_LINES = 36; // so that a part of a LaTeX table fits on a page
const CELL_CHARACTERS = 32;
const HEADING_CHARACTERS = 12;

const isNumeric = (column) => ["number", "point"].includes(column.kind);

function csvText(text) {
  // A spreadsheet runs a cell that starts like a formula, even in quotes.
  const safe = /^\s*[=+\-@]|^[\t\r]/.test(text) ? `'${text}` : text;
  return /[",;\t\r\n]/.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
}

// Each is a heading and a function from a row to its cell.
function csvFields(column) {
  const { label, texts, values, intervals, remarks } = column;
  const number = (value) => (value === null ? "" : exact(value));
  const fields = [
    [
      label,
      (row) => {
        if (!isNumeric(column)) return csvText(texts[row]);
        // A seed has more digits than a float.
        return column.isExact ? texts[row] : number(values[row]);
      },
    ],
  ];
  for (const [end, name] of intervals ? ["low", "high"].entries() : []) {
    fields.push([`${label}, 95% ${name}`, (row) => number(intervals[row]?.[end] ?? null)]);
  }
  if (remarks) fields.push([`${label}, remark`, (row) => csvText(remarks[row])]);
  return fields;
}

function csvOf(table, rows) {
  const fields = table.columns.flatMap(csvFields);
  fields.push(["Target", (row) => csvText(table.pointOf(row).target)]);
  const lines = [
    fields.map(([label]) => csvText(label)),
    ...rows.map((row) => fields.map(([, cell]) => cell(row))),
  ];
  return lines.map((cells) => `${cells.join(",")}\r\n`).join("");
}

// pdflatex stops at a character that its fonts lack, so that goes by its number.
function latexText(text) {
  const code = (each) => each.codePointAt(0).toString(16).toUpperCase().padStart(4, "0");
  const escaped = (each) => data.latexEscapes[each] ?? latexText(`<U+${code(each)}>`);
  return [...text.replace(/[\x00-\x20\x7f]+/g, " ")].map(escaped).join("");
}

// Into lines, which may end where `breakable` lets them.
function wrapped(text, characters) {
  const lines = [""];
  for (const word of text.split(/(?<=[\s+|])/)) {
    if (lines.at(-1) && (lines.at(-1) + word.trimEnd()).length > characters) lines.push("");
    lines[lines.length - 1] += word;
  }
  return lines.map((line) => line.trim());
}

function latexOf(table, rows) {
  const aligns = table.columns.map((column) => (isNumeric(column) ? "r" : "l"));
  const line = (cells, anchor) =>
    cells
      .map((lines, n) => {
        const text = lines.map(latexText).join(" \\\\ ");
        return lines.length > 1
          ? `\\begin{tabular}[${anchor}]{@{}${aligns[n]}@{}}${text}\\end{tabular}`
          : text;
      })
      .join(" & ") + " \\\\";
  const parts = [[]];
  let used = 0;
  for (const row of rows) {
    const cells = table.columns.map((column) => wrapped(column.texts[row], CELL_CHARACTERS));
    const height = Math.max(...cells.map((lines) => lines.length));
    if (used && used + height > TABLE_LINES) {
      parts.push([]);
      used = 0;
    }
    used += height;
    parts.at(-1).push(line(cells, "t"));
  }
  const labels = table.columns.map((column) => column.label);
  const caption = (nth) =>
    [
      `${data.name}: ${table.title}${parts.length > 1 ? `, part ${nth + 1} of ${parts.length}` : ""}.`,
      targetOf(labels),
      table.note,
      table.selectionText(),
    ]
      .join(" ")
      .trim();
  const floats = parts.map((part, nth) =>
    [
      "\\begin{table*}",
      "\\centering\\footnotesize\\setlength{\\tabcolsep}{4pt}",
      `\\caption{${latexText(caption(nth))}}`,
      "\\resizebox{\\ifdim\\width>\\linewidth\\linewidth\\else\\width\\fi}{!}{%",
      `\\begin{tabular}{${aligns.join("")}}`,
      "\\toprule",
      line(
        labels.map((label) => wrapped(label, HEADING_CHARACTERS)),
        "b",
      ),
      "\\midrule",
      ...part,
      "\\bottomrule",
      "\\end{tabular}}",
      "\\end{table*}",
      "",
    ].join("\n"),
  );
  // LaTeX can hold back only so many floats.
  return `% Needs \\usepackage{booktabs,graphicx}.\n${floats.join("\\clearpage\n")}`;
}

function download(name, text) {
  const href = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
