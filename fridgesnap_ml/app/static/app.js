for (const input of document.querySelectorAll("input[type=file]")) {
  input.addEventListener("change", () => {
    const [file] = input.files;
    if (!file) return;
    const tooLarge = file.size > Number(input.dataset.maxBytes);
    input.previousElementSibling.textContent = tooLarge
      ? "That file is over 30 MB. Choose another."
      : "Looking…";
    if (!tooLarge) input.form.submit();
  });
}

for (const part of document.querySelectorAll("[data-load]")) {
  fetch(part.dataset.load, { redirect: "error" })
    .then((response) => (response.ok ? response.text() : Promise.reject()))
    .then((html) => (part.innerHTML = html))
    .catch(() => (part.textContent = "These could not be loaded."));
}
