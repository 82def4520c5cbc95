// Which rules fire at the slider's step, or a network's activations; and editing a rule.
import {$, ask, files, make, offer, onSubmit, refresh, tell} from "./common.js";
import {player, shown} from "./run.js";

const form = $("#edit-form");
let why = null, loaded = null, edits = {}, step = -1, timer;

function showRules(values) {
  const [inputs, outputs] = [why.inputs.length, why.outputs.length], shares = values.slice(inputs + outputs);
  const total = shares.reduce((sum, share) => sum + share, 0) || 1;
  const said = why.outputs.map((words, n) => [words, Number(values[inputs + n].toPrecision(2))])
    .filter(([, value]) => Math.abs(value) >= 0.01).map(([words, value]) => words.replace("{}", value));
  $("#decision").textContent = `It decided: ${said.join(", ")}.`;
  const order = [...shares.keys()].sort((a, b) => shares[b] - shares[a]);
  $("#reasons").replaceChildren(...order.map(r => {
    const share = shares[r] / total, rule = why.rules[r];
    const words = share >= 0.05 ? [make("p", {}, rule.if), make("p", {className: "note"}, rule.then)] : [];
    return make("div", {className: "rule"}, make("progress", {value: share, ariaLabel: "its say"}), `${Math.round(100 * share)} %`,
      make("b", {}, `${r + 1}. ${rule.name}`), ...words);
  }));
}

function showLayers(values) {
  const titles = ["The nearest return in each sector, in m, leftwards from straight ahead", "First layer", "Second layer", "Outputs"];
  const rest = [...values];
  $("#decision").textContent = "Blue is positive, and orange negative.";
  $("#reasons").replaceChildren(...why.units.flatMap((names, n) => [
    make("p", {className: "note"}, n === 3 ? `${titles[n]}: ${names.join(", ")}` : titles[n]),
    make("div", {className: "units"}, ...rest.splice(0, names.length).map((value, unit) => {
      const cell = make("span", {title: names[unit]}, value.toFixed(2));
      if (n) cell.style.background = `rgb(${value > 0 ? "86 180 233" : "230 159 0"} / ${Math.abs(value)})`;
      return cell;
    })),
  ]));
}

async function drawSets() {
  const [number, at] = [loaded, step], answer = await ask("sets", {shown: number, step: at});
  if (number === loaded && at === step) [$("#sets").src, $("#sets").style.opacity] = [answer.picture, 1];
}

function follow(stop) {
  if (!why?.steps || $("#why").hidden || stop === step) return;
  const values = why.steps[step = stop];
  $("#reasons").replaceChildren();
  $("#decision").textContent = `The model was not asked here${player.scene.doing?.[stop] ? `: the mission was ${player.scene.doing[stop]}` : ""}.`;
  if (values) (why.rules ? showRules : showLayers)(values);
  if (!why.rules) return;
  clearTimeout(timer);
  $("#sets").style.opacity = 0.4;  // until the slider rests
  timer = setTimeout(() => drawSets().catch(error => tell(error.message)), 250);
}

function showCells() {
  const r = form.rule.selectedIndex;
  $("#cells").replaceChildren(...Object.entries(why.rules[r].cells).map(([column, value]) => {
    const input = make("input", {type: "number", step: "any", required: true, value: edits[r]?.[column] ?? value});
    input.oninput = () => (edits[r] ??= {})[column] = input.value;
    return make("label", {}, column, input);
  }));
}

async function load() {
  if (loaded !== shown.number) {
    [why, form.hidden, $("#sets-part").hidden] = [null, true, true];
    $("#reasons").replaceChildren();
    $("#decision").textContent = "Open a trial or a log under Run, and then move its slider.";
    loaded = null;
  }
  if ($("#why").hidden || shown.number === null) return;
  if (loaded === null) {
    const number = loaded = shown.number;
    $("#decision").textContent = "Working out each step…";
    const answer = await ask("why", {shown: number}).catch(error => ({words: error.message}));
    if (number !== loaded) return;
    [why, edits] = [answer, {}];
    $("#decision").textContent = why.words ?? "";
    $("#effect").textContent = $("#edit-command").textContent = "";
    form.hidden = $("#sets-part").hidden = !why.rules;
    if (why.rules) {
      offer(form.rule, why.rules.map((rule, r) => `${r + 1}. ${rule.name}`));
      showCells();
    }
  }
  step = null;
  player.seek(player.time);
}

player.onTime = follow;
form.rule.onchange = showCells;
onSubmit(form, async (values, pressed) => {
  $("#effect").textContent = pressed === "save" ? "" : "Trying it…";
  const asked = {shown: loaded, edits, scenario: values.scenario, name: values.file};
  const answer = await ask(pressed === "save" ? "save_edits" : "try_edits", asked).finally(() => $("#effect").textContent = "");
  [$("#effect").textContent, $("#edit-command").textContent] = [answer.words, answer.command];
  await refresh();
});
addEventListener("shown", load);
addEventListener("view", load);
addEventListener("files", () => offer(form.scenario, files.plume, "gusty"));
