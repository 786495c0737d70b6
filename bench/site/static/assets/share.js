// Saves a chart as a picture, and copies a table as Markdown. bench.js fetches it on first use.
// Both take only what the page shows, so they follow the reader's choices.

const SVG = "http://www.w3.org/2000/svg";
const COPIED_STYLES = ["fill", "stroke", "stroke-width", "stroke-dasharray", "stroke-opacity", "paint-order", "vector-effect", "font-size", "display"];

export async function saveChart(chart, anchor, format) {
  const address = new URL(location);
  address.hash = anchor;
  const card = layOutCard(chart, address.href);
  document.querySelector("article").append(card);
  const picture = snapshot(card);
  card.remove();

  const svg = new Blob([new XMLSerializer().serializeToString(picture)], { type: "image/svg+xml" });
  const page = location.pathname.split("/").filter((part) => part && part !== "index.html").at(-1) ?? "home";
  const link = document.createElement("a");
  link.download = `${page}-${anchor}.${format}`;
  link.href = URL.createObjectURL(format === "png" ? await asPng(svg) : svg);
  link.click();
}

// The chart at a fixed width, between its titles and its address.
function layOutCard(chart, address) {
  const line = (tag, className, textContent) => Object.assign(document.createElement(tag), { className, textContent });
  const panel = chart.closest(".bench-panel");
  const heading = panel.querySelector("summary, h2, h3, h4").textContent;
  const remark = panel.querySelector(":scope > .bench-quiet")?.textContent ?? "";
  const copy = chart.cloneNode(true);
  copy.querySelector(".bench-tools").remove();
  const card = line("div", "bench-export", "");
  card.append(
    line("p", "title", document.querySelector("h1").textContent),
    line("p", "subtitle", heading),
    line("p", "bench-quiet", remark),
    copy,
    line("p", "bench-source", address),
  );
  return card;
}

// Redraws laid-out HTML as plain SVG: each line of text where it stands, and each drawing.
function snapshot(card) {
  const frame = card.getBoundingClientRect();
  const [width, height] = [Math.ceil(frame.width), Math.ceil(frame.height)];
  const picture = svgElement("svg", { width, height, viewBox: `0 0 ${width} ${height}`, "font-family": getComputedStyle(card).fontFamily });
  picture.append(svgElement("rect", { width, height, fill: getComputedStyle(card).backgroundColor }));

  for (const drawing of card.querySelectorAll("svg")) {
    const box = drawing.getBoundingClientRect();
    if (!box.width) continue;
    const copy = withStyles(drawing);
    const padding = parseFloat(getComputedStyle(drawing).paddingTop);
    const place = { x: box.left - frame.left, y: box.top - frame.top + padding, width: box.width, height: box.height - 2 * padding, overflow: "visible" };
    Object.entries(place).forEach(([name, value]) => copy.setAttribute(name, value));
    // On the page, the line that ratios start from is a background.
    const origin = getComputedStyle(drawing).getPropertyValue("--origin");
    if (origin) copy.append(svgElement("line", { x1: origin, x2: origin, y1: "-25%", y2: "125%", stroke: getComputedStyle(drawing).color }));
    picture.append(copy);
  }

  const texts = document.createTreeWalker(card, NodeFilter.SHOW_TEXT);
  while (texts.nextNode()) {
    const parent = texts.currentNode.parentElement;
    if (parent.closest("svg")) continue;
    const style = getComputedStyle(parent);
    for (const { text, box } of linesOf(texts.currentNode)) {
      const line = svgElement("text", {
        x: box.left - frame.left, y: box.top - frame.top + box.height * 0.78,
        fill: style.color, "font-size": style.fontSize, "font-weight": style.fontWeight,
      });
      line.textContent = text;
      picture.append(line);
    }
  }
  return picture;
}

// A copy that keeps its looks away from the page's stylesheets.
function withStyles(drawing) {
  const copy = drawing.cloneNode(true);
  const copies = copy.querySelectorAll("*");
  drawing.querySelectorAll("*").forEach((element, index) => {
    const style = getComputedStyle(element);
    COPIED_STYLES.forEach((name) => copies[index].setAttribute(name, style.getPropertyValue(name)));
  });
  return copy;
}

// A text's lines as the browser broke them, each with the box of its first letter.
function linesOf(node) {
  const lines = [];
  const range = document.createRange();
  for (const { 0: character, index } of node.data.matchAll(/./gsu)) {
    range.setStart(node, index);
    range.setEnd(node, index + character.length);
    const box = range.getBoundingClientRect();
    if (!box.width) continue;
    const last = lines.at(-1);
    if (last && Math.abs(last.box.top - box.top) < box.height / 2) last.text += character;
    else if (character.trim()) lines.push({ text: character, box });
  }
  return lines;
}

function svgElement(tag, attributes) {
  const element = document.createElementNS(SVG, tag);
  Object.entries(attributes).forEach(([name, value]) => element.setAttribute(name, value));
  return element;
}

async function asPng(svg) {
  const image = new Image();
  image.src = URL.createObjectURL(svg);
  await image.decode();
  const canvas = Object.assign(document.createElement("canvas"), { width: image.width * 2, height: image.height * 2 });
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  return new Promise((resolve) => canvas.toBlob(resolve, "image/png"));
}

export async function copyTable(table) {
  const shown = (elements) => [...elements].filter((element) => !element.hidden);
  const [head, ...body] = shown(table.rows).map((row) => shown(row.cells));
  const rule = head.map((cell) => (cell.classList.contains("text") ? ":--" : "--:"));
  const rows = [head.map(cellText), rule, ...body.map((cells) => cells.map(cellText))];
  const lines = rows.map((cells) => `| ${cells.join(" | ")} |`);
  const box = table.parentElement;
  const length = box.parentElement.querySelector(":scope > .bench-case")?.textContent;
  const title = [document.querySelector("h1").textContent, box.ariaLabel, length].filter(Boolean).join(" · ");
  await copy(`**${escaped(title)}**\n\n${lines.join("\n")}\n\n${location.href}\n`);
}

function cellText(cell) {
  const parts = [...cell.childNodes].map((node) => {
    const text = escaped(node.textContent.trim());
    if (node.nodeName === "DEL") return `~~${text}~~`;
    return node.nodeName === "SMALL" ? `(${text})` : text;
  });
  return parts.filter(Boolean).join(" ");
}

function escaped(text) {
  return text.replace(/\s+/g, " ").replace(/[\\|*`<[\]~]|(?<![\p{L}\p{N}])_|_(?![\p{L}\p{N}])/gu, "\\$&");
}

// Browsers offer the clipboard only over HTTPS, and a homelab's site is often plain HTTP.
async function copy(text) {
  if (navigator.clipboard) return navigator.clipboard.writeText(text);
  const field = Object.assign(document.createElement("textarea"), { value: text, className: "bench-export" });
  document.body.append(field);
  field.select();
  const done = document.execCommand("copy");
  field.remove();
  if (!done) throw new Error("The browser refused to copy.");
}
