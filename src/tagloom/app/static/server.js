// Talking to the app, and telling the user how that went.

export const all = (selector, within = document) => [...within.querySelectorAll(selector)];
export const STOPPED = "The app does not answer. If you have stopped it, start it again and use its new address.";

let queue = Promise.resolve(), waiting = 0, fading;
export const isWaiting = () => waiting > 0;
export const whenSaved = () => queue;

// Changes are sent one at a time, so that the latest is the one that holds.
export function post(page, values) {
  waiting++;
  const reply = queue.then(() => send(page, values)).finally(() => waiting--);
  queue = reply.catch(error => toast(`Not done. ${error.message}`, { bad: true }));
  return reply;
}

async function send(page, values) {
  const response = await fetch(page, { method: "POST", body: JSON.stringify(values) }).catch(() => null);
  const reply = await response?.json().catch(() => null);
  if (!response?.ok || !reply) throw new Error(reply?.error ?? STOPPED);
  return reply;
}

export function toast(text, { bad = false, undo = false } = {}) {
  const box = document.getElementById("toast");
  box.firstElementChild.textContent = text;
  box.lastElementChild.hidden = !undo;
  box.classList.toggle("bad", bad);
  box.hidden = false;
  clearTimeout(fading);
  fading = setTimeout(() => (box.hidden = true), bad ? 15000 : 3000);
}

// A list that lasts from page to page within one tab.
export function remembered(name) {
  const key = `${location.pathname.split("/")[1]} ${name}`;
  return {
    get: () => JSON.parse(sessionStorage.getItem(key) ?? "[]"),
    set: items => sessionStorage.setItem(key, JSON.stringify(items)),
  };
}

addEventListener("beforeunload", event => isWaiting() && event.preventDefault());
