// Keeps a live page current. Its stream only says that something changed; the page is then read again, and its regions
// are updated in place, so that focus, open sections and typed text stay.

const retryMilliseconds = 2000;
const banner = /** @type {HTMLElement} */ (document.getElementById("connection"));

/** @type {EventSource | undefined} */
let stream;
let retry = 0;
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

/** @param {Document} page */
function update(page) {
  const focused = document.activeElement;
  document.title = page.title;
  for (const region of document.querySelectorAll("[data-region]")) {
    const fresh = page.getElementById(region.id);
    if (fresh) morph(region, fresh);
  }
  // An element loses the focus when its row is moved.
  if (focused instanceof HTMLElement && focused !== document.activeElement) focused.focus({ preventScroll: true });
}

/** @returns {Promise<string>} why the page is not current, or else nothing */
async function readPage() {
  const response = await fetch(location.href, { headers: { "Gatehouse-Refresh": "1" } }).catch(() => undefined);
  const html = await response?.text().catch(() => undefined);
  if (!response || html === undefined) {
    return "Disconnected, so this page is no longer current. Check your network, and that the console is running. Trying again…";
  }
  if (response.status === 401) return "Your session has ended, so this page is no longer current. Sign in again in another tab.";
  const page = new DOMParser().parseFromString(html, "text/html");
  if (response.redirected) location.replace(response.url);
  else if (response.ok) update(page);
  else {
    const problem = [...page.querySelectorAll("#problem > *")].map((part) => part.textContent?.replace(/\.?$/, ".")).join(" ");
    return `This page is no longer current. ${problem || "The console does not answer. Trying again…"}`;
  }
  return "";
}

// One read runs at a time. A change that comes meanwhile causes one more.
async function refresh() {
  stale = true;
  if (refreshing) return;
  refreshing = true;
  while (stale) {
    stale = false;
    const problem = await readPage().catch((error) => `This page is no longer current, as updating it failed: ${error}. Reload it.`);
    report(problem);
    // No later change may come to repeat a failed read. A new stream starts with an event.
    if (problem) reconnectLater();
  }
  refreshing = false;
}

function reconnectLater() {
  stream?.close();
  clearTimeout(retry);
  retry = setTimeout(connect, retryMilliseconds);
}

// A hidden tab holds no stream, as a browser allows only six connections to a host.
function connect() {
  stream?.close();
  if (document.hidden) return;
  stream = new EventSource(location.href);
  stream.onmessage = refresh;
  stream.onerror = () => {
    reconnectLater();
    refresh();
  };
}

if ("live" in document.body.dataset) {
  document.addEventListener("visibilitychange", connect);
  connect();
}
