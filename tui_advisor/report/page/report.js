"use strict";
// Names and paths enter the page only as text nodes. Source lines are markup that Pygments has escaped.
const data = JSON.parse(document.getElementById("data").textContent);
const regions = new Map(data.regions.map((region) => [region.id, region]));
const place = new Map(data.metrics.map((metric, index) => [metric.key, index]));
const value = (region, key) => region.cells[place.get(key)][0];
const hottest = [...data.regions].sort((a, b) => value(b, "self_s") - value(a, "self_s"));
const recommended = data.regions.filter((region) => region.offload?.recommended);
const state = {
  tab: "summary", chosen: recommended[0] ?? hottest[0], search: "", filter: "all", group: "Overview",
  sort: "total_s", descending: true, folded: new Set(), file: null, level: "L1", threads: data.roofline?.threads,
};

function fill(node, attributes, children) {
  for (const [name, setting] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), setting);
    else if (setting != null) node.setAttribute(name, setting);
  }
  node.append(...children.flat(Infinity).filter(Boolean));
  return node;
}
const tag = (name, attributes, ...children) => fill(document.createElement(name), attributes, children);
const shape = (name, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", name), attributes, children);
const pressable = (action) => ({ tabindex: 0, onclick: action, onkeydown: (event) => event.key === "Enter" && action(event) });
const note = (text) => tag("p", { class: "faint" }, text);
const pairs = (rows) => tag("dl", {}, rows.map(([label, text, title]) => [tag("dt", { title }, label), tag("dd", {}, text)]));

function byGroup(metrics) {
  const groups = new Set(metrics.map(({ group }) => group).filter((group) => group !== "Place"));
  return new Map([...groups].map((name) => [name, metrics.filter(({ group }) => group === name)]));
}

function update(changes) {
  Object.assign(state, changes);
  draw();
}

function choose(region) {
  Object.assign(state, { chosen: region, file: null });
  for (const node of document.querySelectorAll("[data-region]"))
    node.classList.toggle("chosen", node.dataset.region === String(region.id));
  drawDetails();
}

function selectable(region, style = "") {
  if (!region) return {};
  const chosen = region === state.chosen ? " chosen" : "";
  return { "data-region": region.id, class: style + chosen, ...pressable(() => choose(region)) };
}

function menu(label, key, choices, current = state[key]) {
  const options = choices.map((choice) => tag("option", { selected: choice == current ? "" : null }, String(choice)));
  const onchange = (event) => update({ [key]: choices[event.target.selectedIndex] });
  return tag("label", {}, `${label} `, tag("select", { onchange }, options));
}

const columns = new Map([
  ...data.metrics.map((metric, index) => [metric.key, { ...metric, cell: (region) => region.cells[index] }]),
  ...(data.offload ? [
    { key: "gpu_verdict", label: "On the GPU", cell: (region) => Array(2).fill(region.offload?.verdict ?? "") },
    { key: "gpu_speedup", label: "Speed-up", numeric: true, cell: (region) => region.offload?.speedup ?? [null, ""] },
    { key: "gpu_reason", label: "Why", prose: true, cell: (region) => Array(2).fill(region.offload?.reason ?? "") },
  ].map((column) => [column.key, column]) : []),
]);

function regionTable(rows, keys, sortable = false) {
  const shown = ["name", "location", ...keys].map((key) => columns.get(key)).filter(Boolean);
  const style = (column) => (column.numeric ? "figure" : column.prose ? "prose" : "");
  const sorter = ({ key, numeric }) => ({
    "aria-sort": key === state.sort ? (state.descending ? "descending" : "ascending") : null,
    ...pressable(() => update({ sort: key, descending: key === state.sort ? !state.descending : Boolean(numeric) })),
  });
  const head = (column) => tag("th", { class: style(column), title: column.help, ...(sortable && sorter(column)) }, column.label);
  const cell = (region, column) => {
    const good = column.key === "gpu_verdict" && region.offload?.recommended;
    return tag("td", { class: good ? "good" : style(column) }, column.cell(region)[1]);
  };
  const row = (region) => tag("tr", selectable(region), shown.map((column) => cell(region, column)));
  return tag("table", {}, tag("thead", {}, tag("tr", {}, shown.map(head))), tag("tbody", {}, rows.map(row)));
}

function offloadSummary({ verdict, rejected: rejectedIds, metrics, bars, notes }) {
  const longest = Math.max(...bars.map(([, , parts]) => parts.reduce((sum, [, time]) => sum + time, 0)));
  const segment = ([name, time, text], index) =>
    tag("i", { class: `part${index}`, style: `width:${(100 * time) / longest}%`, title: `${name}: ${text}` });
  const legend = ([name, , text], index) => tag("span", {}, tag("i", { class: `part${index}` }), `${name} ${text}`);
  const rejected = rejectedIds.map((id) => regions.get(id)).filter(Boolean);
  const keys = ["elapsed_s", "gpu_verdict", "gpu_speedup", "gpu_reason"];
  return [
    tag("h2", {}, verdict),
    tag("div", { class: "cards" }, metrics.map(([label, text]) => tag("div", {}, tag("b", {}, text), label))),
    bars.map(([label, total, parts]) =>
      tag("div", { class: "bar" }, label, tag("span", { class: "figure" }, total), tag("div", {}, parts.map(segment)))),
    tag("p", { class: "key faint" }, bars.at(-1)[2].map(legend)),
    notes.map(note),
    recommended.length && [tag("h2", {}, "Worth offloading"), regionTable(recommended, keys)],
    rejected.length && [tag("h2", {}, "Not worth offloading"), regionTable(rejected, keys)],
  ];
}

function summaryView() {
  return [
    data.warnings.map((text) => tag("p", { class: "warning" }, text)),
    data.offload && offloadSummary(data.offload),
    hottest.length && [
      tag("h2", {}, "Where the time goes"),
      regionTable(hottest.filter((region) => value(region, "self_s")).slice(0, 8), ["self_s", "self_share", "type", "self_flops", "bound"]),
    ],
    data.texts.gpu && tag("pre", {}, data.texts.gpu),
  ];
}

function regionsView() {
  const filters = { all: () => true, loops: (region) => region.kind === "loop" };
  if (data.offload) {
    filters.recommended = (region) => region.offload?.recommended;
    filters["not recommended"] = (region) => region.offload && !region.offload.recommended;
  }
  const groups = byGroup(data.metrics);
  const keys = groups.get(state.group)?.map(({ key }) => key) ?? ["total_s", "self_s", "type", "dependence", "gpu_verdict", "gpu_speedup"];
  const order = (a, b) => {
    const [x, y] = [a, b].map((region) => columns.get(state.sort).cell(region)[0]);
    if (x == null || y == null) return (x == null) - (y == null);
    return (x < y ? -1 : x > y ? 1 : 0) * (state.descending ? -1 : 1);
  };
  const matches = (region) => `${region.title} ${region.name}`.toLowerCase().includes(state.search.toLowerCase());
  const table = () => regionTable(data.regions.filter(filters[state.filter]).filter(matches).sort(order), keys, true);
  const holder = tag("div", {}, table());
  const oninput = (event) => {
    state.search = event.target.value;
    holder.replaceChildren(table());
  };
  return [
    tag("div", { class: "controls" },
      tag("input", { type: "search", placeholder: "Search", "aria-label": "Search", value: state.search, oninput }),
      menu("Show", "filter", Object.keys(filters)), menu("Columns", "group", ["Overview", ...groups.keys()])),
    holder,
    data.regionsLeftOut && note(`${data.regionsLeftOut} regions with less time are left out.`),
  ];
}

function sourceView() {
  const { chosen } = state;
  const file = state.file ?? chosen.file;
  const source = Object.hasOwn(data.sources, file) && data.sources[file];
  const controls = tag("div", { class: "controls" }, menu("File", "file", [...new Set([file, ...Object.keys(data.sources)])], file));
  if (!source) return [controls, note(file ? "This report does not hold that file." : `${chosen.title} has no line information: build with -g.`)];
  const starting = new Map(data.regions.filter((region) => region.file === file).reverse().map((region) => [region.line, region]));
  if (chosen.file === file) starting.set(chosen.line, chosen);
  const row = (markup, index) => {
    const [share, time, runs] = source.figures[index + 1] ?? [0, "", ""];
    const region = starting.get(index + 1);
    const code = tag("td", {});
    code.innerHTML = markup;
    return tag("tr", selectable(region),
      tag("td", { class: "figure heat", style: `--share:${share}` }, time), tag("td", { class: "figure" }, runs),
      tag("td", { class: "good" }, region?.offload?.recommended && region.offload.speedup[1]),
      tag("td", { class: "figure" }, String(index + 1)), code);
  };
  const head = tag("tr", {}, ["Total time", "Runs", data.offload ? "GPU" : "", "Line", ""].map((label) => tag("th", {}, label)));
  return [controls, tag("table", { class: "source" }, tag("thead", {}, head), tag("tbody", {}, source.lines.map(row)))];
}

function topDownView() {
  let hiddenBelow = Infinity;
  const row = (path, index) => {
    if (path.depth > hiddenBelow) return null;
    const folded = state.folded.has(index);
    hiddenBelow = folded ? path.depth : Infinity;
    const toggle = (event) => {
      event.stopPropagation();
      state.folded[folded ? "delete" : "add"](index);
      draw();
    };
    const fold = data.paths[index + 1]?.depth > path.depth
      ? tag("span", { class: "fold", role: "button", "aria-expanded": !folded, ...pressable(toggle) }, folded ? "\u25b8" : "\u25be")
      : tag("span", { class: "fold" });
    const [total, ...others] = path.cells;
    return tag("tr", selectable(regions.get(path.region)),
      tag("td", { style: `padding-left:${10 + 14 * path.depth}px` }, fold, path.label), tag("td", {}, path.place),
      tag("td", { class: "figure heat", style: `--share:${path.share}` }, total),
      others.map((text) => tag("td", { class: "figure" }, text)));
  };
  const head = ["Loop or function", "Location", "Total time", "Self time", "Calls", "Total FLOP"]
    .map((label, index) => tag("th", { class: index > 1 ? "figure" : "" }, label));
  return tag("table", {}, tag("thead", {}, tag("tr", {}, head)), tag("tbody", {}, data.paths.map(row)));
}

function rooflineView() {
  const [width, height, left, bottom] = [900, 560, 60, 44];
  const { roofs: byThreads, dots: all } = data.roofline;
  const roofs = (byThreads[state.threads] ?? Object.values(byThreads).at(-1))
    .map(([name, slanted, peak, text]) => ({ name, slanted, text, level: Math.log10(peak / 1e9) }));
  const top = (slanted) => Math.max(...roofs.filter((roof) => roof.slanted === slanted).map((roof) => roof.level));
  const knee = (roof) => (roof.slanted ? top(false) - roof.level : roof.level - top(true));
  // A loop that moves next to no data is far out under the flat roofs. It is drawn at the edge.
  const farthest = Math.max(...roofs.map(knee)) + 2;
  const dots = all.filter((dot) => state.level in dot.intensity).map((dot) =>
    ({ ...dot, x: Math.min(Math.log10(dot.intensity[state.level] ?? Infinity), farthest), y: Math.log10(dot.rate / 1e9) }));
  const xs = [...dots.map((dot) => dot.x), ...roofs.map(knee)];
  const ys = [...dots.map((dot) => dot.y), top(false), top(false) - 2];
  const [x0, x1, y0, y1] = [Math.min(...xs) - 0.6, Math.max(...xs) + 0.6, Math.min(...ys) - 0.3, Math.max(...ys) + 0.25];
  const across = (x) => left + ((x - x0) / (x1 - x0)) * (width - left - 10);
  const up = (y) => height - bottom - ((y - y0) / (y1 - y0)) * (height - bottom);
  const rule = (style, xa, ya, xb, yb, ...title) =>
    shape("line", { class: style, x1: across(xa), y1: up(ya), x2: across(xb), y2: up(yb) }, title);
  const decades = (low, high) => Array.from({ length: Math.floor(high) - Math.ceil(low) + 1 }, (_, step) => Math.ceil(low) + step);
  const power = (exponent) => String(Number(`1e${exponent}`));
  const slope = (Math.atan2(up(1) - up(0), across(1) - across(0)) * 180) / Math.PI;
  let lastLabel = -Infinity;
  const roofShapes = (roof) => {
    const label = `${roof.name} ${roof.text}`;
    if (roof.slanted) {
      const start = Math.max(x0, y0 - roof.level);
      const transform = `translate(${across(start)},${up(start + roof.level)}) rotate(${slope})`;
      return [rule("memory", start, start + roof.level, knee(roof), top(false)), shape("text", { class: "memory", x: 16, y: -4, transform }, label)];
    }
    const y = up(roof.level) - 4;
    const crowded = y - lastLabel < 13;
    if (!crowded) lastLabel = y;
    return [rule("compute", knee(roof), roof.level, x1, roof.level, shape("title", {}, label)),
      !crowded && shape("text", { class: "compute", x: across(x1), y, "text-anchor": "end" }, label)];
  };
  const dotShape = (dot) => {
    const [style, r] = dot.share >= 0.2 ? ["hot", 10] : dot.share >= 0.01 ? ["warm", 7] : ["", 4];
    const region = regions.get(dot.region);
    const [cx, cy] = [across(dot.x), up(dot.y)];
    return [shape("circle", { cx, cy, r, ...selectable(region, style) }, shape("title", {}, `${region.title}\n${dot.text}`)),
      dot.share >= 0.1 && shape("text", { x: cx + r + 4, y: cy + 4 }, value(region, "location"))];
  };
  const levels = [...new Set(["L1", ...all.flatMap((dot) => Object.keys(dot.intensity))])];
  return [
    tag("div", { class: "controls" }, menu("Bytes at", "level", levels), menu("Roofs for threads", "threads", Object.keys(byThreads)),
      note("Large dots take over 20% of the time, and middling ones over 1%.")),
    shape("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": "Roofline" },
      decades(x0, x1).map((x) => [rule("grid", x, y0, x, y1), shape("text", { x: across(x), y: up(y0) + 16, "text-anchor": "middle" }, power(x))]),
      decades(y0, y1).map((y) => [rule("grid", x0, y, x1, y), shape("text", { x: left - 6, y: up(y) + 4, "text-anchor": "end" }, power(y))]),
      shape("text", { x: width / 2, y: height - 6, "text-anchor": "middle" }, "FLOP per byte"),
      shape("text", { transform: `translate(12,${height / 2}) rotate(-90)`, "text-anchor": "middle" }, "GFLOP/s"),
      roofs.sort((a, b) => b.level - a.level).map(roofShapes), dots.map(dotShape)),
  ];
}

