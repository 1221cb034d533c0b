// Makes elements. Strings only ever become text nodes or attribute values, so no name or source line is read as markup.
"use strict";

/** `kind` is a tag with its classes, as in "td.number". A plain object among the contents has attributes. */
function html(kind, ...contents) {
  return dressed(document.createElement(kind.split(".")[0]), kind, contents);
}

function svg(kind, ...contents) {
  return dressed(document.createElementNS("http://www.w3.org/2000/svg", kind.split(".")[0]), kind, contents);
}

function dressed(element, kind, contents) {
  if (kind.includes(".")) element.setAttribute("class", kind.split(".").slice(1).join(" "));
  if (contents[0]?.constructor === Object) {
    for (const [name, value] of Object.entries(contents.shift())) {
      if (name.startsWith("on")) element[name] = value;
      else if (value != null) element.setAttribute(name, value);
    }
  }
  return fill(element, contents);
}

/** Replaces its children. Arrays are flattened, and null, false and "" are left out. */
function fill(element, ...contents) {
  if (element.firstChild) element.replaceChildren();
  for (const child of contents.flat(Infinity)) {
    if (child != null && child !== false && child !== "") element.append(child);
  }
  return element;
}

function card(name, title, aside, ...contents) {
  const heading = html("div.heading", html("h2", title), aside && html("span.aside", aside));
  return html("section.card", { id: name }, heading, contents);
}

/** A heading that starts with ">" is that of a column of numbers. */
function table(headings, rows) {
  const kind = (tag, column) => tag + (headings[column].startsWith(">") ? ".number" : "");
  const head = html(
    "tr",
    headings.map((text, column) => html(kind("th", column), text.replace(/^>/, ""))),
  );
  const body = rows.map(cells =>
    html(
      "tr",
      cells.map((cell, column) => html(kind("td", column), [cell])),
    ),
  );
  return html("table", html("thead", head), html("tbody", body));
}

function button(label, tip, onclick) {
  return html("button", { onclick, "aria-label": tip, "data-tip": tip }, label);
}

function picker(label, names, chosen, choose) {
  const options = names.map((name, place) => html("option", { selected: place === chosen ? "" : null }, name));
  return html("select", { "aria-label": label, onchange: event => choose(event.target.selectedIndex) }, options);
}

/** A box whose content is drawn for its size, and again when that may have changed or `redraw` is called. */
function fitted(kind, draw) {
  const box = html(kind);
  let width = 0,
    windowHeight = 0;
  box.redraw = () => width && fill(box, draw(width));
  box.fit = () => {
    if (!box.clientWidth || (box.clientWidth === width && innerHeight === windowHeight)) return;
    [width, windowHeight] = [box.clientWidth, innerHeight];
    box.redraw();
  };
  box.classList.add("fitted");
  return box;
}

function fitAll() {
  for (const box of document.querySelectorAll(".fitted")) box.fit();
}

/** Scrolls only the box, and only if the element is out of sight. */
function reveal(box, element) {
  const outer = box.getBoundingClientRect(),
    inner = element.getBoundingClientRect();
  if (inner.top < outer.top + 32 || inner.bottom > outer.bottom)
    box.scrollTop += inner.top - outer.top - outer.height / 3;
}
