// Drawing and saving the plots that `plots.py` wrote.

const CONFIG = { displayModeBar: false, scrollZoom: false, doubleClick: false, showTips: false };
const NARROW = 500; // pixels
const SAVED = { width: 700, height: 500, scale: 3 }; // a PNG is 2100 × 1500 pixels: 7 inches at 300 dpi

const escaped = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;");

// Plotly's `data` and `layout` for a plot at some width. A diagram reads downwards on a narrow screen.
function laidOut(plot, width) {
  const edge = plot.layout.scene ? 0 : 8;
  const layout = {
    font: { family: "Helvetica, Arial, sans-serif", size: 12 },
    margin: { l: edge, r: edge, t: edge, b: edge },
    legend: { orientation: "h", x: 0, y: 1.01, yanchor: "bottom", itemsizing: "constant", font: { size: 11 } },
    hovermode: "closest",
    dragmode: plot.layout.scene ? "orbit" : false,
    ...structuredClone(plot.layout),
  };
  const data = plot.data.map((trace) => ({ ...trace }));
  const turned = plot.diagram && width < NARROW;
  if (turned) {
    for (const trace of data) [trace.x, trace.y] = [trace.y, trace.x];
    const { scaleanchor, ...across } = layout.yaxis;
    [layout.xaxis, layout.yaxis] = [across, { ...layout.xaxis, scaleanchor, autorange: "reversed", tickangle: -90 }];
  }
  if (layout.scene && !layout.scene.camera) {
    const far = width < NARROW ? 1.85 : 1.4;
    layout.scene.camera = { eye: { x: far, y: far, z: 0.5 * far }, center: { x: 0, y: 0, z: -0.15 } };
  }
  layout.annotations = (plot.arrows ?? []).flatMap((arrow) => arrowAnnotations(arrow, turned));
  return { data, layout };
}

// An arrow keeps to its right, with its text further right. The axes have one scale, so angles are those of the data.
function arrowAnnotations({ start, end, text, width, gaps, colour }, turned) {
  const [[ax, ay], [x, y]] = [start, end].map((point) => (turned ? point.toReversed() : point));
  const angle = Math.atan2(turned ? ay - y : y - ay, x - ax);
  const shifted = (pixels) => ({ xshift: pixels * Math.sin(angle), yshift: -pixels * Math.cos(angle) });
  const line = { arrowhead: 2, arrowsize: Math.max(0.45, 1.9 / Math.sqrt(width + 1)), arrowwidth: width, arrowcolor: colour };
  const textangle = 90 - (((angle * 180) / Math.PI + 270) % 180);
  return [
    { x, y, ax, ay, axref: "x", ayref: "y", text: "", startstandoff: gaps[0], standoff: gaps[1], ...line, ...shifted(5) },
    { x: (x + ax) / 2, y: (y + ay) / 2, text, textangle, showarrow: false, font: { size: 11 }, ...shifted(14 + width / 2) },
  ];
}

// Draw a plot in a figure. A 3-D view keeps the reader's camera until `turns` changes.
async function draw(figure, plot = figure.plot) {
  const box = figure.querySelector(".plot");
  const isNew = !figure.plot;
  figure.plot = plot;
  const { data, layout } = laidOut(plot, box.clientWidth);
  const size = { width: box.clientWidth, height: box.clientHeight, uirevision: figure.resets ?? "first" };
  await Plotly.react(box, data, { ...layout, ...size }, CONFIG);
  if (isNew) linkMarks(box);
}

// A click on a mark or on its entry in the legend picks its thing. In 3-D, Plotly takes the start of a drag for a
// click, so there the thing under the pointer is picked when the pointer comes up where it went down.
function linkMarks(box) {
  const keyOf = ({ points: [point] }) => point.customdata ?? point.data.meta;
  let hovered, pressed;
  box.on("plotly_click", (click) => (box.layout.scene ? (hovered = keyOf(click)) : pick(keyOf(click), click.event.shiftKey)));
  box.on("plotly_legendclick", (click) => !pick(click.data[click.curveNumber].meta, click.event.shiftKey));
  box.on("plotly_hover", (hover) => box.classList.toggle("pointing", things.has((hovered = keyOf(hover)))));
  box.on("plotly_unhover", () => box.classList.remove("pointing") ?? (hovered = undefined));
  box.addEventListener("pointerdown", (press) => (pressed = press), true);
  box.addEventListener("pointerup", (lift) => {
    if (box.layout.scene && pressed && Math.hypot(lift.x - pressed.x, lift.y - pressed.y) < 4) pick(hovered, lift.shiftKey);
  });
  // The wheel scrolls the page, also over a 3-D view.
  box.addEventListener("wheel", (wheel) => wheel.stopPropagation(), true);
}

function resetView(figure) {
  figure.resets = (figure.resets ?? 0) + 1;
  draw(figure);
}

// Download a figure with its title, under its own name. A 3-D one is seen as on the page.
function save(figure, format) {
  const { data, layout } = laidOut(figure.plot, SAVED.width);
  layout.title = { text: escaped(figure.plot.title), x: 0.01, y: 0.98, yanchor: "top", font: { size: 14 } };
  layout.margin.t = 36;
  layout.legend = { ...layout.legend, yref: "container", y: 0, yanchor: "bottom" };
  if (layout.scene) layout.scene.camera = figure.querySelector(".plot").layout.scene.camera;
  const filename = figure.plot.file.replace(/[^\p{L}\p{N}]+/gu, "_");
  Plotly.downloadImage({ data, layout }, { ...SAVED, scale: format === "png" ? SAVED.scale : 1, format, filename });
}
