"use strict";
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
const LONG = 8; // items, from which a table gets a filter

// A filter hides the items that lack one of its words. An item with a total is a whole group of
// rows, so that what is shown still adds up.
function addFilter(list) {
  const items = () => all(list.dataset.items, list);
  if (items().length < LONG && list.id !== "chart") return;
  const input = make("input", { type: "search", placeholder: "words to look for" });
  const [label, status] = [make("label", { className: "control" }), make("output")];
  label.append(`Filter the ${list.dataset.filter} `, input, status);
  list.before(label);
  input.addEventListener("input", () => {
    const words = input.value.toLowerCase().split(/\s+/).filter(Boolean);
    const shown = items().filter((item) => {
      const text = item.textContent.toLowerCase();
      return !item.classList.toggle("filtered", !words.every((word) => text.includes(word)));
    });
    status.value = words.length ? `${shown.length} of ${items().length}` : "";
  });
}

function refilter(list, text) {
  const input = list.previousElementSibling?.querySelector("input[type=search]");
  if (!input) return;
  input.value = text ?? input.value;
  input.dispatchEvent(new Event("input"));
}

// A link's target may be folded away, or filtered out.
function reveal(hash) {
  const target = document.getElementById(hash.slice(1));
  for (let at = target; at; at = at.parentElement) {
    if (at.tagName === "DETAILS") at.open = true;
    if (at.classList.contains("filtered")) refilter(at.closest("[data-filter]"), "");
  }
}

function addPickers(chart) {
  const nodes = JSON.parse(document.getElementById("nodes").textContent);
  const rows = [...document.getElementById("rows").content.children];
  const [node, step] = all("#pickers select");
  const chosen = () => nodes[node.selectedIndex];
  const draw = () => {
    const { name, clients, charts } = chosen();
    const { rows: numbers, left_out } = charts.find((it) => it.steps.includes(+step.value));
    const heads = all("thead span", chart);
    const names = clients.map((client) => make("span", { textContent: client }));
    heads[0].parentElement.replaceChildren(heads[0], ...names, heads.at(-1));
    chart.style.setProperty("--n", clients.length + 2);
    chart.tBodies[0].replaceChildren(...numbers.map((number) => rows[number].cloneNode(true)));
    chart.caption.textContent =
      `${name}, step ${step.value}` + (left_out ? `, without its last ${left_out} rows` : "");
    refilter(chart);
  };
  node.append(...nodes.map(({ name }) => new Option(name)));
  for (const picker of [node, step]) picker.addEventListener("change", draw);
  document.getElementById("pickers").hidden = false;
  draw();
}

all("[data-filter]").forEach(addFilter);
all("#chart").forEach(addPickers);
document.addEventListener("click", (event) => reveal(event.target.closest("a")?.hash ?? ""));
reveal(location.hash);

let folded = [];
addEventListener("beforeprint", () => {
  folded = all("details:not([open])");
  for (const details of folded) details.open = true;
});
addEventListener("afterprint", () => folded.forEach((details) => (details.open = false)));
