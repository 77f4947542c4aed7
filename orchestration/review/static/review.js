// The review page's keys, and the sending of decisions. The server checks everything again.
"use strict";

const one = (selector) => document.querySelector(selector);
const all = (selector) => [...document.querySelectorAll(selector)];
const NAME = "roadproof.reviewer";

function showName() {
  const name = localStorage.getItem(NAME);
  Object.assign(one("#reviewer"), { hidden: !name, textContent: name });
}

/** Resolves to the reviewer's name, which is null if they have never given one. */
function askName() {
  const dialog = one("#naming");
  one("#name").value = localStorage.getItem(NAME) ?? "";
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      if (dialog.returnValue) localStorage.setItem(NAME, one("#name").value.trim());
      showName();
      resolve(localStorage.getItem(NAME));
    };
  });
}

/** A key presses, or goes to, the visible element that names it in `data-key`. */
function onKey(event) {
  // A key held down must not accept one case after another.
  if (event.repeat || event.ctrlKey || event.metaKey || event.altKey || one("dialog[open]")) return;
  const field = event.target.closest("input, select");
  if (field && event.key === "Escape") return field.blur();
  const key = event.key.toLowerCase();
  // In a list, letters choose a value, and digits do so only where a value starts with one.
  const toCall = field?.options && /^\d$/.test(key) && ![...field.options].some((o) => o.text[0] === key);
  const target = all("[data-key]").find((el) => el.dataset.key === key && el.offsetParent);
  if (!target || (field && !toCall)) return;
  event.preventDefault();
  if (target.matches("input, select")) target.focus();
  else target.click();
}

function deciding(form) {
  const [quote, why, narrative] = ["#quote", "#why", "#narrative"].map(one);
  const lists = all("select[data-call]");
  const edited = () => lists.filter((list) => list.value !== list.dataset.standing);
  let busy = false;

  function refresh() {
    const changed = edited();
    for (const list of lists) list.classList.toggle("edited", changed.includes(list));
    for (const el of all("[data-when]")) {
      el.hidden = (el.dataset.when === "changed") !== changed.length > 0;
    }
  }

  function complain(message, stale = false) {
    one("#problem span").textContent = message;
    one("#problem a").hidden = !stale;
    one("#problem").hidden = false;
    if (stale) one("#problem a").focus();
  }

  async function send(decision, then) {
    if (busy) return;
    busy = true;
    try {
      const by = localStorage.getItem(NAME) ?? (await askName());
      if (by) {
        const { record, after, shown } = form.dataset;
        const seen = { record_id: JSON.parse(record), after: Number(after), shown };
        const response = await fetch(form.action, {
          method: "POST",
          headers: { "Content-Type": "application/json" },
          body: JSON.stringify({ ...seen, by, why: why.value, ...decision }),
        });
        if (response.ok) return location.assign(then);
        complain((await response.json()).error, response.status === 409);
      }
    } catch {
      complain("The server did not confirm this. Check that `roadproof serve` is running, and try again.");
    }
    busy = false;
  }

  /** Goes to what a change still lacks, or else saves it. */
  function advance() {
    if (!edited().length) return document.activeElement.blur();
    const lacking = [quote, why].find((field) => field && !field.value.trim());
    if (lacking) return lacking.focus();
    const changes = Object.fromEntries(edited().map((list) => [list.dataset.call, list.value || null]));
    send({ changes, quote: quote?.value ?? "" }, form.dataset.next);
  }

  const accept = () => send({}, form.dataset.next);
  const actions = {
    accept,
    save: advance,
    undo: () => send({ undo: true }, form.dataset.here),
    take() {
      for (const list of all("select[data-read]")) list.value = list.dataset.read;
      refresh();
      point(one("select[data-read]"));
      (quote ?? why).focus();
    },
    add() {
      one("#spare").hidden = false;
      one("#add").hidden = true;
      one("#spare select").focus();
    },
  };
  for (const [id, action] of Object.entries(actions)) one(`#${id}`)?.addEventListener("click", action);
  for (const button of all("[data-label]")) {
    button.addEventListener("click", () => send({ changes: { label: button.dataset.label } }, form.dataset.next));
  }

  let pointed = null;
  /** Picks out one call's evidence in the narrative. */
  function point(list) {
    pointed = list;
    for (const mark of all("mark")) {
      mark.classList.toggle("pointed", JSON.parse(mark.dataset.calls).includes(list.dataset.call));
    }
  }
  for (const list of lists) list.addEventListener("focus", () => point(list));

  form.addEventListener("change", refresh);
  form.addEventListener("reset", () => setTimeout(refresh));
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.isComposing || !event.target.matches("input, select")) return;
    event.preventDefault();
    if (event.repeat) return;
    if (event.target === why && !edited().length) accept();
    else advance();
  });

  if (quote) {
    const tidy = (text) => text.trim().replace(/\s+/g, " ");
    const quotable = JSON.parse(quote.dataset.quotable);
    quote.addEventListener("keydown", (event) => {
      const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
      if (!step) return;
      event.preventDefault();
      const at = quotable.indexOf(quote.value);
      const own = quotable.indexOf(tidy(pointed?.dataset.evidence ?? ""));
      const first = step > 0 ? Math.max(own, 0) : -1;
      quote.value = quotable.at(at < 0 ? first : (at + step) % quotable.length);
    });
    document.addEventListener("selectionchange", () => {
      const selection = getSelection();
      const inside = [selection.anchorNode, selection.focusNode].every((n) => narrative.contains(n));
      if (inside && !selection.isCollapsed) quote.value = tidy(selection.toString());
    });
    narrative.addEventListener("click", ({ target }) => {
      if (target.matches("mark") && getSelection().isCollapsed) quote.value = tidy(target.textContent);
    });
  }
  refresh();
}

showName();
one("#reviewer").addEventListener("click", askName);
document.addEventListener("keydown", onKey);
if (one("#decision")) deciding(one("#decision"));
// A page restored by the Back button would show a record as it no longer is.
addEventListener("pageshow", (event) => event.persisted && location.reload());
