// Search by words, by a glob, or by a real key's name, which finds the key's pattern.

// What each placeholder is made of, and its least length. They are wider than the program's
// own rules, since a row too many does less harm than a key that is not found.
const PLACEHOLDERS = new Map(Object.entries({
  int: [/\d/, 1], timestamp: [/\d/, 10], yyyymmdd: [/\d/, 8], shorthex: [/[\da-f]/, 1], hex: [/[\da-f]/, 8], uuid: [/[\da-f-]/, 32],
  date: [/[\d./_-]/, 6], datetime: [/[\dtz .,:/+_-]/, 10], ip: [/[\da-f.:]/, 3], mac: [/[\da-f:.-]/, 12], email: [/[^:]/, 5],
  token: [/[\w+=/.-]/, 8], code: [/\w/, 8], alnum: [/\w/, 8], base64: [/[\w+=/-]/, 8], word: [/[^:/|#]/, 1], any: [/[^:/|#]/, 1],
  id: [/./, 1], binary: [/./, 1], rest: [/./, 0], redacted: [/./, 1],
}));
const JAVA_HEADER = /^\\xac\\xed\\x00\\x05t(\\x..|\\.|.){2}/;
const ANY_TEXT = { set: /./, repeats: true };

const unquoted = (name) => name.replace(/^"(.*?)"?$/, "$1");

// A shape is a list of steps. Each takes one {letter} or one member of a {set}, or any number if it {repeats}.
function shapeOfName(name) {
  return [...unquoted(name).matchAll(/\{(base64|[a-z]+)[\d-]*\}|./gu)].flatMap(([text, kind]) => {
    if (kind === "java") return [];
    if (kind === "brace") return [{ letter: "{" }];
    if (!PLACEHOLDERS.has(kind)) return [...text].map((letter) => ({ letter }));
    const [set, least] = PLACEHOLDERS.get(kind);
    return [...Array(least).fill({ set }), { set, repeats: true }];
  });
}

// Brackets stand for any one letter, which finds all that the glob does.
function shapeOfGlob(glob) {
  return glob.match(/\[[^\]]+\]|./gu).map((text) => {
    if (text === "*") return ANY_TEXT;
    return text === "?" || /^\[.+\]$/.test(text) ? { set: /./ } : { letter: text };
  });
}

// overlap reports whether some text has both shapes. With needsLetter it must take one of the
// name's own letters from the glob: else *session* would find every pattern with a {word}.
function overlap(glob, name, needsLetter) {
  const seen = new Set(), open = [[0, 0, !needsLetter]];
  while (open.length) {
    const [g, n, hasLetter] = open.pop(), state = (g * (name.length + 1) + n) * 2 + hasLetter;
    if (seen.has(state)) continue;
    seen.add(state);
    const a = glob[g], b = name[n];
    if (!a && !b && hasLetter) return true;
    if (a?.repeats) open.push([g + 1, n, hasLetter]);
    if (b?.repeats) open.push([g, n + 1, hasLetter]);
    if (a && b && (!a.letter || (b.letter ? a.letter === b.letter : b.set.test(a.letter)))) {
      open.push([g + !a.repeats, n + !b.repeats, hasLetter || Boolean(a.letter && b.letter)]);
    }
  }
  return false;
}

// searchable holds what a search reads of an item: its text, and the key or pattern that it is about.
function searchable(node, parts, name) {
  return { node, text: [...parts].map((part) => part.textContent).join(" ").toLowerCase(), name: name?.textContent.toLowerCase() };
}

function search(items, query) {
  query = query.trim().toLowerCase();
  const words = query.split(/\s+/), key = unquoted(query).replace(JAVA_HEADER, "");
  if (!key) return items;
  const fits = (item, shape, needsLetter) => item.name && overlap(shape, (item.shape ??= shapeOfName(item.name)), needsLetter);
  const glob = shapeOfGlob(key), exact = [...key].map((letter) => ({ letter })), begun = [...glob, ANY_TEXT];
  const isWord = /^\p{L}*$/u.test(key);
  const tests = [
    (item) => words.every((word) => item.text.includes(word)) || fits(item, glob, key[0] === "*" || isWord) || fits(item, exact, isWord),
    (item) => fits(item, begun, true),
    (item) => fits(item, glob, false) || item.name === "{other}",
  ];
  for (const test of tests) {
    const found = items.filter(test);
    if (found.length) return found;
  }
  return [];
}
