// Shows an element's data-tip while it is pointed at or has the keyboard's focus.
"use strict";

const tip = document.getElementById("tip");

function showTip(text, x, y) {
  tip.hidden = !text;
  if (!text) return;
  tip.textContent = text;
  const { offsetWidth: width, offsetHeight: height } = tip;
  tip.style.left = `${clamp(x + 14, 4, document.documentElement.clientWidth - width - 4)}px`;
  tip.style.top = `${y + 18 + height > innerHeight ? y - height - 12 : y + 18}px`;
}

/** An element's `tipAt` works the text out only when it is wanted. */
function tipOf(target, event) {
  for (let element = target; element instanceof Element; element = element.parentNode) {
    const text = element.tipAt?.(event) ?? element.dataset.tip;
    if (text) return text;
  }
  return "";
}

addEventListener("pointermove", event => showTip(tipOf(event.target, event), event.clientX, event.clientY));
addEventListener("focusin", ({ target }) => {
  const box = target.getBoundingClientRect();
  showTip(target.matches(":focus-visible") && target.dataset.tip, box.left, box.bottom - 12);
});
for (const name of ["scroll", "pointerdown", "keydown", "pointerleave"]) {
  document.documentElement.addEventListener(name, () => showTip(""), name !== "pointerleave");
}
addEventListener("scroll", () => showTip(""));
