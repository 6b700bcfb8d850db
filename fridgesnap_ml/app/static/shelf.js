// The shelf screen never loads again while it is edited, so nothing that was typed can be lost.
const shelf = document.getElementById("shelf");
const hint = document.getElementById("hint");
const problem = document.getElementById("problem");
const photo = document.querySelector("[data-tap]");
const nameField = (row) => row.querySelector("[name^=name-]");

// Resolves to the reply and its page, or fails with a message to show.
async function post(address, fields) {
  const reply = await fetch(address, { method: "POST", body: new URLSearchParams(fields) }).catch(
    () => Promise.reject(new Error("The app cannot be reached. Try again.")),
  );
  const page = new DOMParser().parseFromString(await reply.text(), "text/html");
  if (reply.ok) return { reply, page };
  throw new Error(page.querySelector("[role=alert]")?.textContent ?? "That did not work. Try again.");
}

function hideWhy(row) {
  row.querySelector(".why").hidden = true;
  row.querySelector("[data-why]")?.setAttribute("aria-expanded", false);
}

function renamed(row) {
  const name = nameField(row).value.trim();
  row.querySelector("[type=checkbox]").checked = name !== "";
  for (const button of row.querySelectorAll(".candidates button")) {
    button.setAttribute("aria-pressed", button.textContent === name);
  }
  hideWhy(row);
}

function toggleWhy(row, button) {
  const why = row.querySelector(".why");
  if (!why.hidden) return hideWhy(row);
  const name = nameField(row).value.trim();
  const picture = new Image();
  picture.alt = `Where the picture looks like ${name}`;
  picture.onload = () => why.replaceChildren(picture);
  picture.onerror = () => (why.textContent = "The model has no evidence to show for this name.");
  picture.src = `${button.dataset.why}&${new URLSearchParams({ why: name || "?" })}`;
  why.textContent = "Looking…";
  why.hidden = false;
  button.setAttribute("aria-expanded", true);
}

shelf.addEventListener("click", (event) => {
  const button = event.target.closest(".piece button");
  if (!button || event.detail > 1) return;
  const row = button.closest(".piece");
  if (button.dataset.why) return toggleWhy(row, button);
  nameField(row).value = button.textContent;
  renamed(row);
});

shelf.addEventListener("input", (event) => {
  if (event.target.matches("[name^=name-]")) renamed(event.target.closest(".piece"));
});

// A sure row shows its other candidates once someone doubts it.
shelf.addEventListener("focusin", (event) => {
  if (!event.target.matches("[name^=name-]")) return;
  event.target.closest(".piece").querySelector(".candidates").hidden = false;
  event.target.select();
});

shelf.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && !event.isComposing && event.target.matches("input[list]")) {
    event.target.blur();
  }
});

shelf.addEventListener("submit", async (event) => {
  event.preventDefault();
  try {
    const { reply } = await post(location.pathname, new FormData(shelf));
    if (new URL(reply.url).searchParams.has("change")) return location.assign(reply.url);
    throw new Error("You are signed out. Sign in from another tab, and then try again here.");
  } catch (error) {
    problem.textContent = error.message;
    problem.hidden = false;
    problem.scrollIntoView({ block: "center" });
  }
});

const usualHint = hint.textContent;
photo.addEventListener("click", async (event) => {
  const point = { x: event.offsetX / photo.width, y: event.offsetY / photo.height };
  hint.textContent = "Looking…";
  try {
    const fresh = (await post(photo.dataset.tap, point)).page.querySelector(".piece");
    if (!fresh) throw new Error("You are signed out.");
    const row = document.getElementById(fresh.id) ?? fresh;
    row.querySelector(".candidates").hidden = false;
    document.querySelector(".tapped")?.classList.remove("tapped");
    row.classList.add("tapped");
    document.getElementById("sure").prepend(row);
    row.scrollIntoView({ block: "nearest" });
    hint.textContent = usualHint;
  } catch (error) {
    hint.textContent = error.message;
  }
});
