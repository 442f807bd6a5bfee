// Training a network for the instrument of the open file.
import { post, write } from "./api.js";
import { $, say } from "./dom.js";
import { listFiles } from "./files.js";
import { followJob } from "./jobs.js";
import { chooseModel } from "./settings.js";
import { on, request, state } from "./state.js";
import { chosenRows } from "./study.js";

const MOST_OTHERS = 7;

// Spread over the list, so that all conditions are likely to be among them.
function otherFiles() {
  const ending = (name) => name.slice(name.lastIndexOf(".")).toLowerCase();
  const names = chosenRows().map((row) => row.file);
  const others = names.filter((name) => name !== state.file && ending(name) === ending(state.file ?? ""));
  const step = Math.ceil(others.length / MOST_OTHERS);
  return others.filter((_, index) => index % step === step - 1);
}

function trainingRequest() {
  return request({
    name: $("model-name").value,
    like: $("train-on-others").checked ? otherFiles() : [],
    isForPictures: $("objective").value === "pictures",
    isDraft: $("effort").value === "draft",
  });
}

async function showCommand() {
  if (state.tab !== "train") return;
  const answer = await post("train", trainingRequest()).catch((fault) => ({ command: fault.message }));
  $("train-command").textContent = answer.command;
}

$("train").onclick = async () => {
  const asked = trainingRequest();
  const answer = await write("train", { ...asked, start: true });
  const outcome = answer && (await followJob());
  if (outcome === "failed" && asked.like.some((name) => $("job-stage").textContent.includes(name))) {
    $("job-stage").append(". If that file is of another instrument, untick “Also cover…”, or the file under Study.");
  }
  if (outcome !== "done") return;
  await listFiles();
  chooseModel(answer.file);
};

for (const id of ["model-name", "objective", "effort", "train-on-others"]) $(id).onchange = showCommand;
on("view", showCommand);
on("folder", ({ whyNoTraining }) => say("no-training", whyNoTraining && `${whyNoTraining.replace(/^t/, "T")}.`));
