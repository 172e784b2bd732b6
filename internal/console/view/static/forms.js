// Forms work without this file. It stops a double tap, and serves the buttons that copy.

document.addEventListener("submit", (event) => {
  const form = /** @type {HTMLFormElement} */ (event.target);
  // A download leaves the page as it is, so its form must stay usable.
  if (form.method !== "post" || event.submitter?.hasAttribute("data-download")) return;
  if (form.ariaBusy) event.preventDefault();
  form.ariaBusy = "true";
});

// The back button can bring a page back as it was left.
addEventListener("pageshow", () => {
  for (const form of document.forms) form.ariaBusy = null;
});

// <button data-copy="ID"> copies the text or the value of that element.
document.addEventListener("click", async (event) => {
  const button = event.target;
  if (!(button instanceof HTMLButtonElement) || !button.dataset.copy) return;
  const source = document.getElementById(button.dataset.copy);
  const label = button.textContent;
  try {
    await navigator.clipboard.writeText(source instanceof HTMLTextAreaElement ? source.value : (source?.textContent ?? ""));
    button.textContent = "Copied";
  } catch {
    button.textContent = "Select the text to copy it";
  }
  setTimeout(() => {
    button.textContent = label;
  }, 2000);
});
