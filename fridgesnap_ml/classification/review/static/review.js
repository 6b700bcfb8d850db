const find = (selector, within = document) => within.querySelector(selector);
const items = await (await fetch("items")).json();
const cards = items.map(makeCard);
// Why each change was not saved, by its photo's key. It stays until that photo's next save works.
const failures = new Map();
let decisions = [];
let queue = Promise.resolve();
cards.forEach((card) => find("main").append(card));
send();
cards[0]?.focus({ preventScroll: true });

function makeCard(item, number) {
  const card = find("template").content.firstElementChild.cloneNode(true);
  find("img", card).src = `photos/${item.key}`;
  find("small", card).textContent = item.path;
  find("em", card).textContent = item.note;
  find("[data-action=keep]", card).textContent = `Keep ${item.label}`;
  find("[data-action=relabel]", card).textContent =
    `Relabel as ${item.predicted} (${Math.round(100 * item.probability)}%)`;
  find("[data-action=relabel]", card).hidden = !item.predicted;
  card.onclick = ({ target, detail }) => {
    if (!target.dataset.action || detail > 1) return; // the second click of a double click
    decide(number, target.dataset.action);
    // The page must not scroll under the pointer, so a click leaves the focus on this card.
    card.focus({ preventScroll: true });
  };
  find("form", card).onsubmit = (event) => {
    event.preventDefault();
    decide(number, "relabel", find("input", card).value);
  };
  return card;
}

function decide(number, action, label = items[number].predicted) {
  const { key, path } = items[number];
  send({ key, action, new_label: action === "relabel" ? label : "" }, path);
}

// Requests go one at a time, so that the file holds them in the order in which they were made.
function send(form, subject = form?.action ?? "the page") {
  const { review } = document.body.dataset;
  const key = form?.key ?? subject;
  queue = queue.then(async () => {
    try {
      const post = form && { method: "POST", body: new URLSearchParams({ review, ...form }) };
      const reply = await fetch("decisions", post);
      if (!reply.ok) throw new Error(await reply.text());
      decisions = await reply.json();
      failures.delete(key);
    } catch (error) {
      failures.set(key, `${subject}: ${error.message}`);
    }
    show();
  });
}

function show() {
  const byKey = new Map(decisions.map((each) => [each.key, each]));
  cards.forEach((card, number) => {
    const { action, new_label } = byKey.get(items[number].key) ?? {};
    const isUnsaved = failures.has(items[number].key);
    const outcome = { keep: "Kept", drop: "Dropped", relabel: `Now ${new_label}` }[action];
    card.classList.toggle("decided", Boolean(action));
    card.classList.toggle("unsaved", isUnsaved);
    find("b", card).textContent = isUnsaved ? "Not saved" : outcome ?? "";
  });
  const merges = decisions.filter((each) => each.action === "merge");
  find("#merges").replaceChildren(...merges.map(({ label, new_label }) =>
    Object.assign(document.createElement("button"), {
      type: "button",
      textContent: `Undo ${label} into ${new_label}`,
      onclick: ({ detail }) => detail > 1 || send({ action: "merge", label, new_label: "" }),
    })));
  const decided = decisions.filter((each) => each.key).length;
  find("#status").textContent = `${decided} of ${items.length} decided.`;
  const [first] = failures.values();
  const others = failures.size > 1 ? ` (and ${failures.size - 1} more)` : "";
  find("#failures").textContent = first ? `Not saved: ${first}${others}` : "";
}

find("#merge").onsubmit = (event) => {
  event.preventDefault();
  send({ action: "merge", ...Object.fromEntries(new FormData(event.target)) });
};

async function undo() {
  await queue;
  const before = JSON.stringify(decisions);
  const previous = decisions;
  send({ action: "undo" });
  await queue;
  const after = JSON.stringify(decisions);
  const differs = (each) => !(before.includes(JSON.stringify(each)) && after.includes(JSON.stringify(each)));
  const changed = [...previous, ...decisions].find(differs);
  cards[items.findIndex((item) => item.key === changed?.key)]?.focus();
}

document.onkeydown = (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("select, input")) return;
  const key = event.key.toLowerCase();
  const number = cards.indexOf(event.target.closest("article"));
  const action = { k: "keep", r: "relabel", d: "drop" }[key];
  const step = { arrowright: 1, arrowleft: -1 }[key];
  if (step) cards[number + step]?.focus();
  // A key that is held down must not settle photos that nobody has looked at.
  if (event.repeat) return;
  if (key === "u") undo();
  // Without a guess from the model, R has no label to take.
  if (action && number >= 0 && (action !== "relabel" || items[number].predicted)) {
    decide(number, action);
    cards[number + 1]?.focus();
  }
};
