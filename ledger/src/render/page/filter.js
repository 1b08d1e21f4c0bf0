const byId = (id) => document.getElementById(id);
const entries = [...document.querySelectorAll("details")].map((element) => ({
  element,
  text: element.textContent.toLowerCase(),
}));

function filter() {
  const words = byId("search").value.toLowerCase().split(/\s+/);
  for (const { element, text } of entries) {
    const isChosen = (id) => ["", element.dataset[id]].includes(byId(id).value);
    element.hidden = !(isChosen("kind") && isChosen("state") && words.every((word) => text.includes(word)));
  }
  for (const row of document.querySelectorAll("[data-entry]")) {
    row.hidden = byId(row.dataset.entry).hidden;
  }
  for (const group of document.querySelectorAll(".group")) {
    group.hidden = !group.querySelector(".row:not([hidden])");
  }
  const shown = entries.filter(({ element }) => !element.hidden).length;
  byId("count").value = `${shown} of ${entries.length} entries`;
}

function openLinkedEntry() {
  byId(location.hash.slice(1))?.setAttribute("open", "");
}

byId("filters").addEventListener("input", filter);
byId("filters").addEventListener("submit", (event) => event.preventDefault());
addEventListener("hashchange", openLinkedEntry);
filter();
openLinkedEntry();
