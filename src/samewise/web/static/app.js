// Sends the pages' forms. A form says what it needs in its attributes:
//   data-into="ID"   the reply is HTML for that element; otherwise it is JSON, and may name a page to go to
//   data-signed      it carries the reviewer's name
//   data-named       it carries that name if there is one already
//   data-live        it is sent whenever a control changes
//   data-at-once     it is sent when the page opens
//   data-remembered  its values are kept in the page's address, so that Back and a reload restore them
//   data-confirm     a question to ask first
//   data-most-bytes  the limit on its files

import { askName, name, reviewer } from "./reviewer.js";
import { checkStatus } from "./status.js";
import { attempt, call } from "./server.js";

// All in milliseconds.
const TYPING_PAUSE = 120;
const DOUBLE_PRESS = 500; // a second press this soon after the first was meant for the same button
const FIRST_GLANCE = 200; // nobody has read what appeared less than this ago

const latest = new WeakMap(); // each form's last request, so that a slower one before it is dropped
let posting = false; // changes are sent one at a time

async function send(form, button, fields = new FormData(form, button)) {
  const isPost = form.method === "post";
  if ((isPost && posting) || ("confirm" in form.dataset && !confirm(form.dataset.confirm))) return;
  if ("signed" in form.dataset) fields.set("who", await reviewer());
  if ("remembered" in form.dataset) history.replaceState(null, "", `?${new URLSearchParams(fields)}`);
  if ("named" in form.dataset) fields.set("who", name);
  const address = button?.getAttribute("formaction") ?? form.getAttribute("action");
  const body = form.enctype === "multipart/form-data" ? fields : new URLSearchParams(fields);
  const target = document.getElementById(form.dataset.into);
  const sent = performance.now();
  let isLeaving = false;
  latest.set(form, body);
  posting ||= isPost;
  if (target && !target.contains(form) && isPost && !("atOnce" in form.dataset)) target.replaceChildren();
  await attempt(target ?? button ?? form, async () => {
    if ([...fields.values()].reduce((bytes, value) => bytes + (value.size ?? 0), 0) > form.dataset.mostBytes) {
      throw new Error("that is too much to upload; run samewise dedupe or link on it, and serve that folder");
    }
    const reply = await (isPost ? call(address, { method: "POST", body }) : call(`${address}?${body}`));
    if (!target) {
      const { go } = await reply.json();
      isLeaving = Boolean(go);
      if (go) location.assign(go);
      return;
    }
    const html = await reply.text();
    if (latest.get(form) !== body) return;
    target.innerHTML = html; // our own templates, which escape every value
    if (isPost && button) disableButtons(target, Math.max(sent + DOUBLE_PRESS - performance.now(), FIRST_GLANCE));
    if (button?.name === "start") scrollTo(0, 0);
  });
  if (isPost && !isLeaving) {
    posting = false;
    checkStatus();
  }
}

// The second half of a double click or key press must not act on what has just taken the button's place.
function disableButtons(element, milliseconds) {
  const buttons = element.querySelectorAll("button:enabled");
  for (const button of buttons) button.disabled = true;
  setTimeout(() => buttons.forEach((button) => (button.disabled = false)), milliseconds);
}

// The same holds when the first half has led to another page.
document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("button")?.form?.method === "post") event.preventDefault();
});

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.method === "post" || "into" in form.dataset) {
    event.preventDefault();
    send(form, event.submitter);
  }
});

let pause;
document.addEventListener("input", ({ target }) => {
  showValues();
  // Columns of one name hold the same thing in every table.
  for (const other of "column" in target.dataset ? document.querySelectorAll("[data-column]") : []) {
    if (other.dataset.column === target.dataset.column) other.value = target.value;
  }
  const form = target.form;
  if (form && "live" in form.dataset && ("into" in form.dataset || target.type === "radio")) {
    clearTimeout(pause);
    pause = setTimeout(() => form.requestSubmit(), TYPING_PAUSE);
  }
});

document.addEventListener("keydown", (event) => {
  const isTyping = event.target.matches("input, select, textarea") || document.querySelector("dialog[open]");
  if (isTyping || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  const control = document.querySelector(`[data-key="${CSS.escape(event.key.toLowerCase())}"]`);
  if (!control) return;
  event.preventDefault();
  if (control.matches("input")) control.select();
  else control.click();
});

// A browser would cancel the download of an error without saying why.
for (const link of document.querySelectorAll("a[download]")) {
  link.addEventListener("click", (event) => {
    event.preventDefault();
    if (link.ariaBusy) return;
    const options = new URLSearchParams(new FormData(link.closest("form") ?? undefined));
    attempt(link, async () => {
      const href = URL.createObjectURL(await (await call(`${link.href}?${options}`)).blob());
      Object.assign(document.createElement("a"), { href, download: link.download }).click();
      URL.revokeObjectURL(href);
    }).then(checkStatus);
  });
}

// A file that missed its box would replace the page.
for (const box of document.querySelectorAll(".drop")) {
  addEventListener("dragover", (event) => event.preventDefault());
  addEventListener("drop", (event) => {
    event.preventDefault();
    if (box.contains(event.target)) box.querySelector("input").files = event.dataTransfer.files;
  });
}

// Back may bring a page from the browser's memory, with results that have changed since.
addEventListener("pageshow", (event) => event.persisted && location.reload());

function showValues() {
  for (const output of document.querySelectorAll("output[for]")) {
    const share = document.getElementById(output.htmlFor).valueAsNumber;
    output.value = share.toLocaleString("en", { style: "percent", maximumFractionDigits: 1 });
  }
  for (const list of document.querySelectorAll("details.picker")) {
    const ticked = [...list.querySelectorAll(":checked")].map((box) => box.parentElement.textContent.trim());
    list.querySelector("summary").textContent = ticked.join(" + ") || "Nothing";
  }
}

// Sets a form's controls from the page's address, and returns its fields with the page of results to show.
function restore(form) {
  const saved = new URLSearchParams("remembered" in form.dataset ? location.search : "");
  for (const [control, value] of saved) {
    if (control !== "start" && form.elements[control]) form.elements[control].value = value;
  }
  const fields = new FormData(form);
  if (saved.has("start")) fields.set("start", saved.get("start"));
  return fields;
}

function begin() {
  for (const form of document.querySelectorAll("[data-at-once]")) send(form, null, restore(form));
  showValues();
}

document.getElementById("reviewer").addEventListener("click", () => askName().then(begin));
begin();
checkStatus();
