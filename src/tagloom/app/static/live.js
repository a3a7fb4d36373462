// Keeping a page current. Photos never move while the user is working with them.

import { pick, picked, showAnswer } from "./answers.js";
import { STOPPED, all, isWaiting } from "./server.js";

const PAUSE = 700;
let touched = false, shown = document.getElementById("content")?.innerHTML;
document.querySelector("main").addEventListener("pointerdown", event => (touched ||= !!event.target.closest("li")));
addEventListener("keydown", event => (touched ||= !event.target.closest("input")));

function showProblem(text) {
  Object.assign(document.getElementById("problem"), { textContent: text, hidden: !text });
}

function showStatus({ doing, share, offer, problem }) {
  const [bar, text, button] = document.getElementById("status").children;
  bar.hidden = !doing;
  if (share === null) bar.removeAttribute("value");
  else bar.value = share;
  if (text.textContent !== doing) text.textContent = doing;
  Object.assign(button, { textContent: offer, hidden: !offer });
  if (document.getElementById("problem").textContent !== problem) showProblem(problem);
}

async function refresh() {
  const response = await fetch(location.href);
  if (response.redirected) return location.replace(response.url);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (page.title !== document.title) return location.reload();
  if (isWaiting()) return;
  document.body.dataset.version = page.body.dataset.version;
  for (const fresh of all("[data-live]", page)) {
    const old = document.getElementById(fresh.id);
    if (!old || old.outerHTML === fresh.outerHTML || old.querySelector("details[open] form")) continue;
    const focused = all("a, button", old).indexOf(document.activeElement);
    old.replaceWith(fresh);
    all("a, button", fresh)[focused]?.focus();
  }
  for (const tile of all("[data-answer]", page)) showAnswer(tile.dataset, tile.dataset.answer);

  const old = document.getElementById("content"), fresh = page.getElementById("content");
  if (!old || "fixed" in old.dataset || fresh.innerHTML === shown) return;
  if (!old.querySelector("li") || !(touched || scrollY || old.matches(":focus-within"))) {
    shown = fresh.innerHTML;
    old.replaceWith(fresh);
    pick(picked());
    dispatchEvent(new Event("replaced"));
  }
}

export async function follow() {
  try {
    if (!document.hidden) {
      const status = await (await fetch("status")).json();
      showStatus(status);
      if (status.version !== document.body.dataset.version && !isWaiting()) await refresh();
    }
  } catch {
    showProblem(STOPPED);
  }
  setTimeout(follow, PAUSE);
}
