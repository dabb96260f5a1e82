// Tables and lists of findings: search, sorting, and long ones shown in part.
// A search hides an item; a long list marks it "later", which paper shows, or "unprinted".

const SCREEN_ROWS = 15, PRINTED_ROWS = 200;
const SHORT_LIST = 30, SCREEN_FINDINGS = 5, PRINTED_FINDINGS = 50; // the last two for each rule

// revealers make an item of a list visible.
const revealers = new WeakMap();

const counted = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;

function placeInList(node, place, onScreen, onPaper) {
  node.classList.toggle("later", place >= onScreen);
  node.classList.toggle("unprinted", place >= Math.max(onScreen, onPaper));
}

// addSearch calls show with the items found, and is told by it how many of them paper leaves out.
function addSearch(list, items, noun, show) {
  const title = list.closest("section").querySelector("h2").textContent;
  const placeholder = items.some((item) => item.name) ? "Search: word, key or glob" : "Search";
  const input = element("input", { type: "search", placeholder, ariaLabel: `Search: ${title}`, spellcheck: false, autocapitalize: "off" });
  const status = element("output"), onPaper = element("p", { className: "warning paper" });
  input.oninput = () => {
    const found = search(items, input.value), isFound = new Set(found), all = counted(items.length, noun);
    for (const item of items) item.node.hidden = !isFound.has(item);
    const unprinted = show(found), isPart = found.length < items.length;
    status.textContent = isPart ? `${found.length.toLocaleString("en")} of ${all}` : all;
    onPaper.textContent = [
      isPart ? `Printed: only what the search for “${input.value}” found.` : "",
      unprinted ? `Not printed: ${counted(unprinted, `more ${noun}`)}. To print all, press “Show all” first.` : "",
    ].join(" ").trim();
  };
  list.before(element("div", { className: "tools" }, input, status));
  list.after(onPaper);
  return input;
}

function addSorting(table, items, refresh) {
  const headers = [...table.tHead.rows[0].cells], collator = new Intl.Collator("en", { numeric: true });
  headers.forEach((header, column) => {
    if (!header.textContent || items.every((item) => !item.node.cells[column].textContent)) return;
    const numeric = header.classList.contains("number");
    const sort = () => {
      const descending = header.ariaSort ? header.ariaSort === "ascending" : numeric;
      for (const other of headers) other.ariaSort = null;
      header.ariaSort = descending ? "descending" : "ascending";
      const sign = descending ? -1 : 1;
      items.sort((itemA, itemB) => {
        const a = itemA.node.cells[column], b = itemB.node.cells[column];
        if (!numeric) return sign * collator.compare(a.textContent, b.textContent);
        // What is unknown goes last either way.
        return ("n" in b.dataset) - ("n" in a.dataset) || sign * (a.dataset.n - b.dataset.n) || 0;
      });
      table.tBodies[0].append(...items.flatMap((item) => (item.offers ? [item.node, item.offers] : item.node)));
      refresh();
    };
    header.replaceChildren(element("button", { type: "button", onclick: sort }, header.textContent));
  });
}

// addOffers gives a row a button that shows its commands in a row below it.
function addOffers(item) {
  const row = item.node;
  const button = element("button", { type: "button", className: "opener", ariaExpanded: false, title: "Show the commands" });
  button.ariaLabel = `Commands for ${row.cells[0].textContent}`;
  item.showOffers = (show) => {
    item.offers?.remove();
    item.offers = show ? element("tr", { className: "opened" }, element("td", { colSpan: row.cells.length }, offersOf(row.dataset.offers))) : null;
    if (show) row.after(item.offers);
    button.ariaExpanded = show;
    item.openedBySearch = false;
  };
  row.onclick = (event) => {
    if (event.target === button || getSelection().isCollapsed) item.showOffers(!item.offers);
  };
  row.cells[0].prepend(button);
}

// stackIfTooWide turns each row into a block of labelled values, so that no figure lies beyond the edge.
function stackIfTooWide(table) {
  const frame = table.parentElement;
  table.classList.remove("stacked");
  table.classList.toggle("stacked", frame.scrollWidth > frame.clientWidth);
}

