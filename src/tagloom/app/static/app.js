// What clicks, keys and forms do. Pages come whole from the app, and their data-* attributes say the rest.

import { answerOf, pick, picked, remember, say, togglePick, undo } from "./answers.js";
import { follow } from "./live.js";
import { all, post, whenSaved } from "./server.js";

const tiles = () => all("[data-tiles] > li");
const SHOWN = performance.now(), GLANCE = 700; // milliseconds
const reported = () => {}; // `post` has told the user

async function act(page, values, element) {
  if (element.dataset.confirm && !confirm(element.dataset.confirm)) return;
  const reply = await post(page, values);
  if (reply.changes?.length) remember(reply.changes);
  if (element.id === "picked") pick([]);
  if (element.dataset.photo || reply.reload) location.reload();
  else if (reply.go === "keywords") location.replace(reply.go);
  else if (reply.go) location.assign(reply.go);
}

async function sayRest(button) {
  if (performance.now() - SHOWN < GLANCE) return; // the second half of a double click
  const last = tiles().at(-1).getBoundingClientRect();
  if (last.top + last.height / 2 > innerHeight) return scrollBy(0, 0.8 * innerHeight); // none is answered unseen
  await say(all("[data-answer]").filter(tile => !answerOf(tile)), button.dataset.rest);
  if (button.dataset.then) await leave(document.querySelector(button.dataset.then));
}

// The photos that answers have taken out of a list must not push others past the next page's start.
async function leave(link) {
  await whenSaved();
  const view = document.querySelector("[data-view]")?.dataset.view, address = new URL(link.href);
  if (view && link.rel === "next") {
    const stays = { given: answer => answer !== "no", rejected: answer => answer === "no" }[view] ?? (answer => !answer);
    address.searchParams.set("start", address.searchParams.get("start") - tiles().filter(t => !stays(answerOf(t))).length);
  }
  location.assign(address);
}

function enlarge(address) {
  const dialog = document.getElementById("enlarged");
  dialog.replaceChildren(Object.assign(new Image(), { src: address, alt: "The photo, with the region outlined" }));
  dialog.showModal();
}

function clicked(event) {
  event.target.closest("dialog")?.close();
  const control = event.target.closest("button, a[data-key]"), tile = control?.closest("li");
  if (!control || event.ctrlKey || event.metaKey) return;
  const { say: answer, rest, instead, tick, post: page } = control.dataset;
  if (answer) {
    const turns = document.querySelector("[data-sample]") ? ["no", "yes", ""] : ["yes", "no", ""];
    tile.focus({ preventScroll: true });
    if (answer === "next") return say([tile], turns[(turns.indexOf(answerOf(tile)) + 1) % 3]);
    return say([tile], answerOf(tile) === answer ? "" : answer);
  }
  if (instead) return say([tile], "no", [{ photo: tile.dataset.photo, label: instead, answer: "yes", before: "" }]);
  if (control.dataset.enlarge) return enlarge(control.dataset.enlarge);
  if (rest) return sayRest(control);
  if (page) return act(page, control.name ? { [control.name]: control.value } : {}, control);
  if (control.matches("#toast button")) return undo();
  if (control.matches("[data-pick]")) togglePick(tile);
  if (control.matches("[data-unpick]")) pick([]);
  if (tick !== undefined) {
    for (const box of all("[name=only]")) box.checked = !tick || box.dataset.verdict === tick;
    control.form.dispatchEvent(new Event("change"));
  }
  if (control.href) {
    event.preventDefault();
    return leave(control);
  }
}

function submitted(event) {
  const form = event.target;
  if (!form.dataset.post) return;
  event.preventDefault();
  const data = new FormData(form, event.submitter), values = Object.fromEntries(data);
  if (form.id === "picked") values.photos = picked();
  if (form.dataset.photo) values.photos = [form.dataset.photo];
  if (form.id === "choices") values.only = all("[name=only]:not(:checked)").length ? data.getAll("only") : null;
  return act(form.dataset.post, values, form);
}

function move(tile, key) {
  const list = tiles(), at = list.indexOf(tile);
  const columns = tile ? [...tile.parentElement.children].filter(t => t.offsetTop === tile.parentElement.children[0].offsetTop).length : 0;
  const step = { ArrowRight: 1, ArrowLeft: -1, ArrowDown: columns, ArrowUp: -columns }[key];
  list[tile ? Math.min(Math.max(at + step, 0), list.length - 1) : 0]?.focus();
}

function pressed(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.matches("input:not([type=checkbox])")) return event.key === "Escape" && event.target.blur();
  const letter = event.key.length === 1 ? event.key[event.shiftKey ? "toUpperCase" : "toLowerCase"]() : event.key;
  const tile = event.target.closest("[data-tiles] > li"), answer = { y: "yes", n: "no", u: "", Backspace: "" }[letter];
  const control = all("[data-key]").find(element => element.dataset.key === letter);
  let done;
  if (letter.startsWith("Arrow") && (tile || /Left|Right/.test(letter))) move(tile, letter);
  else if (event.repeat && (control || answer !== undefined)) return; // a key that is held must not answer unseen photos
  else if (control) control.click();
  else if (answer !== undefined && !tile) move(null);
  else if (answer !== undefined && tile.dataset.label) {
    done = say([tile], answer);
    if (answer) tile.nextElementSibling?.focus();
  } else if (letter === "p" && tile?.querySelector("[data-pick]")) togglePick(tile);
  else if (letter === "Enter" && event.target === tile) tile.querySelector("[data-open]").click();
  else if (letter === "Escape" && document.getElementById("large") && !document.querySelector(":popover-open, dialog[open]")) history.back();
  else if (letter === "/") document.getElementById("search").select();
  else if (letter === "?") document.getElementById("keys").togglePopover();
  else return;
  event.preventDefault();
  return done;
}

// Each list is one stop for the Tab key, and the arrows move within it.
function setStops() {
  for (const list of all("[data-tiles]")) {
    const stop = list.querySelector(":scope > :focus-within") ?? list.querySelector(':scope > [tabindex="0"]') ?? list.children[0];
    for (const tile of list.children) tile.tabIndex = tile === stop ? 0 : -1;
  }
}

for (const [type, handle] of Object.entries({ click: clicked, submit: submitted, keydown: pressed })) {
  addEventListener(type, event => handle(event)?.catch?.(reported));
}
for (const type of ["focusin", "replaced"]) addEventListener(type, setStops);
addEventListener("pageshow", event => event.persisted && location.reload());
for (const box of all("[data-prepare]")) {
  box.addEventListener("input", () => fetch("prepare", { method: "POST", body: "{}" }).catch(reported), { once: true });
}
// A preview is of the choices that it was made with.
document.getElementById("choices")?.addEventListener("change", event => event.currentTarget.classList.add("changed"));
setStops();
pick(picked());
if (document.querySelector(".asking")) (tiles().find(tile => !answerOf(tile)) ?? tiles()[0]).focus({ preventScroll: true });
follow();
