// Keeps a live page current. Its stream only says that something changed; the page is then read again, and its regions
// are updated in place, so that focus, open sections and typed text stay.

const retryMilliseconds = 2000;
const banner = /** @type {HTMLElement} */ (document.getElementById("connection"));

/** @type {EventSource | undefined} */
let stream;
let refreshing = false;
let stale = false;

/**
 * Makes an element equal to a fresh copy. Children are matched by id, or else by position.
 * @param {Element} current
 * @param {Element} fresh
 */
function morph(current, fresh) {
  if (current instanceof HTMLDetailsElement) fresh.toggleAttribute("open", current.open);
  for (const name of current.getAttributeNames()) {
    if (!fresh.hasAttribute(name)) current.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (current.getAttribute(name) !== value) current.setAttribute(name, value);
  }
  const wantedIDs = new Set([...fresh.children].map((child) => child.id));
  for (const child of [...current.children]) {
    if (child.id && !wantedIDs.has(child.id)) child.remove();
  }
  const byID = new Map([...current.children].map((child) => [child.id, child]));
  let position = current.firstChild;
  for (const wanted of [...fresh.childNodes]) {
    const id = idOf(wanted);
    const match = id ? byID.get(id) : position;
    if (!match || match.nodeName !== wanted.nodeName || idOf(match) !== id) {
      current.insertBefore(wanted, position);
      continue;
    }
    if (match === position) position = position.nextSibling;
    else current.insertBefore(match, position);
    if (match instanceof Element && wanted instanceof Element) morph(match, wanted);
    else if (match.nodeValue !== wanted.nodeValue) match.nodeValue = wanted.nodeValue;
  }
  while (position) {
    const next = position.nextSibling;
    position.remove();
    position = next;
  }
}

/** @param {Node} node */
function idOf(node) {
  return node instanceof Element ? node.id : "";
}

/** @param {string} message empty when all is well */
function report(message) {
  if (banner.textContent !== message) banner.textContent = message;
}

async function readPage() {
  const response = await fetch(location.href, { headers: { "Gatehouse-Refresh": "1" } });
  if (response.redirected) return location.replace(response.url);
  if (response.status === 401) return report("Your session has ended, so this page is no longer current. Sign in again in another tab.");
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (!response.ok) {
    const problem = [...page.querySelectorAll("#problem > *")].map((part) => part.textContent?.replace(/\.?$/, ".")).join(" ");
    return report(`This page is no longer current. ${problem || "The console does not answer. Trying again…"}`);
  }
  report("");
  document.title = page.title;
  for (const region of document.querySelectorAll("[data-region]")) {
    const fresh = page.getElementById(region.id);
    if (fresh) morph(region, fresh);
  }
}

// One read runs at a time. A change that comes meanwhile causes one more.
async function refresh() {
  stale = true;
  if (refreshing) return;
  refreshing = true;
  while (stale) {
    stale = false;
    await readPage().catch(() => report("Disconnected, so this page is no longer current. Check your network, and that the console is running. Trying again…"));
  }
  refreshing = false;
}

// A hidden tab holds no stream, as a browser allows only six connections to a host.
function connect() {
  stream?.close();
  if (document.hidden) return;
  const opened = new EventSource(location.href);
  stream = opened;
  opened.onmessage = refresh;
  opened.onerror = () => {
    opened.close();
    setTimeout(() => stream === opened && connect(), retryMilliseconds);
    refresh();
  };
}

if ("live" in document.body.dataset) {
  document.addEventListener("visibilitychange", connect);
  connect();
}