function enhanceTable(table) {
  const labels = [...table.tHead.rows[0].cells].map((header) => header.textContent);
  const items = [...table.tBodies[0].rows].map((row) => searchable(row, row.cells, row.cells[0].querySelector("code")));
  for (const item of items) {
    labels.forEach((label, column) => column > 0 && label && (item.node.cells[column].dataset.label = label));
    if (item.node.dataset.offers) addOffers(item);
  }
  let refresh = () => stackIfTooWide(table);
  if (items.length > 5) {
    table.classList.add("long");
    let onScreen = items.length > SCREEN_ROWS + 5 ? SCREEN_ROWS : Infinity;
    const more = tool("", () => {
      const next = table.querySelector(".later:not([hidden])");
      onScreen = Infinity;
      refresh();
      Object.assign(next, { tabIndex: -1 }).focus({ preventScroll: true });
    });
    refresh = addSearch(table.parentElement, items, "row", (found) => {
      found.forEach((item, place) => placeInList(item.node, place, onScreen, PRINTED_ROWS));
      for (const item of items) if (item.openedBySearch) item.showOffers(false);
      if (found.length === 1 && found[0].showOffers && !found[0].offers) {
        found[0].showOffers(true);
        found[0].openedBySearch = true;
      }
      more.hidden = found.length <= onScreen;
      more.textContent = `Show all ${counted(found.length, "row")}`;
      stackIfTooWide(table);
      return Math.max(0, found.length - Math.max(onScreen, PRINTED_ROWS));
    }).oninput;
    table.parentElement.after(more);
  }
  if (items.length > 1) addSorting(table, items, refresh);
  if (items.some((item) => item.showOffers)) {
    table.classList.add("has-offers");
    table.parentElement.before(element("p", { className: "faint hint" }, "Select a row to see its commands."));
  }
  refresh();
  onNewWidth(table.parentElement, () => stackIfTooWide(table));
}

function enhanceFindings(list) {
  const findings = [...list.children];
  if (findings.length === 1 && list.closest("#findings")) findings[0].open = true;
  if (findings.length < 6) return;
  const items = findings.map((finding) => searchable(finding, finding.querySelectorAll("summary > *, dd"), finding.querySelector(".subject")));
  const ruleOf = (item) => item.node.querySelector("summary small")?.textContent;
  const groupOf = (item) => `${item.node.querySelector(".badge").textContent} ${ruleOf(item)}`;
  const inFull = new Set();
  const showInFull = (item) => {
    inFull.add(groupOf(item));
    input.oninput();
  };
  const input = addSearch(list, items, list.querySelector("summary small") ? "finding" : "reason", (found) => {
    list.querySelectorAll(":scope > .tool").forEach((button) => button.remove());
    let unprinted = 0;
    for (const [name, group] of Map.groupBy(found, groupOf)) {
      const rule = ruleOf(group[0]);
      const onScreen = rule && found.length > SHORT_LIST && !inFull.has(name) ? SCREEN_FINDINGS : Infinity;
      group.forEach((item, place) => placeInList(item.node, place, onScreen, PRINTED_FINDINGS));
      if (group.length <= onScreen) continue;
      unprinted += Math.max(0, group.length - PRINTED_FINDINGS);
      group.at(-1).node.after(tool(`Show all ${counted(group.length, "finding")} of ${rule}`, () => {
        showInFull(group[0]);
        group[onScreen].node.firstChild.focus({ preventScroll: true });
      }));
    }
    return unprinted;
  });
  input.oninput();
  for (const item of items) {
    revealers.set(item.node, () => {
      if (item.node.hidden) input.value = "";
      input.oninput();
      if (item.node.matches(".later")) showInFull(item);
    });
  }
  const toggle = tool("Open all", () => {
    const open = toggle.textContent === "Open all";
    for (const finding of findings) finding.open = open;
    toggle.textContent = open ? "Close all" : "Open all";
  });
  input.parentElement.append(toggle);
}
