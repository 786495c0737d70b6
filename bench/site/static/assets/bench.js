// Adds to pages that are whole without it: choices, sorting, sharing, and values on touch.
(() => {
  const all = (selector, within = document) => [...within.querySelectorAll(selector)];
  const shareModule = new URL("share.js", document.currentScript.src);
  const controls = document.getElementById("bench-controls");

  // A long page gets a row of links to its sections.
  function addSectionLinks() {
    const sections = all(".md-content__inner > h2[id]");
    if (sections.length < 5 || sections[0].id !== "key-figures") return;
    const row = Object.assign(document.createElement("p"), { className: "bench-sections" });
    for (const { id, textContent } of sections.slice(1)) {
      row.append(Object.assign(document.createElement("a"), { href: `#${id}`, textContent }));
    }
    sections[0].before(row);
  }

  // A link into a fold opens it.
  function openLinkedFold() {
    const target = document.getElementById(location.hash.slice(1));
    if (!target) return;
    const closed = all("details:not([open])").filter((fold) => fold.contains(target));
    closed.forEach((fold) => (fold.open = true));
    if (closed.length) target.scrollIntoView();
  }

  // The other language opens with the same choices, at the section that is being read.
  function keepPlaceAcrossLanguages() {
    const headings = () => all("article :is(h2, h3)[id]");
    for (const link of all("a.bench-language")) {
      link.addEventListener("click", () => {
        link.search = location.search;
        const passed = headings().filter((heading) => heading.offsetParent && heading.getBoundingClientRect().top < 140);
        const linked = document.getElementById(location.hash.slice(1));
        const top = linked?.getBoundingClientRect().top;
        const place = top >= 0 && top < innerHeight ? linked : scrollY > 0 && passed.at(-1);
        // A heading of the owner's has other words in the other language, so it goes by number.
        const number = all(".bench-note > :is(h2, h3)[id]").indexOf(place) + 1;
        link.hash = number ? `part-${number}` : place ? place.id : "";
      });
    }
    const number = location.hash.match(/^#part-(\d+)$/)?.[1];
    const heading = number && all(".bench-note > :is(h2, h3)[id]")[number - 1];
    if (heading) location.replace(`#${heading.id}`);
  }

  // The number in a cell, as the page's language writes it. Points, such as 1/2, are a fraction.
  function numberIn(cell) {
    if ("order" in cell.dataset) return Number(cell.dataset.order);
    if (cell.matches(".text, .none")) return NaN;
    const shown = [...cell.childNodes].filter((node) => !["DEL", "SMALL"].includes(node.nodeName));
    const text = shown.map((node) => node.textContent).join("");
    const decimalMark = (0.5).toLocaleString(document.documentElement.lang)[1];
    const bare = text.replace(/[.,]/g, (mark) => (mark === decimalMark ? "." : ""));
    const [, number, outOf = 1] = bare.match(/(-?[\d.]+)(?:\/(\d+))?/) ?? [];
    return number / outOf;
  }

  // Sorts a table by the heading that was pressed. Cells with no value always go last.
  function makeSortable(table) {
    const body = table.tBodies[0];
    if (body.rows.length < 2) return;
    const collator = new Intl.Collator(document.documentElement.lang, { numeric: true });
    const headings = [...table.tHead.rows[0].cells];

    function sortBy(heading, column) {
      const numeric = column > 0 && [...body.rows].some((row) => !isNaN(numberIn(row.cells[column])));
      const now = heading.getAttribute("aria-sort");
      const descending = now ? now === "ascending" : numeric;
      const sign = descending ? -1 : 1;
      const rows = [...body.rows].sort((first, second) => {
        const [a, b] = [first.cells[column], second.cells[column]];
        if (!numeric) return sign * collator.compare(a.textContent, b.textContent);
        const [x, y] = [numberIn(a), numberIn(b)];
        return isNaN(x) || isNaN(y) ? isNaN(x) - isNaN(y) : sign * (x - y);
      });
      body.append(...rows);
      headings.forEach((other) => other.removeAttribute("aria-sort"));
      heading.setAttribute("aria-sort", descending ? "descending" : "ascending");
    }

    headings.forEach((heading, column) => {
      if (heading.classList.contains("unsorted")) return;
      const button = Object.assign(document.createElement("button"), { type: "button" });
      const under = heading.querySelector("small");
      if (heading.querySelector("a")) button.setAttribute("aria-label", heading.textContent);
      else button.append(...[...heading.childNodes].filter((node) => node !== under));
      heading.insertBefore(button, under);
      button.addEventListener("click", () => sortBy(heading, column));
    });
  }

  // A column that is partly out of sight is blanked, so that 201 can never be read as 20.
  function showWholeColumns(box) {
    const table = box.querySelector("table");
    const [corner, ...headings] = table.tHead.rows[0].cells;
    const frame = box.getBoundingClientRect();
    const isStacked = getComputedStyle(table).display === "grid";
    const left = isStacked ? frame.left : corner.getBoundingClientRect().right;
    const cut = headings.map((heading) => {
      const edges = heading.getBoundingClientRect();
      const couldFit = edges.width < frame.right - left;
      return couldFit && (edges.right > frame.right + 2 || edges.left < left - 2);
    });
    for (const row of table.rows) {
      cut.forEach((isCut, index) => row.cells[index + 1].classList.toggle("cut", isCut));
    }
    // Headings can stay in view only where the table does not scroll sideways.
    const fits = box.scrollWidth <= box.clientWidth + 1;
    box.classList.toggle("fits", fits);
    const more = box.nextElementSibling?.querySelector("[value=more]");
    if (more) more.hidden = fits;
  }

  function scrollColumns(box) {
    const isAtEnd = box.scrollLeft + box.clientWidth >= box.scrollWidth - 2;
    box.scrollTo({ left: isAtEnd ? 0 : box.scrollLeft + box.clientWidth * 0.6, behavior: "smooth" });
  }

  function addTools(after, kind, act) {
    if (!controls) return null;
    const tools = controls.content.querySelector(`.for-${kind}`).cloneNode(true);
    after.after(tools);
    all("[data-text]", tools).forEach((tool) => (tool.textContent = tool.dataset.text));
    for (const button of all("button", tools)) {
      button.addEventListener("click", async () => {
        try {
          await act(button.value);
          if (button.value === "markdown") button.textContent = controls.dataset.copied;
        } catch {
          button.textContent = controls.dataset.failed;
        }
        setTimeout(() => (button.textContent = button.dataset.text), 2000);
      });
    }
    return tools;
  }

  function setUpTable(box, resizing) {
    makeSortable(box.querySelector("table"));
    addTools(box, "table", async (action) => {
      if (action === "more") scrollColumns(box);
      else await (await import(shareModule)).copyTable(box.querySelector("table"));
    });
    box.addEventListener("scroll", () => showWholeColumns(box), { passive: true });
    resizing.observe(box);
  }

  const tip = Object.assign(document.createElement("div"), { className: "bench-tip", role: "status", hidden: true });

  // Shows the value nearest to a finger or a pointer.
  function showValue(chart, event) {
    let text = event.target.closest("p[title]")?.title;
    let nearest = 30;
    for (const title of all("svg title", chart)) {
      const mark = title.parentNode.getBoundingClientRect();
      const across = Math.max(mark.left - event.clientX, event.clientX - mark.right, 0);
      const down = Math.max(mark.top - event.clientY, event.clientY - mark.bottom, 0);
      if (mark.width && Math.hypot(across, down) < nearest) {
        [nearest, text] = [Math.hypot(across, down), title.textContent];
      }
    }
    tip.hidden = !text;
    tip.textContent = text ?? "";
    const room = document.documentElement.clientWidth - tip.offsetWidth - 8;
    tip.style.left = `${Math.max(8, Math.min(event.pageX - tip.offsetWidth / 2, room))}px`;
    tip.style.top = `${event.pageY - tip.offsetHeight - 18}px`;
  }

  function setUpChart(chart) {
    const panel = chart.closest(".bench-panel");
    const anchor = panel?.id || panel?.querySelector("[id]")?.id || "";
    const tools = addTools(chart.querySelector(".bench-source"), "chart", async (format) => {
      await (await import(shareModule)).saveChart(chart, anchor, format);
    });
    if (tools) tools.querySelector("a").href = `#${anchor}`;
    chart.addEventListener("click", (event) => showValue(chart, event));
    chart.addEventListener("mouseleave", () => (tip.hidden = true));
    // Pointing at a name in the legend picks its line out.
    for (const entry of all(".bench-legend [data-line]", chart)) {
      const others = all(`svg [data-line]:not([data-line="${entry.dataset.line}"])`, chart);
      entry.addEventListener("mouseenter", () => others.forEach((mark) => mark.classList.add("faint")));
      entry.addEventListener("mouseleave", () => others.forEach((mark) => mark.classList.remove("faint")));
    }
  }

  // The reader's choice of models, cards and prompt length. It only hides: it ranks nothing anew.
  function setUpChoices(form) {
    const boxes = (name) => all(`input[name=${name}]`, form);
    const length = form.elements.namedItem("length");
    const tagged = all("article :is([data-model], [data-card], [data-at])");
    const hiddenAtFirst = new Set(tagged.filter((element) => element.hidden));

    function apply() {
      const unticked = (name) => boxes(name).filter((box) => !box.checked).map((box) => box.value);
      const [models, cards] = [unticked("model"), unticked("card")];
      for (const element of tagged) {
        const { model, card, at } = element.dataset;
        const isOtherLength = at && length?.value ? at !== length.value : hiddenAtFirst.has(element);
        element.hidden = models.includes(model) || cards.includes(card) || isOtherLength;
      }
      for (const entry of all(".bench-legend [data-line]")) {
        const marks = all(`svg [data-line="${entry.dataset.line}"]`, entry.closest("figure"));
        marks.forEach((mark) => mark.toggleAttribute("hidden", entry.hidden));
      }
      all(".bench-table").forEach(hideColumns);
      for (const group of all("details", form)) {
        group.querySelector("output").value = `${all(":checked", group).length}/${all("input", group).length}`;
      }
      form.querySelector("[type=reset]").hidden = !(models.length || cards.length || length?.value);
    }

    function hideColumns(box) {
      const table = box.querySelector("table");
      const headings = [...table.tHead.rows[0].cells];
      for (const row of table.tBodies[0].rows) {
        headings.forEach((heading, index) => (row.cells[index].hidden = heading.hidden));
      }
      table.style.setProperty("--columns", Math.max(1, headings.filter((heading) => !heading.hidden).length - 1));
      if (box.offsetParent) showWholeColumns(box);
    }

    function writeAddress() {
      const address = new URL(location);
      for (const name of ["model", "card"]) {
        const ticked = boxes(name).filter((box) => box.checked).map((box) => box.value);
        if (ticked.length === boxes(name).length) address.searchParams.delete(name);
        else address.searchParams.set(name, ticked.join(","));
      }
      if (length?.value) address.searchParams.set("length", length.value);
      else address.searchParams.delete("length");
      history.replaceState(null, "", address.href.replaceAll("%2C", ","));
    }

    function readAddress() {
      const wanted = new URLSearchParams(location.search);
      for (const name of ["model", "card"]) {
        const values = wanted.get(name)?.split(",") ?? [];
        // An old link may name only what the page no longer has. Then it shows everything.
        if (!boxes(name).some((box) => values.includes(box.value))) continue;
        boxes(name).forEach((box) => (box.checked = values.includes(box.value)));
      }
      if (length && [...length.options].some((option) => option.value === wanted.get("length"))) {
        length.value = wanted.get("length");
      }
    }

    function changed() {
      apply();
      writeAddress();
    }

    form.addEventListener("change", changed);
    form.addEventListener("reset", () => setTimeout(changed));
    for (const button of all("details button", form)) {
      button.addEventListener("click", () => {
        all("input", button.closest("details")).forEach((box) => (box.checked = button.value === "all"));
        changed();
      });
    }
    document.addEventListener("click", (event) => {
      all("details[open]", form).forEach((menu) => (menu.open = menu.contains(event.target)));
    });
    readAddress();
    apply();
    form.hidden = false;
  }

  const resizing = new ResizeObserver((boxes) => boxes.forEach(({ target }) => showWholeColumns(target)));
  document.body.append(tip);
  document.addEventListener("pointerdown", () => (tip.hidden = true));
  addSectionLinks();
  all(".bench-table").forEach((box) => setUpTable(box, resizing));
  all(".bench-chart").forEach(setUpChart);
  all(".bench-choices").forEach(setUpChoices);
  keepPlaceAcrossLanguages();
  openLinkedFold();
  addEventListener("hashchange", openLinkedFold);
})();
