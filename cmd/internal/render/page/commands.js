// Commands to copy, and those of a row or tile. Their data is offerData in offers_page.go.

const offerData = JSON.parse(document.getElementById("offers-data")?.textContent ?? "null");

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
  command.prepend(button);
  return command;
}

// prose sets what stands between backticks as code.
function prose(text) {
  return text.split("`").map((piece, i) => (i % 2 ? element("code", {}, piece) : piece));
}

// offersOf lists the commands of a row, by its number from 1.
function offersOf(number) {
  const { word, forms } = offerData.rows[number - 1];
  const list = element("div", { className: "offers" });
  for (const { purpose, pieces } of forms.map((form) => offerData.forms[form])) {
    list.append(element("p", { className: pieces ? "" : "faint" }, ...prose(purpose)));
    if (pieces) list.append(addCopyButton(element("div", { className: "command" }, element("code", {}, pieces.join(word)))));
  }
  keepWhole(list);
  return list;
}
