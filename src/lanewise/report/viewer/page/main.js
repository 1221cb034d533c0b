// Chooses the view, the run and the kernel.
"use strict";

const hasPipeline = app => app.profile && app.run.window?.pipelines.length > 0;

/** `make` returns the view's element, and may add `shown` and `keys`. A view is made when it is first wanted. */
const VIEWS = [
  { name: "Compare", make: compareOf, isOffered: app => app.page.runs.length > 1, subject: app => app.page },
  { name: "Overview", make: overviewOf, isOffered: () => true, subject: app => app.profile },
  { name: "Source", make: sourceOf, isOffered: app => app.profile?.parts.length > 0, subject: app => app.profile },
  { name: "Pipeline", make: pipelineOf, isOffered: hasPipeline, subject: app => app.run },
  {
    name: "Memory",
    make: memoryOf,
    isOffered: app => hasPipeline(app) && app.run.window.memories.length > 0,
    subject: app => app.run,
  },
];

class App {
  constructor(page) {
    this.page = page;
    this.subjects = page.runs.flatMap(run => run.profiles.map(profile => ({ run, profile })));
    this.run = page.runs[0];
    this.profile = this.run.profiles[0];
    this._made = new Map();
    this._tabs = roving(
      document.getElementById("tabs"),
      tab => this.show(tab.dataset.item),
      () => 1,
    );
    // After a click the arrow keys belong to the view, and not to the tabs.
    this._tabs.addEventListener(
      "click",
      event => event.detail && document.getElementById("view").focus({ preventScroll: true }),
    );
    this._drawHeader();
  }

  cycleBar() {
    return (this._bar ??= new CycleBar(this.run));
  }

  show(name, place) {
    const view = this._offered.find(each => each.name === name) ?? this._offered[0],
      subject = view.subject(this);
    if (!this._made.has(view) || this._made.get(view).subject !== subject)
      this._made.set(view, { subject, ...view.make(this) });
    this._bar?.pause();
    this.name = view.name;
    this._current = this._made.get(view);
    fill(document.getElementById("view"), this._current.element).setAttribute("aria-label", view.name);
    markChosen(
      this._tabs,
      [...this._tabs.children].filter(tab => tab.dataset.item === view.name),
    );
    document.body.dataset.view = view.name;
    this._current.shown?.(place);
    if (document.activeElement === document.body && this._made.size > 1)
      document.getElementById("view").focus({ preventScroll: true });
    fitAll();
    showTip("");
    scrollTo(0, 0);
    // A notebook's frame has no address of its own.
    if (window === top) history.replaceState(null, "", `#${view.name.toLowerCase()}`);
  }

  showProfile(run, profile) {
    Object.assign(this, { run, profile });
    this._drawHeader();
    this.show(this.name);
  }

  showSource(file, line) {
    const has = profile => profile.parts.some(part => keyOf(part) === keyOf({ file, line }));
    const owner = [this.profile, ...this.run.profiles].find(has);
    if (owner && owner !== this.profile) this.showProfile(this.run, owner);
    this.show("Source", { file, line });
    document.querySelector('#lines [aria-selected="true"]')?.focus({ preventScroll: true });
  }

  showTick(tick) {
    this.cycleBar().tick = tick;
    this.show("Pipeline");
  }

  keys(event) {
    if (
      event.target.matches("select, input[type=number], dialog *") ||
      (event.target.matches("input") && event.key.startsWith("Arrow"))
    )
      return;
    const views = Object.fromEntries(this._offered.map((view, place) => [place + 1, () => this.show(view.name)]));
    act(event, { ...views, t: switchTheme, "?": showKeys });
    this._current.keys?.(event);
  }

  _drawHeader() {
    const { page, subjects } = this,
      box = document.getElementById("subject"),
      hadFocus = box.contains(document.activeElement);
    this._offered = VIEWS.filter(view => view.isOffered(this));
    fill(
      this._tabs,
      this._offered.map(view =>
        html("button", { role: "tab", "data-item": view.name, "aria-selected": false, tabindex: -1 }, view.name),
      ),
    );
    const names = subjects.map(
      ({ run, profile }) =>
        (page.runs.length > 1 ? `${SIDES[page.runs.indexOf(run)]} · ${run.name}: ` : "") + profile.name,
    );
    const choose = place => this.showProfile(subjects[place].run, subjects[place].profile);
    fill(
      box,
      page.runs.length === 1 && html("span.quiet", this.run.name),
      subjects.length > 1 &&
        picker(
          "Kernel",
          names,
          subjects.findIndex(each => each.profile === this.profile),
          choose,
        ),
    );
    if (hadFocus) box.lastChild.focus();
  }
}

function switchTheme() {
  const { dataset } = document.documentElement;
  dataset.theme = dataset.theme === "dark" ? "light" : "dark";
}

function showKeys() {
  document.getElementById("keys").showModal();
}

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
prefersDark.onchange = () => (document.documentElement.dataset.theme = prefersDark.matches ? "dark" : "light");
prefersDark.onchange();

const app = new App(JSON.parse(document.getElementById("data").textContent));
document.getElementById("theme").onclick = switchTheme;
document.getElementById("help").onclick = showKeys;
addEventListener("keydown", event => app.keys(event));
new ResizeObserver(() => requestAnimationFrame(fitAll)).observe(document.body);
onhashchange = () => app.show(capital(location.hash.slice(1)));
onhashchange();
