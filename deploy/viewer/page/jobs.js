// The progress of training or of a study, which go on in the program while the page is used.
import { post } from "./api.js";
import { $, fillList, say } from "./dom.js";
import { known, tell } from "./state.js";

const ENDS = { done: "is done", failed: "has failed", cancelled: "was cancelled" };

function show(job) {
  const isRunning = !job.outcome;
  $("job").hidden = !job.kind;
  $("job-progress").parentElement.hidden = !isRunning;
  if (job.share > 0) $("job-progress").value = job.share;
  else $("job-progress").removeAttribute("value");
  say("job-stage", isRunning ? `The ${job.kind}: ${job.stage}` : `The ${job.kind} ${ENDS[job.outcome]}.`);
  if (job.outcome === "failed") $("job-stage").append(` ${job.report}`);
  $("job-stage").className = job.outcome === "failed" ? "message fault" : "";
  fillList("job-warnings", job.warnings);
  $("job-report").textContent = job.outcome === "done" ? job.report : "";
  $("comparison").hidden = !job.hasComparison;
  $("run-study").disabled = isRunning;
  $("train").disabled = isRunning || Boolean(known.folder.whyNoTraining);
}

// Gives how it has ended.
export async function followJob() {
  try {
    for (let hasRun = false; ; hasRun = true) {
      const job = await post("job");
      show(job);
      if (job.outcome && hasRun) tell("written");
      if (job.outcome) return job.outcome;
      await new Promise((resume) => setTimeout(resume, 250));
    }
  } catch (fault) {
    say("error", fault.message);
    return "failed";
  }
}

$("cancel").onclick = () => post("job", { cancel: true });
