// The treemap of memory by pattern. Its data is a tree of
// {name, bytes, keys, size, detail, type, command, children}; see treemap.go.

const HUES = new Map(Object.entries({ hash: 217, string: 158, zset: 268, list: 36, stream: 345, set: 85 }));
const OTHER_HUE = 190;
const GAP = 2; // px around each tile
const TITLE_HEIGHT = 22; // px for a parent's name above its children
const SMALLEST_AREA = 700; // px²: smaller tiles are gathered into one

// squarify cuts a box into rectangles of the given weights, largest first, that
// are as near to squares as it can make them (Bruls, Huizing and van Wijk).
function squarify(weights, { x, y, w, h }) {
  const boxes = [];
  let left = weights.reduce((sum, weight) => sum + weight, 0);
  for (let first = 0; first < weights.length; ) {
    const side = Math.min(w, h), scale = (w * h) / left;
    let end = first, sum = 0;
    for (let best = Infinity; end < weights.length; sum += weights[end++]) {
      const depthSquared = (((sum + weights[end]) * scale) / side) ** 2;
      const worst = Math.max((weights[first] * scale) / depthSquared, depthSquared / (weights[end] * scale));
      if (worst > best) break;
      best = worst;
    }
    const depth = (sum * scale) / side, upright = w >= h;
    for (let along = 0; first < end; first++) {
      const length = (side * weights[first]) / sum;
      boxes.push(upright ? { x, y: y + along, w: depth, h: length } : { x: x + along, y, w: length, h: depth });
      along += length;
    }
    if (upright) (x += depth), (w -= depth);
    else (y += depth), (h -= depth);
    left -= sum;
  }
  return boxes;
}

