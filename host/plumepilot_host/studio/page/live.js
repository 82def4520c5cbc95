// A robot through its bridge. Whatever is not fresh is greyed, and says so.
import {$, ask, fillTable, sleep} from "./common.js";
import {player, present, shown} from "./run.js";

let watching = 0;

function report(status) {
  const past = status.live && player.time < player.end ? " The picture is of the past; move the slider to its end to follow." : "";
  const words = status.live ? status.words + past : `Not live. ${status.words}`;
  if ($("#verdict").textContent !== words) $("#verdict").textContent = words;  // a screen reader speaks each write
  $("#player").classList.toggle("stale", !status.live && !status.idle);
  const rows = status.sensors.map(({name, age, fine, trouble}) =>
    [name, fine ? "✓ working" : `✕ quiet: ${trouble}`, age === null ? "none yet" : `${age.toFixed(2)} s ago`]);
  const {level, wind, volts} = status.state ?? {};
  if (wind) rows.push(["gas", `${level.toFixed(0)} counts`, ""], ["wind", `${Math.hypot(...wind).toFixed(2)} m/s`, ""]);
  if (volts) rows.push(["battery", `${volts.toFixed(1)} V`, ""]);
  fillTable($("#health table"), ["Device", "State", "Last reading"], rows);
}

async function watch() {
  const mine = ++watching, robot = $("#robot").value;
  await present({words: "Calling the robot…"}, {live: true});
  for (let round = 0; shown.live && mine === watching; round++) {
    const status = await ask("live", {robot, scene: round % 2 === 0}, {seconds: 1.5}).catch(error => ({words: error.message, sensors: []}));
    if (!shown.live || mine !== watching) return;
    if (round % 2 === 0 && status.scene === null) $("#player").hidden = true;  // a new run, with nothing to draw yet
    if (status.scene) {
      // A slider that was moved back stays there, and the picture then shows the past.
      const past = !$("#player").hidden && player.time < player.end ? player.time : null;
      $("#player").hidden = false;
      await player.show(status.scene, false);
      if (past !== null) player.seek(past);
    }
    if (shown.live) report(status);
    await sleep(0.25);
  }
}

$("#watch").onclick = watch;
$("#robot").onchange = () => shown.live && watch();  // what is watched is always what the button stops
