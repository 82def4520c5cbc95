// The scene that Run and Why both show.
import {$, ask, files, modelsFor, offer, onSubmit} from "./common.js";

export const player = new Player($("#player"), "The room and the robot's path, seen from above");
export const shown = {number: null, trial: null, live: false};
const form = $("#trial-form");

export const taskOf = name => files.models.find(model => model.name === name)?.task || "plume";

function offerScenarios() {
  const task = taskOf(form.model.value);
  form.scenario.disabled = !["plume", "explore"].includes(task);
  offer(form.scenario, form.scenario.disabled ? [] : files[task], task === "plume" ? "clutter" : "arena");
}

let turn = 0;

export async function present(answer, more) {
  turn++;
  Object.assign(shown, {number: answer.shown ?? null, trial: null, live: false}, more);
  $("#verdict").textContent = answer.words;
  $("#run-command").textContent = answer.command ?? "";
  $("#player").hidden = !answer.scene;
  $("#player").classList.remove("stale");
  $("#health").hidden = !shown.live;
  $("#picture").hidden = !answer.picture;
  if (answer.picture) $("#picture").src = answer.picture;
  if (answer.scene) await player.show(answer.scene);
  dispatchEvent(new Event("shown"));
}

// An answer is dropped if something else has been shown since it was asked for.
async function open(name, values, waiting, failed, more) {
  present({words: waiting});
  const mine = turn, wanted = () => mine === turn;
  try {
    const answer = await ask(name, values, {wanted});
    if (wanted()) await present(answer, more);
  } catch (error) {
    if (wanted()) await present({words: failed});
    throw error;
  }
}

export async function runTrial(trial) {
  form.model.value = trial.model;
  offerScenarios();
  for (const name of ["scenario", "seed", "trial"]) form[name].value = trial[name] ?? "";
  await open("trial", {scenario: "", ...trial}, "Simulating…", "That trial could not be run.", {trial});
}

onSubmit(form, runTrial);
onSubmit($("#log-form"), async values => {
  if (!values.log) throw new Error("There is no run log in the studio's folder.");
  await open("log", values, "Reading…", "No log is open.");
});
form.model.onchange = offerScenarios;
addEventListener("files", () => {
  offer(form.model, modelsFor("plume", "explore", "asteroids", "pomdp", ""), "plume");
  offerScenarios();
  offer($("#log-form").log, files.logs, undefined, files.logs.length ? "" : "none in this folder");
});
