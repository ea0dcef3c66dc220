// Calling the server, and showing what went wrong.

const problem = document.getElementById("problem");
problem.querySelector("button").addEventListener("click", () => (problem.hidden = true));

export function sentence(text) {
  return text.replace(/^[a-z]+ /, (word) => word[0].toUpperCase() + word.slice(1));
}

export function complain(text) {
  problem.querySelector("span").textContent = sentence(text);
  problem.hidden = false;
}

export function reach(address, options) {
  return fetch(address, options).catch(() => {
    throw new Error("the server does not answer; is samewise serve still running?");
  });
}

export async function call(address, options) {
  const reply = await reach(address, options);
  if (reply.ok) return reply;
  const body = await reply.json().catch(() => ({ detail: reply.statusText }));
  throw new Error(body.detail);
}

export async function attempt(element, work) {
  problem.hidden = true;
  element.ariaBusy = "true";
  await work().catch((error) => complain(error.message));
  element.ariaBusy = null;
}
