// The treemap of memory by pattern. Its data is a tree of
// {name, label, bytes, keys, size, detail, type, offers, children}; see treemap.go.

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

// showTreemap keeps one tile marked. The caption and the commands below the map are that tile's.
function showTreemap(map) {
  const root = JSON.parse(document.getElementById("treemap-data").textContent);
  const trail = element("nav", { className: "trail", ariaLabel: "Zoom level" });
  const readout = element("div", { className: "readout", ariaLive: "polite" });
  const legend = element("p", { className: "legend" });
  let path = [root], marked = null, size = null;
  let measure = root.bytes > 0 ? "bytes" : "keys";
  const drawn = new Map(); // from a node to its tile
  const hueOf = (type) => HUES.get(type) ?? OTHER_HUE;
  const amount = (node) => (measure === "bytes" && node.size) || counted(node.keys, "key");
  const detail = (node) => node.detail ?? counted(node.keys, "key");

  function mark(node) {
    marked = node;
    // Only this tile is a stop for Tab, so that the next one is its commands.
    for (const [other, tile] of drawn) Object.assign(tile, { ariaCurrent: other === node ? "true" : null, tabIndex: other === node ? 0 : -1 });
    const caption = element("p", { className: "caption" }, element("code", {}, node.name), " ", detail(node));
    keepWhole(caption);
    readout.replaceChildren(caption);
    if (node.offers) readout.append(offersOf(node.offers));
    if (node.children) readout.append(element("p", { className: "faint hint" }, "Select this tile, or press Enter, to see what is inside."));
  }

  // If the screen is too low for both, the marked tile wins.
  function bringIntoView() {
    readout.scrollIntoView({ block: "nearest" });
    drawn.get(marked).scrollIntoView({ block: "nearest" });
  }

  // tilesOf gathers the children that would be too small to see into one, which can be zoomed into.
  function tilesOf(node, box, isTop) {
    const children = node.children.filter((child) => child[measure] > 0).sort((a, b) => b[measure] - a[measure]);
    const smallest = (node[measure] * SMALLEST_AREA) / (box.w * box.h);
    const shown = children.filter((child, i) => child[measure] >= smallest || (isTop && i < 24 && child[measure] >= children[0][measure] / 8));
    const rest = children.slice(shown.length);
    if (rest.length > 1) {
      const sum = (field) => rest.reduce((total, child) => total + child[field], 0);
      shown.push({ name: counted(rest.length, "small part"), gathered: true, children: rest, bytes: sum("bytes"), keys: sum("keys") });
    } else {
      shown.push(...rest);
    }
    const tiles = shown.map((child) => ({ child, weight: child[measure] }));
    // The last tile at the top grows until it can be pressed, but never past the one before it.
    const [before, last] = tiles.slice(-2);
    if (isTop && last) last.weight = Math.max(last.weight, Math.min(2 * smallest, before.weight));
    return tiles;
  }

  function drawChildren(nodes, box, depth) {
    const tiles = tilesOf(nodes.at(-1), box, depth === 0).sort((a, b) => b.weight - a.weight);
    squarify(tiles.map((tile) => tile.weight), box).forEach((outer, i) => {
      const { child } = tiles[i], here = [...nodes, child];
      const x = outer.x + GAP / 2, y = outer.y + GAP / 2, w = outer.w - GAP, h = outer.h - GAP;
      if (w < 1 || h < 1) return;
      const inner = { x: x + GAP, y: y + TITLE_HEIGHT, w: w - 2 * GAP, h: h - TITLE_HEIGHT - GAP };
      const hasRoom = child.children && !child.gathered && depth < 2 && w > 90 && h > 3 * TITLE_HEIGHT;
      const nested = hasRoom && tilesOf(child, inner, false).some((tile) => !tile.child.gathered);
      const tile = element("button", {
        type: "button",
        className: nested ? "parent" : child.type ? "" : "rest",
        title: `${child.name}\n${detail(child)}`,
        ariaLabel: `${child.name}, ${detail(child)}`,
        onfocus: () => mark(child),
        onclick: () => {
          if (child.children) zoom(here);
          else mark(child);
          bringIntoView();
        },
      });
      // Shares of the map, not pixels: paper has another width, and no time to draw again.
      const across = (px) => `${(100 * px) / size.w}%`, down = (px) => `${(100 * px) / size.h}%`;
      tile.style.cssText = `left:${across(x)};top:${down(y)};width:${across(w)};height:${down(h)};--hue:${hueOf(child.type)};--depth:${depth}`;
      tile.classList.toggle("tall", !nested && w > 130 && h > 80);
      if (w > 36 && h > 20) tile.append(element("code", {}, child.label ?? child.name));
      if (!child.gathered && w > 36 && (nested || h > 40)) tile.append(element("span", {}, element("span", {}, amount(child))));
      drawn.set(child, tile);
      if (nested) drawChildren(here, inner, depth + 1);
    });
  }

  function draw() {
    size = { w: map.clientWidth, h: map.clientHeight };
    drawn.clear();
    drawChildren(path, { x: 0, y: 0, ...size }, 0);
    map.replaceChildren(...drawn.values());
    const filled = [...drawn.keys()].filter((node) => !drawn.get(node).matches(".parent"));
    const types = new Set(filled.map((node) => node.type).filter(Boolean));
    legend.replaceChildren(...[...types].map((type) => element("span", { style: `--hue:${hueOf(type)}` }, type)));
    const stepBack = (step, i) => element("button", { type: "button", onclick: () => zoom(path.slice(0, i + 1)) }, step.label ?? step.name);
    trail.replaceChildren(...path.map(stepBack));
    mark(drawn.has(marked) ? marked : (filled.find((node) => node.type) ?? filled[0] ?? path.at(-1)));
  }

  function zoom(nodes) {
    path = nodes;
    draw();
    drawn.get(marked)?.focus({ preventScroll: true });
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
    const tiles = [...drawn.values()];
    if (step) tiles.at((tiles.indexOf(event.target) + step) % tiles.length).focus();
    else if (["Escape", "Backspace"].includes(event.key) && path.length > 1) zoom(path.slice(0, -1));
    else return;
    bringIntoView();
    event.preventDefault();
  };
  const hint = element("p", { className: "faint hint" }, "Select a tile to see its figures or to zoom in. Keyboard: arrows, Enter and Escape.");
  map.before(hint, element("div", { className: "tools" }, trail, legend, ...switches));
  map.after(readout);
  map.hidden = false;
  draw();
  onNewWidth(map, draw);
}
