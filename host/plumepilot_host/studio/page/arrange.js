// Moving the source, the start and the obstacles, and saving that as a scenario.
import {$, ask, offer, onSubmit, refresh} from "./common.js";
import {player, runTrial, shown, taskOf} from "./run.js";

const form = $("#layout-form"), canvas = player.canvas;
let held = null;

// Each item's points, which are moved in place.
function items() {
  const {source, path, obstacles = []} = player.scene, start = path[0];
  const found = {start: {points: [start], at: 1}};
  if (source) found.source = {points: [source], at: 0};
  obstacles.forEach((points, n) => found[`obstacle ${n + 1}`] = {points, at: 0, n});
  return found;
}

function middle({points, at}) {
  return [0, 1].map(axis => points.reduce((sum, point) => sum + point[at + axis], 0) / points.length);
}

function redraw(changed) {
  const scene = player.scene;
  if (changed && scene.path.length > 1) {  // the old search says nothing about the new room
    Object.assign(scene, {path: [[...scene.path[0].slice(0, 4), 0, 0]], stops: [], smoke: null, scans: [], map: null, declared: null, doing: []});
    player.show(scene, false);
    $("#verdict").textContent = "Rearranged. Save it, and the trial is run again.";
  }
  player.seek(player.time);
  const item = items()[form.item.value];
  form.remove.disabled = item?.n === undefined;
  if (item && !player.playing) player.ring(...middle(item), 34, "#e69f00");
}

function move(item, dx, dy) {
  const [x0, x1, y0, y1] = player.scene.box, [x, y] = middle(item);
  [dx, dy] = [Math.min(Math.max(dx, x0 - x), x1 - x), Math.min(Math.max(dy, y0 - y), y1 - y)];
  for (const point of item.points) { point[item.at] += dx; point[item.at + 1] += dy; }
  redraw(true);
}

const arranging = () => !form.hidden && !$("#run-side").hidden;

canvas.onpointerdown = event => {
  if (!arranging()) return;
  const [x, y] = player.place(event), reach = 40 / player.scale;
  const far = item => Math.hypot(middle(item)[0] - x, middle(item)[1] - y);
  const size = item => Math.max(reach, ...item.points.map(p => Math.hypot(p[item.at] - middle(item)[0], p[item.at + 1] - middle(item)[1])));
  const [name] = Object.entries(items()).find(([, item]) => far(item) < size(item)) ?? [];
  if (!name) return;
  [form.item.value, held] = [name, [x, y]];
  canvas.setPointerCapture(event.pointerId);
  player.play(false);
  redraw(false);
};
canvas.onpointermove = event => {
  if (!held) return;
  const [x, y] = player.place(event);
  move(items()[form.item.value], x - held[0], y - held[1]);
  held = [x, y];
};
canvas.onpointerup = canvas.onpointercancel = () => held = null;
canvas.tabIndex = 0;
canvas.onkeydown = event => {
  const way = {ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1]}[event.key];
  if (!way || !arranging()) return;
  event.preventDefault();
  move(items()[form.item.value], ...way.map(part => part * 16 / player.scale));
};

function list(chosen) {
  offer(form.item, Object.keys(items()));
  if (chosen) form.item.value = chosen;
}

form.item.onchange = () => { player.play(false); redraw(false); };
form.add.onclick = () => {
  const [x0, x1, y0, y1] = player.scene.box, obstacles = player.scene.obstacles;
  obstacles.push([[-1, -1], [1, -1], [1, 1], [-1, 1]].map(([a, b]) => [(x0 + x1) / 2 + 0.25 * a, (y0 + y1) / 2 + 0.25 * b]));
  list(`obstacle ${obstacles.length}`);
  redraw(true);
};
form.remove.onclick = () => {
  player.scene.obstacles.splice(items()[form.item.value].n, 1);
  list();
  redraw(true);
};
onSubmit(form, async values => {
  const {source, path, obstacles, wind} = player.scene, trial = shown.trial;
  const layout = {source, obstacles, wind, start: path[0].slice(1, 4), scenario: trial.scenario, task: taskOf(trial.model)};
  const saved = await ask("save_layout", {...layout, name: values.file});
  await refresh();
  await runTrial({...trial, scenario: saved.name});
});
addEventListener("shown", () => {
  form.hidden = !shown.trial || $("#player").hidden;
  if (form.hidden) return;
  list();
  form.add.disabled = !player.scene.obstacles;
  form.remove.disabled = items()[form.item.value].n === undefined;
});
