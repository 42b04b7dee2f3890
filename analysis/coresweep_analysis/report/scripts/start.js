// Brings the page to life.

for (const part of document.querySelectorAll(".scripted")) part.hidden = false;
for (const section of document.querySelectorAll("details[id]")) rememberSection(section);
for (const section of document.querySelectorAll(".featured")) {
  section.append(panel(points.get(Number(section.dataset.point))));
}

// A link would put its target in the address, in place of the state.
for (const jump of document.querySelectorAll("[data-jump]")) {
  jump.onclick = () => {
    byId(jump.dataset.jump).focus({ preventScroll: true });
    byId(jump.dataset.jump).scrollIntoView();
  };
}

// A table is read only once it is opened, which keeps a large report quick.
for (const root of document.querySelectorAll(".listing")) {
  let table;
  const start = () => root.open && (table ??= new Table(root));
  root.addEventListener("toggle", start);
  start();
}

startComparison();
if (byId("plot")) new Chart();
