// On loopback the session's cookie goes only to a private path; see session/privatepath.go. Unlike a cookie, localStorage
// belongs to one port. It keeps that path, so that a typed address or a bookmark finds the session.

const key = "gatehouse-private-path";
const current = location.pathname.match(/^\/-\/[A-Z2-7]+\//)?.[0];

if (document.querySelector(".account")) {
  if (current) localStorage.setItem(key, current);
} else if (location.protocol === "http:" && !/\/(signin|oidc\/callback)$/.test(location.pathname)) {
  const known = localStorage.getItem(key);
  if (known && known !== current) {
    location.replace(known + location.pathname.slice(current?.length ?? 1) + location.search + location.hash);
  }
}
