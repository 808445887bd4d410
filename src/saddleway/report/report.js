"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);

const CONFIG = { responsive: true, displaylogo: false, showSendToCloud: false, modeBarButtons: [["toImage"]] };

// Draw a plot in its figure. `uirevision` keeps the user's camera when the content changes.
function show(id, plot) {
  const box = byId(id);
  const edge = plot.layout.scene ? 0 : 10;
  box.previousElementSibling.textContent = plot.title;
  box.style.minWidth = `${plot.leastWidth ?? 0}px`;
  const layout = {
    font: { family: "system-ui, sans-serif", size: 12 },
    margin: { l: edge, r: edge, t: plot.layout.showlegend ? 30 : edge, b: edge },
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom" },
    hovermode: "closest",
    dragmode: plot.layout.scene ? "orbit" : false,
    uirevision: "kept",
    ...structuredClone(plot.layout),
  };
  if (layout.scene && box.clientWidth < 500) {
    for (const axis of ["x", "y", "z"]) layout.scene.camera.eye[axis] *= 1.3;
  }
  return Plotly.react(box, structuredClone(plot.data), layout, CONFIG);
}

function showNode(node) {
  const panel = data.nodes[node];
  byId("node").value = node;
  byId("node-facts").replaceChildren(
    ...Object.entries(panel.facts).map(([name, value]) => {
      const pair = document.createElement("div");
      pair.appendChild(document.createElement("dt")).textContent = name;
      pair.appendChild(document.createElement("dd")).textContent = value;
      return pair;
    }),
  );
  show("node-map", panel.map);
  if (panel.structure) show("node-structure", panel.structure);
  for (const id of data.graphs) {
    const trace = byId(id).data.length - 1;
    const fills = byId(id).data[trace].customdata.map((key) => (key === node ? "#F0E442" : "white"));
    Plotly.restyle(id, { "marker.color": [fills] }, trace);
  }
}

async function setUpGraphs() {
  for (const id of data.graphs) {
    const box = await show(id, data.plots[id]);
    box.on("plotly_click", (click) => showNode(click.points[0].customdata));
  }
  byId("node").addEventListener("change", (change) => showNode(Number(change.target.value)));
  showNode(Math.floor(data.nodes.length / 2 / data.graphs.length));
}

function setUpProjection() {
  const update = () => {
    const colour = byId("colour").value;
    show("projection", data.plots[`projection_${colour === "substate" ? `level${byId("level").value}` : colour}`]);
  };
  byId("colour").addEventListener("change", update);
  byId("level").addEventListener("change", () => {
    byId("colour").value = "substate";
    update();
  });
  update();
}

// The mean structure, moved by up to three standard deviations along a mode.
function setUpMovie() {
  const SWING = 3;
  const [chain, beads] = data.plots.mean.data.slice(-2);
  const scene = data.plots.mean.layout.scene;
  const axes = ["x", "y", "z"];
  const spans = axes.map((axis) => [Math.min(...beads[axis]), Math.max(...beads[axis])]);
  const reach = 0.65 * Math.max(...spans.map(([low, high]) => high - low));
  scene.aspectmode = "cube";
  scene.camera.eye = { x: 0.75, y: 0.75, z: 0.5 };
  axes.forEach((axis, k) => {
    const middle = (spans[k][0] + spans[k][1]) / 2;
    scene[`${axis}axis`].range = [middle - reach, middle + reach];
  });
  let phase = Math.PI / 2;
  let timer = null;
  const draw = () => {
    const mode = Number(byId("mode").value);
    const moved = {};
    const shown = {};
    axes.forEach((axis, k) => {
      const steps = data.modes[mode].xyz[k];
      moved[axis] = chain[axis].map((value, i) => (value === null ? null : value + SWING * Math.sin(phase) * steps[i]));
      shown[axis] = moved[axis].filter((value) => value !== null);
    });
    const ghost = { ...chain, line: { color: "#d5d8dd", width: 3 } };
    const title = `Mode ${mode + 1}, up to ${SWING} standard deviations from the mean (pale)`;
    show("movie", { title, data: [ghost, { ...chain, ...moved }, { ...beads, ...shown }], layout: data.plots.mean.layout });
  };
  byId("mode").addEventListener("change", draw);
  byId("play").addEventListener("click", () => {
    timer = timer ? clearInterval(timer) : setInterval(() => draw((phase += 0.3)), 80);
    byId("play").textContent = timer ? "Pause" : "Play";
  });
  draw();
}

if (data.nodes) setUpGraphs();
if (data.colourings) setUpProjection();
if (data.modes) setUpMovie();
for (const box of document.querySelectorAll(".plot")) {
  if (box.dataset.plot) show(box.id, data.plots[box.dataset.plot]);
}
