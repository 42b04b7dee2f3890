// Sorts, filters and pages a table. A row is an index into each of its columns.

const collator = new Intl.Collator("en", { numeric: true });

class Table {
  constructor(root) {
    Object.assign(this, JSON.parse(root.querySelector("script").textContent));
    for (const column of this.columns.filter(isNumeric)) {
      column.isExact = !column.values;
      column.values =
        column.values?.map((value) => value && Number(exact(value))) ??
        column.texts.map((text) => (text ? Number(text) : null));
    }
    this.stem = root.id;
    this.rows = range(this.columns[0].texts.length);
    this.numbers = this.columns.find((column) => column.kind === "point").values;
    this.equipHead(root.querySelector("thead"));
    this.equipFoot(root);
    this.body = root.querySelector("tbody");
    picks.listeners.push(() => this.markPicks());
    this.sort();
  }

  pointOf(row) {
    return points.get(this.numbers[row]);
  }

  equipHead(head) {
    this.headings = [...head.rows[0].cells];
    this.filters = this.columns.map((column, n) => {
      this.headings[n].replaceChildren(button(column.label, () => this.turnOrder(column)));
      return new FilterBox(
        `${this.stem}.filter.${column.label}`,
        `Filter ${column.label}`,
        isNumeric(column),
        () => {
          state.set({ [`${this.stem}.page`]: null });
          this.filter();
        },
      );
    });
    head.rows[0].prepend(element("th", { scope: "col" }, "Pick"));
    const boxes = this.filters.map((box) => element("td", {}, box.input, box.error));
    head.append(element("tr", {}, element("td", {}), ...boxes));
  }

  equipFoot(root) {
    const save = (form, textOf) => () =>
      download(`${data.name}-${this.stem}.${form}`, textOf(this, this.kept));
    const clear = () => {
      for (const { input } of this.filters.filter((box) => box.input.value)) {
        input.value = "";
        input.oninput();
      }
    };
    this.status = element("span", { role: "status" });
    this.previous = button("Previous", () => this.turnPage(-1));
    this.next = button("Next", () => this.turnPage(1));
    root.append(
      element(
        "p",
        { className: "pager" },
        this.previous,
        this.next,
        this.status,
        button("Clear filters", clear),
        button("Export CSV", save("csv", csvOf)),
        button("Export LaTeX", save("tex", latexOf)),
      ),
    );
  }

  get order() {
    const column = this.columns.find(({ label }) => label === state.get(`${this.stem}.sort`));
    return { column, falling: state.flag(`${this.stem}.falling`, false) };
  }

  // Rising, falling, then as at first.
  turnOrder(column) {
    const again = this.order.column === column;
    const done = again && this.order.falling;
    state.set({
      [`${this.stem}.sort`]: done ? null : column.label,
      [`${this.stem}.falling`]: (again && !done) || null,
      [`${this.stem}.page`]: null,
    });
    this.sort();
  }

  // A cell with no number is last either way.
  sort() {
    const { column, falling } = this.order;
    this.headings.forEach((heading, n) => {
      heading.ariaSort = this.columns[n] === column ? (falling ? "descending" : "ascending") : null;
    });
    const [sign, values, texts] = [falling ? -1 : 1, column?.values, column?.texts];
    const compare = values
      ? (a, b) => (values[a] === null) - (values[b] === null) || sign * (values[a] - values[b])
      : (a, b) => sign * collator.compare(texts[a], texts[b]);
    this.sorted = column ? [...this.rows].sort(compare) : this.rows;
    this.filter();
  }

  filter() {
    this.kept = this.sorted;
    this.filters.forEach(({ matches }, n) => {
      const { texts, values } = this.columns[n];
      if (matches) this.kept = this.kept.filter((row) => matches(texts[row], values?.[row]));
    });
    this.show();
  }

  // For a caption, whose reader can't see the filter boxes or the arrow.
  selectionText() {
    const used = this.filters.flatMap(({ matches, input }, n) =>
      matches ? `${this.columns[n].label}: ${input.value}` : [],
    );
    const { column, falling } = this.order;
    return [
      used.length &&
        `${this.kept.length} of ${counted(this.rows.length, "row")}, filtered by ${used.join("; ")}`,
      column && `these rows are sorted by ${column.label}, ${falling ? "falling" : "rising"}`,
    ]
      .filter(Boolean)
      .map(sentence)
      .join(" ");
  }

  get pages() {
    return Math.max(1, Math.ceil(this.kept.length / PAGE_ROWS));
  }

  get page() {
    return Math.max(1, Math.min(parseInt(state.get(`${this.stem}.page`)) || 1, this.pages));
  }

  turnPage(step) {
    state.set({ [`${this.stem}.page`]: Math.max(1, Math.min(this.page + step, this.pages)) });
    this.show();
  }

  show() {
    const first = (this.page - 1) * PAGE_ROWS;
    const shown = this.kept.slice(first, first + PAGE_ROWS);
    this.pickers = new Map();
    this.body.replaceChildren(...shown.flatMap((row) => this.drawRow(row)));
    this.markPicks();
    // Not `disabled`, which would drop the keyboard's place.
    this.previous.ariaDisabled = String(this.page === 1);
    this.next.ariaDisabled = String(this.page === this.pages);
    this.previous.hidden = this.next.hidden = this.rows.length <= PAGE_ROWS;
    const all = this.kept.length < this.rows.length ? ` (filtered from ${this.rows.length})` : "";
    const unread = this.filters.some((box) => box.error.textContent)
      ? ". A filter can't be read"
      : "";
    const rows = shown.length ? `Rows ${first + 1} to ${first + shown.length} of ` : "Rows: ";
    this.status.textContent = rows + this.kept.length + all + unread;
  }

  markPicks() {
    for (const [picker, point] of this.pickers) {
      picker.textContent = picks.letterOf(point) || "+";
      picker.ariaPressed = String(Boolean(picks.letterOf(point)));
    }
  }

  // With its point's panel under it, if that is open.
  drawRow(row) {
    const [point, key] = [this.pointOf(row), `${this.stem}.opened`];
    const isOpen = () => state.all(key).includes(String(row));
    const under = element("tr", {}, element("td", { colSpan: this.columns.length + 1 }));
    const fold = () => {
      opener.ariaExpanded = String(isOpen());
      under.hidden = !isOpen();
      under.firstChild.replaceChildren(...(isOpen() ? [panel(point)] : []));
    };
    const opener = button(
      point.number,
      () => {
        const others = state.all(key).filter((each) => each !== String(row));
        state.set({ [key]: isOpen() ? others : [...others, row] });
        fold();
      },
      { ariaLabel: `Point ${point.number}` },
    );
    fold();
    const picker = button("", () => picks.toggle(point), {
      ariaLabel: `Pick point ${point.number}`,
    });
    this.pickers.set(picker, point);
    const cells = this.columns.map(({ kind, texts, values, isExact }) => {
      const cell = element("td", { className: kind }, kind === "point" ? opener : texts[row]);
      if (values && !isExact && values[row] !== null) cell.title = values[row];
      if (kind === "placement" && point.cores?.some(([, held]) => held.length)) {
        cell.title = texts[row];
        if (/[+|]/.test(texts[row])) cell.replaceChildren(); // a name stays above its drawing
        cell.append(drawCores(point));
      }
      return cell;
    });
    return [element("tr", {}, element("td", { className: "pick" }, picker), ...cells), under];
  }
}
