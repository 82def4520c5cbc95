const [canvas, slider, button, clock] = ["room", "time", "play", "clock"].map(id => document.getElementById(id));
const [x0, x1, y0, y1] = run.walls, [tileWidth, tileHeight, columns] = run.tile, last = run.rows.length - 1;
const scale = 2 * Math.min(460 / (x1 - x0), 520 / (y1 - y0));  // two pixels for each of the page's
canvas.width = scale * (x1 - x0);
canvas.height = scale * (y1 - y0);
canvas.style.width = canvas.width / 2 + "px";
slider.max = last;
const pen = canvas.getContext("2d"), sheet = new Image();
const at = (x, y) => [(x - x0) * scale, (y1 - y) * scale];

function line(points, colour, width) {
  Object.assign(pen, {strokeStyle: colour, lineWidth: width, lineJoin: "round"});
  pen.beginPath();
  points.forEach(point => pen.lineTo(...at(...point)));
  pen.stroke();
}

function ring(x, y, radius, colour) {
  Object.assign(pen, {strokeStyle: colour, lineWidth: 4});
  pen.beginPath();
  pen.arc(...at(x, y), radius * scale, 0, 2 * Math.PI);
  pen.stroke();
}

function mark(symbol, x, y, colour) {
  Object.assign(pen, {fillStyle: colour, font: "40px sans-serif", textAlign: "center", textBaseline: "middle"});
  pen.fillText(symbol, ...at(x, y));
}

function draw() {
  const frame = Number(slider.value), path = run.path.slice(0, run.rows[frame] + 1), [time, x, y, heading] = path.at(-1);
  const toward = (angle, length, from = [x, y]) => [from[0] + length * Math.cos(angle), from[1] + length * Math.sin(angle)];
  const left = frame % columns * tileWidth, top = Math.floor(frame / columns) * tileHeight;
  pen.drawImage(sheet, left + 1, top + 1, tileWidth - 2, tileHeight - 2, 0, 0, canvas.width, canvas.height);
  line([[x0, y0], [x1, y0], [x1, y1], [x0, y1], [x0, y0]], "#555", 6);
  line([[x0 + 0.15, y0 + 0.15], [x0 + 1.15, y0 + 0.15]], "#555", 4);
  mark("1 m", x0 + 0.65, y0 + 0.26, "#555");
  line(path.map(row => row.slice(1, 3)), "#0072b2", 4);
  mark("■", path[0][1], path[0][2], "#009e73");
  if (run.source) mark("★", ...run.source, "#000");

  const [u, v] = run.wind[frame], blows = Math.atan2(v, u), tip = toward(blows, 0.6 * Math.hypot(u, v));
  line([[x, y], tip, toward(blows + 2.7, 0.07, tip), tip, toward(blows - 2.7, 0.07, tip)], "#777", 3);
  ring(x, y, 0.105, "#0072b2");
  line([[x, y], toward(heading, 0.105)], "#0072b2", 6);
  if (run.declared && frame === last) {
    ring(...run.declared, run.uncertainty, "#8e3f75");
    mark("✕", ...run.declared, "#8e3f75");
  }
  clock.value = time.toFixed(0) + " s";
}

let playing;
function play(on) {
  playing = on;
  button.textContent = on ? "Pause" : "Play";
}
button.onclick = () => {
  if (!playing && Number(slider.value) === last) slider.value = 0;
  play(!playing);
};
slider.oninput = () => { play(false); draw(); };
sheet.onload = () => {
  play(!matchMedia("(prefers-reduced-motion: reduce)").matches);
  slider.value = playing ? 0 : last;
  draw();
  setInterval(() => {
    if (!playing) return;
    slider.stepUp();
    draw();
    if (Number(slider.value) === last) play(false);
  }, 70);
};
sheet.src = run.sheet;
