// Helps with the editor of a policy's copy, which works without this file.
const editor = document.querySelector("textarea.policy-editor");

// <a href="#yaml" data-line="N"> selects that line of a policy's copy.
document.addEventListener("click", (event) => {
  const link = event.target;
  if (!(link instanceof HTMLAnchorElement) || !link.dataset.line || !(editor instanceof HTMLTextAreaElement)) return;
  event.preventDefault();
  const lines = editor.value.split("\n");
  const index = Math.min(Number(link.dataset.line), lines.length) - 1;
  const start = lines.slice(0, index).reduce((sum, line) => sum + line.length + 1, 0);
  editor.focus();
  editor.setSelectionRange(start, start + (lines[index]?.length ?? 0));
  editor.scrollTop = index * Number.parseFloat(getComputedStyle(editor).lineHeight) - editor.clientHeight / 4;
});

// The copy is stored nowhere, so the browser asks before it leaves one that was neither sent, copied nor downloaded.
if (editor instanceof HTMLTextAreaElement) {
  let kept = "edited" in editor.dataset ? "" : editor.value;
  const keep = () => {
    kept = editor.value;
  };
  editor.form?.addEventListener("submit", keep);
  editor.form?.querySelector("[data-copy]")?.addEventListener("click", keep);
  addEventListener("beforeunload", (event) => {
    if (editor.value !== kept) event.preventDefault();
  });
}