function drawDetails() {
  const { chosen, tab } = state;
  const details = document.getElementById("details");
  details.hidden = !chosen || tab in data.texts;
  if (details.hidden) return;
  const { offload } = chosen;
  const figures = data.metrics.map((metric, index) => ({ ...metric, text: chosen.cells[index][1] })).filter(({ text }) => text);
  details.replaceChildren(tag("div", {},
    tag("h2", {}, chosen.title), !chosen.title.includes(chosen.name) && note(chosen.name),
    offload && [tag("h3", {}, `On the GPU: ${offload.verdict}`), tag("p", {}, offload.reason), pairs(offload.facts)],
    offload?.transfers.length && [tag("h3", {}, "Data"), pairs(offload.transfers)],
    chosen.dependence && [tag("h3", {}, "Between iterations"), tag("p", {}, chosen.dependence)],
    chosen.advice.length && [tag("h3", {}, "What to try"), chosen.advice.map((text) => tag("p", {}, text))],
    [...byGroup(figures)].map(([group, members]) =>
      [tag("h3", {}, group), pairs(members.map(({ label, text, help }) => [label, text, help]))])));
}

const views = {
  summary: summaryView,
  ...(data.regions.length && { regions: regionsView, source: sourceView, "top-down": topDownView }),
  ...(data.roofline && { roofline: rooflineView }),
  ...Object.fromEntries(Object.entries(data.texts).map(([name, text]) => [name, () => tag("pre", {}, text)])),
};

function draw() {
  const button = (name) =>
    tag("button", { role: "tab", "aria-selected": name === state.tab, onclick: () => (location.hash = name) }, name);
  document.getElementById("tabs").replaceChildren(...Object.keys(views).map(button));
  document.getElementById("view").replaceChildren(tag("div", {}, views[state.tab]()));
  drawDetails();
}

function openTab() {
  const wanted = location.hash.slice(1) || (data.first === "survey" ? "regions" : data.first);
  update({ tab: Object.hasOwn(views, wanted) ? wanted : "summary" });
  const view = document.getElementById("view");
  view.scrollTop = 0;
  if (state.tab !== "summary") view.querySelector("tr.chosen")?.scrollIntoView({ block: "center" });
  view.scrollLeft = 0;
}

document.getElementById("facts").textContent = data.facts.join(" \u00b7 ");
addEventListener("hashchange", openTab);
openTab();
