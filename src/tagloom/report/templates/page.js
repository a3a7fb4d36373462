// A box with data-filter="ID" hides the items of that element whose data-key lacks its text.
for (const box of document.querySelectorAll("[data-filter]")) {
  box.addEventListener("input", () => {
    const wanted = box.value.trim().toLowerCase();
    for (const item of document.getElementById(box.dataset.filter).querySelectorAll("[data-key]")) {
      item.hidden = !item.dataset.key.toLowerCase().includes(wanted);
    }
  });
}
