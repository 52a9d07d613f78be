// Scenarios beside their drawing: as a form, or as the project's own text.
import { debounced, go, post, show } from "./requests.js";

const editor = document.querySelector("#editor");
const [fault, drawing] = [editor.querySelector("#fault"), editor.querySelector("#drawing")];
const field = (id, root = editor) => root.querySelector(`[data-id="${id}"]`);
const copyOf = (id) => document.getElementById(id).content.firstElementChild.cloneNode(true);
const BOUNDS = ["from", "to"];
const LABELS = {
  normal: [...BOUNDS, "mean", "sd"],
  lognormal: [...BOUNDS, "median", "geometric sd"],
  gamma: [...BOUNDS, "mean", "shape"],
  fixed: ["at"],
};

// Unsaved edits are kept in the browser, for as long as the file stays as it was. The key leaves out the token.
const draftKey = `${location.pathname.replace(/^\/[^/]*/, "")}${location.search}`;
const stored = JSON.parse(localStorage.getItem(draftKey) ?? "{}");
const draft = stored.version === editor.dataset.version ? stored : {};
const state = editor.dataset.state && (draft.state ?? JSON.parse(editor.dataset.state));
let latest = 0;

function contents() {
  if (!state) return { version: editor.dataset.version, text: field("text").value };
  state.conditions = field("conditions").value;
  state.scenarios = [...editor.querySelectorAll(".scenario")].map((box) =>
    Object.fromEntries(["name", "sizes", "events"].map((id) => [id, field(id, box).value])),
  );
  for (const row of editor.querySelectorAll("#priors tr")) {
    state.priors[row.dataset.name] = [...row.querySelectorAll("select, input")].map((input) => input.value);
  }
  return { version: editor.dataset.version, state };
}

function addScenario(scenario) {
  const box = copyOf("scenario");
  for (const [id, text] of Object.entries(scenario)) field(id, box).value = text;
  box.querySelector(".remove").addEventListener("click", () => {
    box.remove();
    changed();
  });
  editor.querySelector("#scenarios").append(box);
}

function showPriors(priors, keepOthers) {
  const body = editor.querySelector("#priors");
  const rows = new Map([...body.children].map((row) => [row.dataset.name, row]));
  for (const [name, values] of priors.filter(([name]) => !rows.delete(name))) {
    const row = copyOf("prior");
    row.dataset.name = row.firstElementChild.textContent = name;
    row.querySelectorAll("select, input").forEach((input, i) => (input.value = values[i]));
    body.append(row);
  }
  if (!keepOthers) rows.forEach((row) => row.remove());
}

function tidy() {
  const boxes = editor.querySelectorAll(".scenario");
  boxes.forEach((box, i) => {
    box.querySelector("h2").textContent = `Scenario ${i + 1}`;
    box.querySelector(".remove").hidden = boxes.length === 1;
  });
  for (const row of editor.querySelectorAll("#priors tr")) {
    const labels = LABELS[row.querySelector("select").value] ?? BOUNDS;
    row.querySelectorAll("label").forEach((label, i) => {
      label.hidden = !labels[i];
      label.firstElementChild.textContent = labels[i] ?? "";
    });
  }
  for (const area of editor.querySelectorAll("textarea")) {
    const [count, numbers] = [area.value.split("\n").length, area.previousElementSibling];
    area.rows = count + 1;
    while (numbers.children.length > count) numbers.lastChild.remove();
    while (numbers.children.length < count) {
      numbers.appendChild(document.createElement("span")).textContent = numbers.children.length;
    }
  }
}

function mark({ error, field: place = "", line }) {
  editor.querySelectorAll(".faulty").forEach((element) => element.classList.remove("faulty"));
  show(fault, error);
  drawing.classList.toggle("stale", Boolean(error));
  const [, kind, which] = place.match(/^(\w*)-?(.*)$/);
  if (kind === "prior") {
    return [...editor.querySelectorAll("#priors tr")].find((row) => row.dataset.name === which)?.classList.add("faulty");
  }
  const area = error && kind && field(kind, which ? editor.querySelectorAll(".scenario")[which - 1] : editor);
  if (area) (line ? area.previousElementSibling.children[line - 1] : area)?.classList.add("faulty");
}

async function preview(save = false) {
  const turn = ++latest;
  const answer = await post(editor.dataset.url, JSON.stringify({ ...contents(), save }), "application/json");
  if (answer.next) {
    localStorage.removeItem(draftKey);
    return go(answer.next);
  }
  if (turn !== latest) return;
  if (answer.priors) showPriors(answer.priors, Boolean(answer.error));
  if (answer.drawing) [drawing.src, drawing.hidden] = [answer.drawing, false];
  tidy();
  mark(answer);
}

const previewSoon = debounced(preview, 300);

function changed() {
  tidy();
  localStorage.setItem(draftKey, JSON.stringify(contents()));
  editor.querySelector("#saved").textContent = "Not saved yet.";
  previewSoon();
}

if (state) {
  state.scenarios.forEach(addScenario);
  field("conditions").value = state.conditions;
  editor.querySelector("#add").addEventListener("click", () => {
    addScenario({ ...contents().state.scenarios.at(-1), name: "" });
    changed();
  });
} else if (draft.text) {
  field("text").value = draft.text;
}
if (draft.version) editor.querySelector("#saved").textContent = "These edits are not saved yet.";
editor.addEventListener("input", changed);
editor.addEventListener("keydown", (event) => event.key === "Enter" && event.target.matches("input") && event.preventDefault());
editor.addEventListener("submit", (event) => {
  event.preventDefault();
  preview(true);
});
tidy();
preview();
document.querySelector("main").classList.remove("loading");
