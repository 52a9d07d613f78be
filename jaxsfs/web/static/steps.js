// Pages of steps: uploads, the command as it would be, and each job's progress.
import { debounced, go, post, show } from "./requests.js";

const POLL_MILLISECONDS = 400;
const RELOADING = ["spectra", "simulate", "choose"]; // the rest of their pages depends on how they end

const valuesOf = (form) => new URLSearchParams(new FormData(form));
const alertOf = (form) => form.querySelector(":scope > .error");

for (const input of document.querySelectorAll("input[type=file]")) {
  input.addEventListener("change", async () => {
    const [label, own] = [input.parentElement.firstChild, input.form.elements[input.dataset.for]];
    const [usual, most] = [label.textContent, Number(input.dataset.most)];
    label.textContent = "Uploading…";
    if (input.files.length) own.selectedIndex = own.multiple ? -1 : 0;
    for (const file of input.files) {
      const answer =
        file.size >= most
          ? { error: `Uploads are limited to ${most / 1e6} MB. Copy ${file.name} into the working folder, and reload.` }
          : await post(`${input.dataset.url}&name=${encodeURIComponent(file.name)}`, file);
      show(alertOf(input.form), answer.error);
      if (answer.error) break;
      for (const other of document.querySelectorAll("input[type=file]")) {
        other.form.elements[other.dataset.for].add(new Option(answer.path, answer.path, false, other === input));
      }
    }
    [label.textContent, input.value] = [usual, ""];
    input.form.dispatchEvent(new Event("input"));
  });
}

for (const form of document.querySelectorAll("form[data-post]")) {
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const answer = await post(form.dataset.post, valuesOf(form));
    answer.next ? go(answer.next) : show(alertOf(form), answer.error);
  });
}

for (const card of document.querySelectorAll(".step")) {
  const [form, status] = [card.querySelector("form"), card.querySelector(".status")];
  const running = () => status.firstElementChild.dataset.state === "running";
  let timer;

  async function act(action) {
    const url = new URL(card.dataset.status, location);
    url.pathname += `/${action}`;
    const answer = await post(url, valuesOf(form));
    if (answer.command) form.querySelector(".command code").textContent = answer.command;
    if (action === "command") return;
    show(alertOf(form), answer.error);
    if (!answer.error) await refresh();
  }

  async function refresh() {
    clearTimeout(timer);
    const response = await fetch(card.dataset.status).catch(() => null);
    if (!response?.ok) return show(alertOf(form), "This page is out of date, or the server has stopped. Reload it.");
    const fresh = document.createElement("template");
    fresh.innerHTML = await response.text(); // the server's own template, which escapes all text
    const [old, next] = [status, fresh.content].map((root) => root.querySelector(".running"));
    // Cancel stays in place, or a click could fall between two refreshes.
    if (old && next) [...next.children].slice(1).forEach((part, i) => old.children[i + 1].replaceWith(part));
    else status.replaceChildren(fresh.content);
    if (card.id === "simulate") document.querySelectorAll("main > form, .next").forEach((part) => (part.hidden = true));
    if (running()) timer = setTimeout(refresh, POLL_MILLISECONDS);
    else if (RELOADING.includes(card.id)) location.reload();
    else act("command");
  }

  function showOwnParameters() {
    for (const field of form.querySelectorAll("[data-scenario]")) {
      field.hidden = field.dataset.scenario !== form.elements.scenario.value;
    }
  }

  form.addEventListener("submit", (event) => {
    event.preventDefault();
    if (!running()) act("start");
  });
  status.addEventListener("click", (event) => event.target.dataset.action === "cancel" && act("cancel"));
  form.addEventListener("input", showOwnParameters);
  form.addEventListener("input", debounced(() => act("command"), 200));
  showOwnParameters();
  if (running()) refresh();
}
document.querySelector("main").classList.remove("loading");
