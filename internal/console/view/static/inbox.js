// Serves the pages on which people decide. The forms work without it.

const quietMilliseconds = 1000;
const deciding = [...document.querySelectorAll("[data-decides]")];

/** @type {number | undefined} */
let quietTimer;

// A tap or a key that was meant for the previous page, or for another app, must not decide.
function holdBack() {
  clearTimeout(quietTimer);
  for (const button of deciding) button.ariaDisabled = "true";
  if (document.hidden) return;
  quietTimer = setTimeout(() => {
    for (const button of deciding) button.ariaDisabled = null;
  }, quietMilliseconds);
}

for (const button of deciding) {
  button.addEventListener("click", (event) => {
    if (button.ariaDisabled) event.preventDefault();
  });
}
holdBack();
document.addEventListener("visibilitychange", holdBack);

// Otherwise Enter in a field would mark the form as sent.
document.querySelector(".inbox-default")?.addEventListener("click", (event) => event.preventDefault());

// With the UID in its address, the page learns if another Approval takes this one's name.
const uid = document.querySelector("[data-approval]")?.getAttribute("data-approval");
if (uid) {
  const address = new URL(location.href);
  address.searchParams.set("uid", uid);
  history.replaceState(null, "", address);
}

const calls = [.../** @type {NodeListOf<HTMLInputElement>} */ (document.querySelectorAll(".inbox-member input"))];

function countChosen() {
  const output = document.getElementById("inbox-chosen");
  if (output) output.textContent = `${calls.filter((call) => call.checked).length} of ${calls.length} chosen`;
}

// A call that no longer waits keeps its place, so that no other moves under a finger.
function markGone() {
  if (document.getElementById("inbox-loading")) return;
  const waiting = new Set(document.getElementById("inbox-waiting")?.dataset.calls?.split(" "));
  for (const call of calls.filter(({ value }) => !waiting.has(value))) {
    call.checked = false;
    call.disabled = true;
    call.parentElement?.querySelector(".inbox-gone")?.removeAttribute("hidden");
  }
  countChosen();
}

const ending = document.getElementById("inbox-ending");
if (ending && calls.length > 0) {
  new MutationObserver(markGone).observe(ending, { childList: true, subtree: true, attributeFilter: ["data-calls"] });
  document.addEventListener("change", countChosen);
  for (const button of document.querySelectorAll("[data-choose]")) {
    button.addEventListener("click", () => {
      for (const call of calls) call.checked = !call.disabled && button.getAttribute("data-choose") === "all";
      countChosen();
    });
  }
  countChosen();
}
