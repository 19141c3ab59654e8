const views = [...document.querySelectorAll(".view")];
const controls = [...document.querySelectorAll("#controls select")];

// Each control offers what the ones before it leave, and keeps its choice where it can.
function show(wanted) {
  let candidates = views;
  for (const control of controls) {
    const valueOf = (view) => view.dataset[control.name];
    const values = [...new Set(candidates.map(valueOf))];
    control.replaceChildren(...values.map((value) => new Option(value, value)));
    control.value = values.includes(wanted[control.name]) ? wanted[control.name] : values[0];
    candidates = candidates.filter((view) => valueOf(view) === control.value);
  }
  for (const view of views) view.hidden = view !== candidates[0];
}

function save(button) {
  const chart = button.parentElement.querySelector(".chart").cloneNode(true);
  const style = document.createElementNS(chart.namespaceURI, "style");
  style.textContent = document.getElementById("chart-style").textContent;
  chart.prepend(style);
  const link = document.createElement("a");
  link.href = "data:image/svg+xml," + encodeURIComponent(new XMLSerializer().serializeToString(chart));
  link.download = button.dataset.name + ".svg";
  link.click();
}

for (const control of controls) {
  control.onchange = () => show(Object.fromEntries(new FormData(control.form)));
}
for (const button of document.querySelectorAll(".save")) button.onclick = () => save(button);
show(views.find((view) => !view.hidden)?.dataset);
