const find = (selector, within = document) => within.querySelector(selector);
const items = await (await fetch("items")).json();
const cards = items.map(makeCard);
let decisions = [];
let queue = Promise.resolve();
cards.forEach((card) => find("main").append(card));
send();
cards[0]?.focus({ preventScroll: true });

function makeCard(item, number) {
  const card = find("template").content.firstElementChild.cloneNode(true);
  find("img", card).src = `photos/${number}`;
  find("small", card).textContent = item.path;
  find("[data-action=keep]", card).textContent = `Keep ${item.label}`;
  find("[data-action=relabel]", card).textContent =
    `Relabel as ${item.predicted} (${Math.round(100 * item.probability)}%)`;
  find("[data-action=relabel]", card).hidden = !item.predicted;
  card.onclick = ({ target }) => target.dataset.action && decide(number, target.dataset.action);
  // A list of every class on every card would be slow, so each is filled when it is first used.
  const others = find("select", card);
  const fill = () => others.length > 1 || others.append(...find("#merge select").cloneNode(true).options);
  others.onfocus = others.onpointerdown = fill;
  others.onchange = () => others.value && decide(number, "relabel", others.value);
  return card;
}

function decide(number, action, label = items[number].predicted) {
  if (action === "relabel" && !label) return; // a blind review has no guess to take
  send({ number, action, new_label: action === "relabel" ? label : "" });
  (action === "undo" ? cards[number] : cards[number + 1])?.focus();
}

// Requests go one at a time, so that the file holds them in the order in which they were made.
function send(form) {
  queue = queue.then(async () => {
    const reply = await fetch("decisions", form && { method: "POST", body: new URLSearchParams(form) });
    if (!reply.ok) throw new Error(await reply.text());
    decisions = await reply.json();
    show();
  }).catch((error) => {
    Object.assign(find("#status"), { className: "failed", textContent: `Not saved: ${error.message}` });
  });
}

function show() {
  const byNumber = new Map(decisions.map((each) => [each.number, each]));
  cards.forEach((card, number) => {
    const { action, new_label } = byNumber.get(number) ?? {};
    card.classList.toggle("decided", Boolean(action));
    find("b", card).textContent = { keep: "Kept", drop: "Dropped", relabel: `Now ${new_label}` }[action] ?? "";
  });
  const merges = decisions.filter((each) => each.action === "merge");
  find("#merges").replaceChildren(...merges.map(({ label, new_label }) =>
    Object.assign(document.createElement("button"), {
      type: "button",
      textContent: `Undo ${label} into ${new_label}`,
      onclick: () => send({ action: "merge", label, new_label: "" }),
    })));
  const textContent = `${decisions.length - merges.length} of ${items.length} decided.`;
  Object.assign(find("#status"), { className: "", textContent });
}

find("#merge").onsubmit = (event) => {
  event.preventDefault();
  send({ action: "merge", ...Object.fromEntries(new FormData(event.target)) });
};

document.onkeydown = async (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("select")) return;
  const key = event.key.toLowerCase();
  const number = cards.indexOf(event.target.closest("article"));
  const action = { k: "keep", r: "relabel", d: "drop" }[key];
  const step = { arrowright: 1, arrowleft: -1 }[key];
  if (step) cards[number + step]?.focus();
  // A key that is held down must not settle photos that nobody has looked at.
  if (event.repeat) return;
  if (action && number >= 0) decide(number, action);
  if (key === "u") {
    await queue;
    const last = decisions.findLast((each) => each.number !== null);
    if (last) decide(last.number, "undo");
  }
};
