// Sends a request from the API's documentation, and shows the reply, whether it is a result or a refusal.

import { attempt, reach } from "./server.js";

for (const box of document.querySelectorAll("[data-try]")) {
  const [button, shown] = [box.querySelector("button"), box.querySelector("pre")];
  button.addEventListener("click", () =>
    attempt(button, async () => {
      shown.textContent = "";
      const body = box.querySelector("textarea").value;
      const reply = await reach(box.dataset.try, { method: "POST", body, headers: { "Content-Type": "application/json" } });
      shown.classList.toggle("bad", !reply.ok);
      shown.textContent = `${reply.status} ${reply.statusText}\n${JSON.stringify(await reply.json(), null, 2)}`;
    }),
  );
}
