// The second of two quick taps would land on whatever the first one put under the finger.
const SETTLE_MS = 600;
const settle = () => (sessionStorage.tapped = Date.now());
document.addEventListener("click", (event) => {
  const isFinger = event.detail > 0 && event.target.closest("button, summary");
  if (isFinger && Date.now() - sessionStorage.tapped < SETTLE_MS) event.preventDefault();
}, true);

// Some forms change the page where it stands, so that it does not scroll.
document.addEventListener("submit", async (event) => {
  const form = event.target;
  settle();
  if (!("inPlace" in form.dataset)) return;
  event.preventDefault();
  const body = new URLSearchParams(new FormData(form, event.submitter));
  const reply = await fetch(form.action, { method: "POST", body }).catch(() => null);
  if (!reply) return alert("That was not saved: the app cannot be reached.");
  const page = new DOMParser().parseFromString(await reply.text(), "text/html");
  const old = form.closest("li, article");
  const fresh = old.id ? page.getElementById(old.id) : page.querySelector("article");
  if (!reply.ok) alert(page.querySelector("[role=alert]").textContent);
  else if (fresh) old.replaceWith(fresh);
  else location.reload();
});

for (const input of document.querySelectorAll(".camera input")) {
  const label = input.previousElementSibling;
  const words = label.textContent;
  input.addEventListener("change", () => {
    const [file] = input.files;
    if (!file) return;
    const tooLarge = file.size > Number(input.dataset.maxBytes);
    label.textContent = tooLarge ? "Over 30 MB. Choose another." : "Looking…";
    if (tooLarge) input.value = "";
    else input.form.submit();
  });
  // Going back restores the chosen file, and choosing it again would then be no change.
  input.addEventListener("click", () => (input.value = ""));
  addEventListener("pageshow", () => {
    input.value = "";
    label.textContent = words;
  });
}

for (const button of document.querySelectorAll("[data-load]")) {
  const part = button.parentElement;
  button.addEventListener("click", () => {
    part.textContent = "Asking…";
    fetch(button.dataset.load, { redirect: "error" })
      .then((response) => (response.ok ? response.text() : Promise.reject()))
      .then((html) => (part.innerHTML = html))
      .catch(() => (part.textContent = "These could not be loaded."));
  });
}
