// Searches the pages of the reader's language. The index is fetched when search is first opened.
(() => {
  const MOST_RESULTS = 30;
  const TEXTS = {
    en: { search: "Search", close: "Close", none: "No page has all of these words.", found: "Pages found:", failed: "The search index could not be loaded." },
    tr: { search: "Ara", close: "Kapat", none: "Bu sözcüklerin hepsini içeren bir sayfa yok.", found: "Bulunan sayfa:", failed: "Arama dizini yüklenemedi." },
  };
  const language = document.documentElement.lang in TEXTS ? document.documentElement.lang : "en";
  const texts = TEXTS[language];
  const root = new URL("../", document.currentScript.src);
  const slot = document.querySelector(".bench-search");
  if (!slot) return;

  // "İstem" and "istem" are one word, as are "üretim" and "uretim". Marks such as ":" part words.
  function wordsOf(text) {
    const bare = text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase().replaceAll("ı", "i");
    return bare.match(/[\p{L}\p{N}]+/gu) ?? [];
  }

  async function loadIndex() {
    const reply = await fetch(new URL(`search/${language}.json`, root));
    const index = await reply.json();
    return {
      pages: index.pages.map(([link, title, summary]) => ({
        link, title, summary, inTitle: wordsOf(title), inSummary: wordsOf(summary),
      })),
      words: index.words.map(([word, numbers]) => ({ parts: wordsOf(word), numbers })),
    };
  }

  // Whether the typed parts stand in a row among these. The last may be only a word's start.
  function holds(parts, typed) {
    const last = typed.length - 1;
    return parts.some((_, start) =>
      typed.every((part, n) => (n < last ? parts[start + n] === part : parts[start + n]?.startsWith(part))),
    );
  }

  // The pages that hold every typed word, best first. A word counts most in a short title.
  function search(index, query) {
    const terms = query.split(/\s+/).map(wordsOf).filter((parts) => parts.length);
    if (!terms.length) return null;
    let found = index.pages.map((page, number) => ({ page, number, score: 0 }));
    for (const typed of terms) {
      const inBody = new Set(index.words.filter((word) => holds(word.parts, typed)).flatMap((word) => word.numbers));
      found = found.filter((result) => {
        const { inTitle, inSummary } = result.page;
        if (holds(inTitle, typed)) result.score += 2 + typed.length / inTitle.length;
        else if (holds(inSummary, typed)) result.score += 1;
        else return inBody.has(result.number);
        return true;
      });
    }
    return found.sort((a, b) => b.score - a.score).map((result) => result.page);
  }

  function element(tag, properties, ...children) {
    const made = Object.assign(document.createElement(tag), properties);
    made.append(...children);
    return made;
  }

  const opener = element("button", { type: "button", title: texts.search, ariaLabel: texts.search });
  opener.innerHTML = '<svg viewBox="0 0 24 24" aria-hidden="true"><circle cx="10" cy="10" r="6"/><path d="m15 15 6 6"/></svg>';
  const input = element("input", { type: "search", placeholder: texts.search, ariaLabel: texts.search });
  const closer = element("button", { type: "button" }, texts.close);
  const status = element("p", { role: "status" });
  const results = element("ol");
  const panel = element("div", {}, element("header", {}, input, closer), status, results);
  const dialog = element("dialog", { className: "bench-search-dialog", ariaLabel: texts.search }, panel);
  slot.append(opener);
  document.body.append(dialog);

  let loading;
  async function show() {
    let index;
    try {
      index = await (loading ??= loadIndex());
    } catch {
      loading = undefined;
      status.textContent = texts.failed;
      return;
    }
    const pages = search(index, input.value);
    if (!pages) status.textContent = "";
    else status.textContent = pages.length ? `${texts.found} ${pages.length}` : texts.none;
    const items = (pages ?? []).slice(0, MOST_RESULTS).map(({ link, title, summary }) =>
      element("li", {}, element("a", { href: new URL(`./${link}`, root) }, element("strong", {}, title), summary)),
    );
    results.replaceChildren(...items);
  }

  function open() {
    dialog.showModal();
    show();
  }

  opener.addEventListener("click", open);
  closer.addEventListener("click", () => dialog.close());
  input.addEventListener("input", show);
  input.addEventListener("keydown", (event) => {
    if (event.key === "Enter") results.querySelector("a")?.click();
  });
  dialog.addEventListener("click", (event) => {
    if (event.target === dialog) dialog.close(); // A click beside the panel.
  });
  document.addEventListener("keydown", (event) => {
    if (event.key === "/" && !event.target.closest("input, textarea, select")) {
      event.preventDefault();
      open();
    }
  });
})();
