// Answering, undoing and picking. A tile shows an answer only once the app has stored it.

import { all, post, remembered, toast, whenSaved } from "./server.js";

const done = remembered("undo"), picks = remembered("picked");
const MOST_UNDONE = 50, YES = { yes: true, no: false, "": null };

export const answerOf = tile => tile.dataset.wanted ?? tile.dataset.answer;

export function showAnswer({ photo, label }, answer) {
  for (const tile of all("[data-answer]")) {
    if (tile.dataset.photo !== photo || tile.dataset.label !== label) continue;
    tile.dataset.answer = answer;
    for (const button of all("[aria-pressed][data-say]", tile)) {
      button.setAttribute("aria-pressed", button.dataset.say === answer);
    }
  }
}

async function save(changes) {
  const of = document.querySelector("[data-sample]")?.dataset.sample, drawn = all(".tile");
  const sample = of && drawn.length ? { label: drawn[0].dataset.label, photos: drawn.map(t => t.dataset.photo), of } : null;
  const answers = changes.map(({ photo, label, answer }) => ({ photo, label, yes: YES[answer] }));
  const reply = await post("answers", { answers, sample });
  changes.forEach((change, i) => showAnswer(change, reply.answers[i]));
  return reply.note;
}

// Give some tiles one answer. `also` are further changes, each with the answer that it had `before`.
export async function say(tiles, answer, also = []) {
  const changes = tiles.map(tile => ({ photo: tile.dataset.photo, label: tile.dataset.label, answer, before: answerOf(tile) }));
  if (!changes.push(...also)) return;
  for (const tile of tiles) {
    tile.dataset.wanted = answer;
    tile.classList.add("saving");
  }
  try {
    const note = await save(changes);
    if (note) return toast(note, { bad: true });
    remember(changes);
    toast(changes.length > 1 ? `${changes.length} answers saved` : answer ? "Saved" : "Taken back", { undo: true });
  } finally {
    for (const tile of tiles.filter(tile => tile.dataset.wanted === answer)) {
      delete tile.dataset.wanted;
      tile.classList.remove("saving");
    }
  }
}

export function remember(changes) {
  done.set([...done.get(), { changes, page: location.href }].slice(-MOST_UNDONE));
}

let undoing = Promise.resolve();
export const undo = () => (undoing = undoing.catch(() => {}).then(undoLatest));

// Answers from another page are undone, and then shown.
async function undoLatest() {
  await whenSaved().then(() => new Promise(setTimeout)); // an answer that is on its way is the one to undo
  const { changes, page } = done.get().at(-1) ?? {};
  if (!changes) return toast("There is nothing to undo");
  await save(changes.map(change => ({ ...change, answer: change.before })));
  done.set(done.get().slice(0, -1));
  toast(`Undid ${changes.length > 1 ? `${changes.length} answers` : "an answer"} about ${changes[0].label}`);
  if (page !== location.href) location.assign(page);
}

export const picked = picks.get;

export function pick(photos) {
  picks.set(photos);
  for (const button of all("[data-pick]")) {
    const tile = button.closest("li");
    button.setAttribute("aria-pressed", tile.classList.toggle("picked", photos.includes(tile.dataset.photo)));
  }
  const form = document.getElementById("picked");
  if (!form) return;
  form.hidden = !photos.length;
  form.firstElementChild.textContent = `${photos.length} picked`;
}

export function togglePick({ dataset: { photo } }) {
  pick(picked().includes(photo) ? picked().filter(other => other !== photo) : [...picked(), photo]);
}
