// Keeps the page live by fetching it again. All markup is the server's, which escapes it.
"use strict";

const every = 2000;
const patience = 8000;
let answered = Date.now();

// patch changes only what differs, so that a selection and the scroll position survive.
function patch(shown, next) {
  if (shown.isEqualNode(next)) return;
  if (shown.nodeName !== next.nodeName) {
    shown.replaceWith(next);
  } else if (shown.nodeType !== Node.ELEMENT_NODE) {
    shown.nodeValue = next.nodeValue;
  } else {
    for (const name of shown.getAttributeNames()) {
      if (!next.hasAttribute(name)) shown.removeAttribute(name);
    }
    for (const { name, value } of next.attributes) shown.setAttribute(name, value);
    const old = [...shown.childNodes];
    const fresh = [...next.childNodes];
    fresh.forEach((child, i) => (i < old.length ? patch(old[i], child) : shown.append(child)));
    old.slice(fresh.length).forEach((child) => child.remove());
  }
}

async function refresh() {
  const lost = document.getElementById("lost");
  try {
    const response = await fetch("./", { signal: AbortSignal.timeout(patience) });
    if (!response.ok) throw new Error(response.statusText);
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    patch(document.querySelector("main"), page.querySelector("main"));
    document.title = page.title;
    answered = Date.now();
    lost.hidden = true;
  } catch {
    lost.textContent = `The services do not answer. Everything here is from ${new Date(answered).toLocaleString()}.`;
    // One failure may only be the browser's, which drops its requests whenever the host's links change.
    lost.hidden = Date.now() - answered < 2 * every;
  }
  setTimeout(refresh, every);
}

setTimeout(refresh, every);
