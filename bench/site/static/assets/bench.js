// A long page gets a row of links to its sections.
const sections = document.querySelectorAll(".md-content__inner > h2[id]");
if (sections.length > 4 && sections[0].id === "key-figures") {
  const row = document.createElement("p");
  row.className = "bench-sections";
  for (const { id, textContent } of [...sections].slice(1)) {
    row.append(Object.assign(document.createElement("a"), { href: `#${id}`, textContent }));
  }
  sections[0].before(row);
}

// Headings can stay in view only where the table does not scroll sideways.
const fitting = new ResizeObserver((boxes) => {
  for (const { target } of boxes) {
    target.classList.toggle("fits", target.scrollWidth <= target.clientWidth);
  }
});
document.querySelectorAll(".bench-table").forEach((box) => fitting.observe(box));

// Sorts a table by the heading that was pressed. Cells with no value always go last.
for (const table of document.querySelectorAll(".bench-table table")) {
  const body = table.tBodies[0];
  if (body.rows.length < 2) continue;
  const collator = new Intl.Collator(document.documentElement.lang, { numeric: true });
  const headings = [...table.tHead.rows[0].cells];

  headings.forEach((heading, column) => {
    const button = document.createElement("button");
    button.type = "button";
    if (heading.querySelector("a")) {
      button.setAttribute("aria-label", heading.textContent);
    } else {
      const under = heading.querySelector("small");
      button.append(...[...heading.childNodes].filter((node) => node !== under));
    }
    heading.insertBefore(button, heading.querySelector("small"));

    button.addEventListener("click", () => {
      const numeric = [...body.rows].some((row) => "order" in row.cells[column].dataset);
      const now = heading.getAttribute("aria-sort");
      const descending = now ? now === "ascending" : numeric;
      const sign = descending ? -1 : 1;
      const rows = [...body.rows].sort((first, second) => {
        const [a, b] = [first.cells[column], second.cells[column]];
        if (!numeric) return sign * collator.compare(a.textContent, b.textContent);
        const [x, y] = [parseFloat(a.dataset.order), parseFloat(b.dataset.order)];
        return isNaN(x) || isNaN(y) ? isNaN(x) - isNaN(y) : sign * (x - y);
      });
      body.append(...rows);
      headings.forEach((other) => other.removeAttribute("aria-sort"));
      heading.setAttribute("aria-sort", descending ? "descending" : "ascending");
    });
  });
}
