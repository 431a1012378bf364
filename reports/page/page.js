// @ts-check
/// <reference lib="dom" />
// The page works without this script. It copies commands, marks and scrolls to the chosen step, and follows a row.

// A longer word would not fit the line of a phone.
const longestWord = 32;

/**
 * Scrolls a box, and never the page, so that an item is clear of the box's edges and of what sticks to them.
 * @param {Element} box
 * @param {Element} item
 */
function reveal(box, item) {
  const outer = box.getBoundingClientRect(), inner = item.getBoundingClientRect();
  const corner = box.querySelector(".axis > b")?.getBoundingClientRect();
  const left = corner?.right ?? outer.left, top = corner?.bottom ?? outer.top;
  const right = outer.left + box.clientWidth, bottom = outer.top + box.clientHeight - (box.querySelector(".crowded .pinned")?.clientHeight ?? 0);
  if (inner.left < left || inner.right > right) box.scrollLeft += inner.left - left - (right - left - inner.width) * 0.75;
  if (inner.top < top || inner.bottom > bottom) box.scrollTop += inner.top - top - Math.max(0, bottom - top - inner.height) / 2;
}

/** @param {Element} root Keeps its lines from breaking at a hyphen, which would split an ID or a flag. */
function keepWords(root) {
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT), texts = [];
  for (let node; (node = walker.nextNode());) {
    if (node instanceof Text && node.data.includes("-") && !node.parentElement?.matches(".word")) texts.push(node);
  }
  for (const text of texts) {
    text.replaceWith(
      ...text.data.split(/(\s+)/).map((word) =>
        word.includes("-") && word.length <= longestWord
          ? Object.assign(document.createElement("span"), { className: "word", textContent: word })
          : word
      ),
    );
  }
}

/** @param {Element} panel Has each table that is too wide for it shown as a list. */
function fit(panel) {
  const tables = [...panel.querySelectorAll("table")];
  for (const table of tables) table.classList.remove("stacked");
  for (const table of tables.filter((table) => table.offsetWidth > panel.clientWidth + 1)) {
    table.classList.add("stacked");
    for (const cell of table.querySelectorAll("td")) {
      if (!cell.hasAttribute("colspan")) cell.dataset.label = table.rows[0].cells[cell.cellIndex].textContent ?? "";
    }
  }
}

/** @param {Element} trace */
function show(trace) {
  const chosen = trace.querySelector("input:checked");
  const panel = chosen?.nextElementSibling, panels = chosen?.parentElement;
  if (!chosen || !panel || !panels?.offsetWidth) return;
  for (const label of trace.querySelectorAll(".chosen")) label.classList.remove("chosen");
  for (const label of trace.querySelectorAll(`label[for="${chosen.id}"]`)) {
    label.classList.add("chosen");
    reveal(label.closest(".chart, .steps") ?? label, label);
  }
  keepWords(panel);
  fit(panel);
  // If the page became shorter while it is scrolled to its end, everything on the screen would move.
  panels.style.minHeight = `${panels.offsetHeight}px`;
}

/**
 * Keeps only the steps and leases that concern one row.
 * @param {Element} trace
 * @param {string} subject The row's number, or nothing for all of them.
 */
function follow(trace, subject) {
  /** @param {Element | null} element */
  const aside = (element) => subject !== "" && !element?.matches(`[data-of~="${subject}"]`);
  const steps = [...trace.querySelectorAll("input")];
  for (const step of steps) step.disabled = aside(step);
  for (const label of trace.querySelectorAll("label[for]")) {
    label.classList.toggle("aside", aside(document.getElementById(label.getAttribute("for") ?? "")));
  }
  for (const bar of trace.querySelectorAll(".chart [data-of]")) bar.classList.toggle("aside", aside(bar));
  for (const row of trace.querySelectorAll("tr[data-of]")) row.classList.toggle("followed", subject !== "" && !aside(row));
  const left = steps.filter((step) => !step.disabled);
  if (left.length > 0 && !left.some((step) => step.checked)) left[0].checked = true;
}

for (const trace of document.querySelectorAll(".trace")) {
  trace.querySelectorAll(".steps, .lease > b").forEach(keepWords);
  trace.querySelector(".follow")?.removeAttribute("hidden");
  trace.addEventListener("change", ({ target }) => {
    if (target instanceof HTMLSelectElement) follow(trace, target.value);
    show(trace);
  });
  // The radio buttons are fixed to the screen, so the browser does not scroll to one that the Tab key reaches.
  trace.querySelector(".panels")?.addEventListener("keyup", (event) => {
    if (event instanceof KeyboardEvent && event.key === "Tab") trace.querySelector(".steps")?.scrollIntoView({ block: "nearest" });
  });
  trace.closest("details")?.addEventListener("toggle", () => show(trace));
  addEventListener("resize", () => show(trace));
  show(trace);
}

for (const box of document.querySelectorAll(".replay")) {
  const button = box.querySelector("button");
  const command = box.querySelector("code");
  if (!button || !command) continue;
  button.hidden = false;
  button.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(command.textContent ?? "");
      button.textContent = "Copied";
    } catch {
      getSelection()?.selectAllChildren(command);
      button.textContent = "Press Ctrl+C";
    }
  });
  button.addEventListener("blur", () => (button.textContent = "Copy"));
}
