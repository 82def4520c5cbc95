import {$, ask, busy, files, fillTable, make, modelsFor, offer, onSubmit} from "./common.js";
import {runTrial} from "./run.js";

const form = $("#compare-form"), bar = form.querySelector("progress");
const chosen = () => [...form.querySelectorAll("#contenders :checked")].map(box => box.value);

function offerAll() {
  const task = form.task.value, names = modelsFor(task, ""), kept = chosen().filter(name => names.includes(name));
  const wanted = kept.length ? kept : task === "plume" ? ["plume", "surge-cast"] : ["explorer", "explorer-net"];
  offer(form.scenario, files[task], task === "plume" ? "gusty" : "arena");
  $("#contenders").replaceChildren(...names.map(name =>
    make("label", {className: "check"}, make("input", {type: "checkbox", value: name, checked: wanted.includes(name)}), name)));
}

function failures({model, count, trials}, {scenario, seed}) {
  const open = trial => make("button", {
    ariaLabel: `Open trial ${trial} of ${model}`,
    onclick: () => { location.hash = "run"; busy([], () => runTrial({model, scenario, seed, trial})); },
  }, String(trial));
  const lead = count > trials.length ? `; the first ${trials.length}:` : ":";
  const words = `${model} failed ${count}` + (trials.length ? lead : ".");
  return make("div", {}, make("p", {}, words), ...trials.map(open));
}

onSubmit(form, async values => {
  Object.assign(bar, {hidden: false, max: values.trials, value: 0});
  $("#results").hidden = true;
  const timer = setInterval(() => ask("progress").then(answer => bar.value = answer.done, () => {}), 500);
  const answer = await ask("compare", {...values, rivals: form.rivals.checked, models: chosen()}).finally(() => {
    clearInterval(timer);
    bar.hidden = true;
  });
  [$("#caption").textContent, $("#compare-command").textContent, $("#bars").src] = [answer.caption, answer.command, answer.picture];
  fillTable($("#table"), answer.header, answer.rows);
  $("#failures").replaceChildren(...answer.failures.map(row => failures(row, values)));
  $("#results").hidden = false;
});
form.task.onchange = () => {
  form.trials.value = form.task.value === "plume" ? 200 : 20;
  offerAll();
};
addEventListener("files", offerAll);
