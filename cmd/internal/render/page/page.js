// The page has every figure without scripts. They add the map, sorting, search, the
// commands of rows and the theme switch. Text from the report goes in only as text nodes.

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function tool(label, onclick) {
  return element("button", { type: "button", className: "tool", onclick }, label);
}

function onNewWidth(node, react) {
  let width = node.clientWidth;
  new ResizeObserver(() => {
    if (width !== (width = node.clientWidth)) requestAnimationFrame(react);
  }).observe(node);
}

// keepWhole stops a line from ending inside a port, a flag, or a size and its unit.
function keepWhole(root) {
  const whole = /(:\d{2,5}\b|\b\d[\d,.]{0,12} (?:[KMGT]i)?B\b|\B--[a-z][a-z-]{0,24})/;
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT), texts = [];
  while (walker.nextNode()) texts.push(walker.currentNode);
  for (const text of texts) {
    const pieces = text.data.split(whole);
    if (pieces.length === 1 || text.parentElement.closest("script, noscript, svg, .number")) continue;
    text.replaceWith(...pieces.map((piece, i) => (i % 2 ? element("span", { className: "whole" }, piece) : piece)));
  }
}

function addThemeSwitch() {
  const root = document.documentElement;
  const isDark = () => (root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches);
  const label = () => (isDark() ? "Light" : "Dark");
  const button = tool(label(), () => {
    root.dataset.theme = isDark() ? "light" : "dark";
    button.textContent = label();
  });
  button.id = "theme";
  document.querySelector(".top > div").append(button);
}

// A file can lie around for long, so an old report says how old it is.
function addAge() {
  const time = document.querySelector("time");
  const days = Math.floor((Date.now() - Date.parse(time.dateTime)) / 86400000);
  if (days >= 2) time.after(" ", element("b", { className: "warning" }, `(${days} days ago)`));
}

function openFinding(hash) {
  const linked = document.getElementById(hash.slice(1));
  if (!(linked instanceof HTMLDetailsElement)) return;
  revealers.get(linked)?.();
  linked.open = true;
  linked.scrollIntoView();
}

// A click on a link to where the address already points raises no hashchange.
function followLinksToFindings() {
  for (const link of document.querySelectorAll('a[href^="#"]')) link.onclick = () => openFinding(link.hash);
  addEventListener("hashchange", () => openFinding(location.hash));
  openFinding(location.hash);
}

// Paper cannot be clicked, so it gets what the screen shows opened.
function openForPrinting() {
  let opened = [];
  addEventListener("beforeprint", () => {
    opened = [...document.querySelectorAll("details:not([open], .later)")];
    for (const details of opened) details.open = true;
  });
  addEventListener("afterprint", () => opened.forEach((details) => (details.open = false)));
}

addThemeSwitch();
addAge();
keepWhole(document.body);
document.querySelectorAll(".command").forEach(addCopyButton);
document.querySelectorAll(".findings").forEach(enhanceFindings);
document.querySelectorAll("table").forEach(enhanceTable);
document.querySelectorAll(".treemap").forEach(showTreemap);
followLinksToFindings();
openForPrinting();
