// Lists and grids that are one stop for Tab, with the arrow keys inside.
"use strict";

const ITEM = "[data-item]";

/** `choose` is given the item that was clicked or reached. In a grid, `columns()` is the step of up and down. */
function roving(box, choose, columns = null) {
  function go(item) {
    makeCurrent(box, item);
    item.focus({ preventScroll: true });
    choose(item);
  }
  box.addEventListener("click", event => {
    const item = event.target.closest(ITEM);
    if (item) go(item);
  });
  box.addEventListener("keydown", event => {
    const items = [...box.querySelectorAll(ITEM)],
      place = items.indexOf(event.target),
      down = columns?.() ?? 1;
    const steps = { ArrowUp: -down, ArrowDown: down, PageUp: -10 * down, PageDown: 10 * down, Enter: 0, " ": 0 };
    const step = { ...steps, Home: -Infinity, End: Infinity, ...(columns && { ArrowLeft: -1, ArrowRight: 1 }) }[
      event.key
    ];
    if (place < 0 || step === undefined || hasModifier(event)) return;
    event.preventDefault();
    const item = items[clamp(place + step, 0, items.length - 1)];
    item.scrollIntoView({ block: "nearest", inline: "nearest" });
    go(item);
  });
  return box;
}

/** The one that Tab stops at. */
function makeCurrent(box, item) {
  box.querySelector(`${ITEM}[tabindex="0"]`)?.setAttribute("tabindex", -1);
  item?.setAttribute("tabindex", 0);
}

/** Marks these, and no others. */
function markChosen(box, items) {
  for (const item of box.querySelectorAll('[aria-selected="true"]')) item.setAttribute("aria-selected", false);
  for (const item of items) item.setAttribute("aria-selected", true);
  if (items.length && !items.includes(document.activeElement)) makeCurrent(box, items[0]);
}

const hasModifier = event => event.ctrlKey || event.metaKey || event.altKey;

/** Runs the action for the event's key, if it has one and nothing else has taken the key. */
function act(event, actions) {
  if (event.defaultPrevented || hasModifier(event) || !Object.hasOwn(actions, event.key)) return;
  event.preventDefault();
  actions[event.key]();
}
