// Requests to the program.
import { say } from "./dom.js";

const pageId = `${Math.random()}`;

// Work for a request with a `turn` gives way to one with a higher turn.
export async function post(route, body = {}, turn = undefined) {
  const headers = { "Content-Type": "application/json" };
  if (turn !== undefined) Object.assign(headers, { "X-Page": pageId, "X-Turn": `${turn}` });
  let answer;
  try {
    answer = await (await fetch(route, { method: "POST", body: JSON.stringify(body), headers })).json();
  } catch {
    throw new Error("annflim is no longer running");
  }
  if (answer.error) throw new Error(answer.error);
  return answer;
}

// For a request that writes. It asks before a file is replaced, and shows any fault. Gives nothing unless it is done.
export async function write(route, body) {
  say("saved", "");
  say("error", "");
  try {
    const answer = await post(route, body);
    if (!answer.ask) return answer;
    if (confirm(answer.ask)) return await post(route, { ...body, replace: true });
  } catch (fault) {
    say("error", fault.message);
  }
  return undefined;
}
