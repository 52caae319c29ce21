// Adding images: chosen or dropped, as files or as whole folders.

import { postForm } from "../api.js";
import { byId, element } from "../dom.js";
import { refreshStatus } from "../status.js";

const MOST_FILES = 500; // in one request
const MOST_BYTES = 500 * 2 ** 20;
const LINKED = 20; // cases

let afterwards = () => {};

export function onUploaded(action) {
  afterwards = action;
}

/** Each of `named` is { name, file }, where the name holds the file's folders. */
async function upload(named) {
  if (!named.length || !byId("upload-bar").hidden) return;
  const tooLarge = named.filter(({ file }) => file.size > MOST_BYTES);
  const problems = tooLarge.map(({ name }) => ({ id: name, error: "over 500 MiB: use `evidraft import`" }));
  const total = { added: 0, skipped: 0, problems, refs: {} };
  const sendable = named.filter((own) => !tooLarge.includes(own));
  let sent = 0;
  for (const batch of batches(sendable)) {
    const form = new FormData();
    for (const { name, file } of batch) form.append("files", file, name);
    const onProgress = (share) => showProgress(sent + share * batch.length, sendable.length, share === 1);
    onProgress(0);
    const outcome = await postForm("/uploads", form, onProgress).catch(({ message }) => {
      return { problems: [{ id: `${batch.length} files from ${batch[0].name} on`, error: message }], refs: {} };
    });
    add(total, outcome);
    sent += batch.length;
  }
  showOutcome(total);
  refreshStatus();
  await afterwards();
}

function* batches(named) {
  let [batch, bytes] = [[], 0];
  for (const own of named.toSorted((a, b) => a.name.localeCompare(b.name))) {
    if (batch.length === MOST_FILES || bytes + own.file.size > MOST_BYTES) {
      yield batch;
      [batch, bytes] = [[], 0];
    }
    batch.push(own);
    bytes += own.file.size;
  }
  if (batch.length) yield batch;
}

function add(total, outcome) {
  for (const count of ["added", "skipped"]) total[count] += outcome[count] ?? 0;
  total.problems.push(...outcome.problems);
  Object.assign(total.refs, outcome.refs);
}

function showProgress(sent, count, isReading) {
  Object.assign(byId("upload-bar"), { hidden: false, max: count, value: sent });
  byId("upload-note").textContent = isReading ? "Reading the images…" : `Sending ${count} files…`;
  for (const id of ["upload-cases", "upload-problems"]) byId(id).replaceChildren();
}

function showOutcome({ added, skipped, problems, refs }) {
  const cases = Object.entries(refs);
  const others = { "known already": cases.length - added, "left out": problems.length, "without an image": skipped };
  const counts = Object.entries(others).filter(([, count]) => count > 0);
  byId("upload-bar").hidden = true;
  byId("upload-note").textContent = [`${added} added`, ...counts.map(([what, count]) => `${count} ${what}`)].join(", ");
  const links = cases
    .slice(0, LINKED)
    .map(([id, ref]) => element("a", { class: "button", href: `#review/${ref}` }, id));
  byId("upload-cases").replaceChildren(...links);
  byId("upload-problems").replaceChildren(...problems.map(({ id, error }) => element("li", {}, `${id}: ${error}`)));
}

const asked = (method) => new Promise((resolve, reject) => method(resolve, reject));

/** A folder's reader gives its entries a hundred at a time. */
async function filesIn(entry) {
  if (entry.isFile) return [{ name: entry.fullPath.slice(1), file: await asked(entry.file.bind(entry)) }];
  const reader = entry.createReader();
  const found = [];
  for (let some = await asked(reader.readEntries.bind(reader)); some.length;) {
    found.push(...(await Promise.all(some.map(filesIn))).flat());
    some = await asked(reader.readEntries.bind(reader));
  }
  return found;
}

for (const id of ["files", "folder"]) {
  byId(`choose-${id}`).onclick = () => byId(id).click();
  byId(id).onchange = ({ target }) => {
    const named = [...target.files].map((file) => ({ name: file.webkitRelativePath || file.name, file }));
    target.value = "";
    return upload(named);
  };
}
byId("worklist").ondragover = (event) => event.preventDefault();
byId("worklist").ondrop = async (event) => {
  event.preventDefault();
  const entries = [...event.dataTransfer.items].map((item) => item.webkitGetAsEntry()).filter(Boolean);
  await upload((await Promise.all(entries.map(filesIn))).flat());
};
