// A box with data-filter="ID" hides the items of that element whose data-key lacks its text.
for (const box of document.querySelectorAll("[data-filter]")) {
  box.addEventListener("input", () => {
    const wanted = box.value.trim().toLowerCase();
    for (const item of document.getElementById(box.dataset.filter).querySelectorAll("[data-key]")) {
      item.hidden = !item.dataset.key.toLowerCase().includes(wanted);
    }
  });
}

// A click or Enter enlarges a small picture, and the next puts it away.
const enlarged = document.body.appendChild(document.createElement("dialog"));
function enlarge({ target }) {
  if (enlarged.open) return enlarged.close();
  if (!target.matches(".tile") || target.closest("a")) return;
  enlarged.replaceChildren(target.cloneNode());
  enlarged.showModal();
}
addEventListener("click", enlarge);
addEventListener("keydown", event => event.key === "Enter" && enlarge(event));