function showTreemap(map) {
  const root = JSON.parse(document.getElementById("treemap-data").textContent);
  const trail = element("nav", { className: "trail", ariaLabel: "Zoom level" });
  const readout = element("p", { className: "readout", ariaLive: "polite" });
  let path = [root];
  const command = element("div", { className: "command", hidden: true }, element("code"));
  let measure = root.bytes > 0 ? "bytes" : "keys";
  const legend = element("p", { className: "legend" });
  const types = new Set();
  const hueOf = (type) => HUES.get(type) ?? OTHER_HUE;

  const amount = (node) => (measure === "bytes" && node.size) || `${node.keys.toLocaleString("en")} ${node.keys === 1 ? "key" : "keys"}`;
  const fullName = (nodes) => nodes.slice(1).filter((node) => !node.gathered).map((node) => node.name).join("");

  function describe(nodes) {
    const node = nodes.at(-1);
    readout.replaceChildren(element("code", {}, node.gathered ? node.name : fullName(nodes) || root.name), node.detail ?? "");
  }

  // tilesOf gathers the children that would be too small to see into one, which can be zoomed into.
  function tilesOf(node, box, isTop) {
    const children = node.children.filter((child) => child[measure] > 0).sort((a, b) => b[measure] - a[measure]);
    const smallest = (node[measure] * SMALLEST_AREA) / (box.w * box.h);
    const shown = children.filter((child, i) => child[measure] >= smallest || (isTop && i < 24 && child[measure] >= children[0][measure] / 8));
    const rest = children.slice(shown.length);
    if (rest.length > 1) {
      const sum = (field) => rest.reduce((total, child) => total + child[field], 0);
      shown.push({ name: `${rest.length} smaller`, gathered: true, children: rest, bytes: sum("bytes"), keys: sum("keys") });
    } else {
      shown.push(...rest);
    }
    // The last tile at the top stays large enough to press.
    return shown.map((child, i) => ({ child, weight: Math.max(child[measure], isTop && i === shown.length - 1 ? 3 * smallest : 0) }));
  }

  function drawChildren(nodes, box, depth) {
    const tiles = tilesOf(nodes.at(-1), box, depth === 0).sort((a, b) => b.weight - a.weight);
    squarify(tiles.map((tile) => tile.weight), box).forEach((outer, i) => {
      const { child } = tiles[i], here = [...nodes, child];
      const x = outer.x + GAP / 2, y = outer.y + GAP / 2, w = outer.w - GAP, h = outer.h - GAP;
      if (w < 1 || h < 1) return;
      const nested = child.children && !child.gathered && depth < 2 && w > 90 && h > 3 * TITLE_HEIGHT;
      const tile = element("button", {
        type: "button",
        className: nested ? "parent" : child.type ? "" : "rest",
        // The keyboard walks one level; Enter leads to the next.
        tabIndex: depth === 0 ? 0 : -1,
        ariaLabel: `${child.gathered ? child.name : fullName(here)}, ${child.detail ?? "zoom in"}`,
        onclick: () => zoom(here),
        onfocus: () => describe(here),
        onmouseenter: () => describe(here),
      });
      if (!nested && child.type) types.add(child.type);
      tile.style.cssText = `left:${x}px;top:${y}px;width:${w}px;height:${h}px;--hue:${hueOf(child.type)};--depth:${depth}`;
      tile.classList.toggle("tall", !nested && w > 80 && h > 80);
      if (w > 36 && h > 20) tile.append(element("code", {}, child.name));
      if (!child.gathered && (nested ? w > 130 : w > 56 && h > 38)) tile.append(element("span", {}, amount(child)));
      map.append(tile);
      if (nested) drawChildren(here, { x: x + GAP, y: y + TITLE_HEIGHT, w: w - 2 * GAP, h: h - TITLE_HEIGHT - GAP }, depth + 1);
    });
  }

  function draw() {
    const node = path.at(-1), box = { x: 0, y: 0, w: map.clientWidth, h: map.clientHeight };
    map.replaceChildren();
    types.clear();
    drawChildren(path, box, 0);
    legend.replaceChildren(...[...types].map((type) => element("span", { style: `--hue:${hueOf(type)}` }, type)));
    trail.replaceChildren(...path.map((step, i) => element("button", { type: "button", onclick: () => zoom(path.slice(0, i + 1)) }, step.name)));
    describe(node.gathered ? path.slice(0, -1) : path);
  }

  // zoom goes to the last of nodes. A pattern has nothing inside: it is picked in its parent.
  function zoom(nodes) {
    const node = nodes.at(-1), target = node.children ? nodes : nodes.slice(0, -1);
    if (target.at(-1) !== path.at(-1)) {
      path = target;
      draw();
      map.querySelector("button")?.focus({ preventScroll: true });
    }
    describe(nodes);
    command.hidden = !node.command;
    command.firstChild.textContent = node.command ?? "";
  }

  const switches = Object.entries({ bytes: "Memory", keys: "Keys" }).filter(([field]) => root[field] > 0).map(([field, label]) => {
    const button = tool(label, () => {
      measure = field;
      for (const other of switches) other.ariaPressed = other === button;
      draw();
    });
    button.ariaPressed = field === measure;
    return button;
  });
  map.onkeydown = (event) => {
    const step = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 }[event.key];
    const tiles = [...map.querySelectorAll('[tabindex="0"]')];
    if (step) tiles.at((tiles.indexOf(event.target) + step) % tiles.length).focus();
    else if (["Escape", "Backspace"].includes(event.key) && path.length > 1) zoom(path.slice(0, -1));
    else return;
    event.preventDefault();
  };
  addCopyButton(command);
  map.before(element("div", { className: "tools" }, trail, ...switches));
  map.after(element("div", { className: "tools" }, readout, legend), command);
  map.hidden = false;
  draw();
  let width = map.clientWidth;
  new ResizeObserver(() => {
    if (width !== (width = map.clientWidth)) draw();
  }).observe(map);
}

document.querySelectorAll(".treemap").forEach(showTreemap);
