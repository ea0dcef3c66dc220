// The name that answers are given under. This browser remembers it.

const KEY = "reviewer";
const dialog = document.getElementById("naming");
const field = dialog.querySelector("input");
const badge = document.getElementById("reviewer");
export let name = localStorage.getItem(KEY) ?? ""; // read once: a change in another tab must not rename this one

function show() {
  badge.hidden = !name;
  badge.querySelector("b").textContent = name || "Give your name";
}

export function askName() {
  field.value = name;
  dialog.showModal();
  return new Promise((resolve) => {
    field.form.onsubmit = () => {
      name = field.value.trim();
      localStorage.setItem(KEY, name);
      show();
      resolve(name);
    };
  });
}

export async function reviewer() {
  return name || askName();
}

// Someone who closes the box can open it again.
dialog.addEventListener("cancel", () => (badge.hidden = false));
show();
