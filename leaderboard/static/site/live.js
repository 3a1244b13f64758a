// A page's #live region polls with htmx. Replacing the region would lose the reader's scroll, focus, ticks and
// selection, so the answer is patched into it instead.
"use strict";

document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  const { target, xhr, requestConfig } = detail;
  if (requestConfig.verb !== "get") return;
  if (target.id !== "live") {
    // A part of a form must not be filled with the sign-in page.
    if (new URL(xhr.responseURL).pathname !== new URL(requestConfig.path, location).pathname) detail.shouldSwap = false;
    return;
  }
  detail.shouldSwap = false;
  if (xhr.status >= 500 || xhr.status === 429) return; // it may pass, so keep the page and ask again
  const fresh = new DOMParser().parseFromString(xhr.responseText, "text/html");
  const region = fresh.getElementById("live");
  if (!region) {
    // The sign-in has expired, or the page has become another. Load it, without sending any form again.
    location.replace(location.pathname + location.search);
    return;
  }
  const focused = document.activeElement;
  patch(target, region);
  if (focused !== document.activeElement && focused?.isConnected) focused.focus({ preventScroll: true });
  document.title = fresh.title;
  htmx.process(target); // polling stops once the region no longer asks for it
});

// Make a node like its fresh copy, changing only what differs.
function patch(node, fresh) {
  if (node.nodeType !== Node.ELEMENT_NODE) {
    if (node.nodeValue !== fresh.nodeValue) node.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of new Set([...node.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === node.getAttribute(name)) continue; // the reader opens and closes details
    if (value === null) node.removeAttribute(name);
    else node.setAttribute(name, value);
  }
  const unused = Map.groupBy(node.childNodes, identity);
  const children = [...fresh.childNodes].map((child) => {
    const same = unused.get(identity(child))?.shift();
    if (same) patch(same, child);
    return same ?? child;
  });
  for (const child of [...unused.values()].flat()) child.remove();
  let next = node.firstChild;
  for (const child of children) {
    if (child === next) next = next.nextSibling;
    else node.insertBefore(child, next);
  }
}

// What tells a node from its siblings. A row, or a button, must not turn into another under the reader's hand.
function identity(node) {
  if (node.nodeType !== Node.ELEMENT_NODE) return node.nodeName;
  const named = (node.matches("tr, li") && node.querySelector("[id], [href]")) || node;
  const marks = ["id", "href", "action", "name", "aria-label"].map((name) => named.getAttribute(name));
  return [node.nodeName, marks.find(Boolean)].join();
}
