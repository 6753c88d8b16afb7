// The backend of `metaclassify review`: each call goes to the server's function of that name.

const token = new URLSearchParams(location.search).get("token");
const PATIENCE_MS = 30_000;
const UNREACHABLE =
  "The server cannot be reached, so no answer can be taken. Your earlier answers are on disk. " +
  "Start metaclassify review again.";

export class UnreachableError extends Error {}

async function call(name, values = {}, signal = AbortSignal.timeout(PATIENCE_MS)) {
  const headers = { "Content-Type": "application/json" };
  const request = { method: "POST", headers, body: JSON.stringify(values), signal };
  let response, reply;
  try {
    response = await fetch(`api/${name}?token=${token}`, request);
    reply = await response.json();
  } catch {
    throw new UnreachableError(UNREACHABLE);
  }
  if (!response.ok) throw new Error(reply.error);
  return reply;
}

const slowCall = (name, values) => call(name, values, null);

export const servedBackend = {
  viewKey: document.title,
  historyKey: token,

  version: () => call("version"),
  overview: () => call("overview"),
  list: (filter) => call("list", { filter }),
  unanswered: (filter, keys) => call("unanswered", { filter, keys }),
  photos: (keys, label) => call("photos", { keys, label }),
  explain: (key) => call("explain", { key }),
  answer: (changes) => call("answer", { changes }),
  addLabel: (name) => slowCall("add-label", { name }),
  pictures: (key, size) => (key === null ? [] : [`photo/${key}/${size}?token=${token}`]),

  learn: (label) => slowCall("learn", { label }),
  teach: (label, skipped) => call("teach", { label, skipped }),
  search: (query) => slowCall("search", query),
  preview: (choices) => slowCall("preview", choices),
  write: (plan) => slowCall("write", { plan }),
  saveModel: (path) => slowCall("save-model", { path }),
};
