// The page is whole without scripts. This adds sorting, search, copying and the
// theme switch. Text from the report goes into the page only as text nodes.
"use strict";

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function tool(label, onclick) {
  return element("button", { type: "button", className: "tool", onclick }, label);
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

function addCopyButton(command) {
  const code = command.querySelector("code");
  const button = tool("Copy", async () => {
    try {
      await navigator.clipboard.writeText(code.textContent);
      button.textContent = "Copied";
    } catch {
      getSelection().selectAllChildren(code);
      button.textContent = "Selected";
    }
    setTimeout(() => (button.textContent = "Copy"), 1500);
  });
  command.append(button);
}

// searchBox calls show with a test for the rows that hold every word typed.
function searchBox(above, show) {
  const title = above.closest("section").querySelector("h2")?.textContent.toLowerCase() ?? "";
  const input = element("input", { type: "search", placeholder: "Search", ariaLabel: `Search ${title}` });
  const status = element("output");
  input.oninput = () => {
    const words = input.value.toLowerCase().split(/\s+/);
    status.textContent = show((row) => {
      const text = row.textContent.toLowerCase();
      return words.every((word) => text.includes(word));
    });
  };
  above.before(element("div", { className: "tools" }, input, status));
  return input;
}

function enhanceTable(table) {
  const rows = [...table.tBodies[0].rows];
  let limit = rows.length > 20 ? 15 : Infinity;
  let refresh = () => {};
  if (rows.length > 5) {
    const more = tool("", () => {
      const next = rows.find((row) => row.hidden);
      limit = Infinity;
      refresh();
      Object.assign(next, { tabIndex: -1 }).focus({ preventScroll: true });
    });
    table.parentElement.after(more);
    refresh = searchBox(table.parentElement, (matches) => {
      let found = 0;
      for (const row of rows) row.hidden = !matches(row) || ++found > limit;
      more.hidden = found <= limit;
      more.textContent = `Show all ${found}`;
      return found < rows.length ? `${found} of ${rows.length} rows` : `${rows.length} rows`;
    }).oninput;
    refresh();
  }

  const headers = [...table.tHead.rows[0].cells];
  headers.forEach((header, column) => {
    if (!header.textContent) return;
    const numeric = header.classList.contains("number");
    const sort = () => {
      const descending = header.ariaSort ? header.ariaSort === "ascending" : numeric;
      for (const other of headers) other.ariaSort = null;
      header.ariaSort = descending ? "descending" : "ascending";
      const sign = descending ? -1 : 1;
      const collator = new Intl.Collator("en", { numeric: true });
      rows.sort((rowA, rowB) => {
        const a = rowA.cells[column], b = rowB.cells[column];
        if (!numeric) return sign * collator.compare(a.textContent, b.textContent);
        // What is unknown goes last either way.
        return ("n" in b.dataset) - ("n" in a.dataset) || sign * (a.dataset.n - b.dataset.n) || 0;
      });
      table.tBodies[0].append(...rows);
      refresh();
    };
    header.replaceChildren(element("button", { type: "button", onclick: sort }, header.textContent));
  });
}

function enhanceFindings(list) {
  const findings = [...list.children];
  if (findings.length < 6) return;
  const input = searchBox(list, (matches) => {
    const found = findings.filter((finding) => !(finding.hidden = !matches(finding))).length;
    return found < findings.length ? `${found} of ${findings.length}` : "";
  });
  const toggle = tool("Open all", () => {
    const open = toggle.textContent === "Open all";
    for (const finding of findings) finding.open = open;
    toggle.textContent = open ? "Close all" : "Open all";
  });
  input.parentElement.append(toggle);
}

function openLinkedFinding() {
  const linked = document.getElementById(location.hash.slice(1));
  if (linked instanceof HTMLDetailsElement) linked.open = true;
}

addThemeSwitch();
addAge();
document.querySelectorAll(".command").forEach(addCopyButton);
document.querySelectorAll("table").forEach(enhanceTable);
document.querySelectorAll(".findings").forEach(enhanceFindings);
addEventListener("hashchange", openLinkedFinding);
addEventListener("beforeprint", () => document.querySelectorAll("details").forEach((finding) => (finding.open = true)));
openLinkedFinding();
