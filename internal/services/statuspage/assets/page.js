// This script keeps the page up to date by fetching it again. All markup comes from the server, which escapes it.
"use strict";

const refreshInterval = 2000;
const requestTimeout = 8000;
let lastResponse = Date.now();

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
    const response = await fetch("./", { signal: AbortSignal.timeout(requestTimeout) });
    if (!response.ok) throw new Error(response.statusText);
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    patch(document.querySelector("main"), page.querySelector("main"));
    document.title = page.title;
    lastResponse = Date.now();
    lost.hidden = true;
  } catch {
    lost.textContent = `The services are not responding. This page was last updated at ${new Date(lastResponse).toLocaleString()}.`;
    // Ignore a single failure: the browser aborts its requests whenever the host's network interfaces
    // change.
    lost.hidden = Date.now() - lastResponse < 2 * refreshInterval;
  }
  setTimeout(refresh, refreshInterval);
}

setTimeout(refresh, refreshInterval);
