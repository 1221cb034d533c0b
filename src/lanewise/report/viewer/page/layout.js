// Finds a place for each unit, module and switch of any hierarchy, and the links between them.
"use strict";

const BOX_HEIGHT = 30,
  LEAST_BOX = 21,
  MOST_BOX = 220,
  GROUP_GAP = 22,
  LEVEL_GAP = 62,
  SWITCH_GAP = 46;

/** Rows of groups of boxes: the units, and then the modules by their distance from main memory. */
function levelsOf({ modules, entrances }) {
  const heights = [];
  // A module comes before those below it.
  for (let at = modules.length - 1; at >= 0; at--)
    heights[at] = largest(modules[at].below.map(below => heights[below] + 1));
  const boxes = modules.map((module, number) => ({ module, number, group: module.table, height: heights[number] }));
  const units = entrances.map(entrance => ({ entrance, group: entrance.core }));
  const firstUse = new Map();
  for (const number of [...entrances.flatMap(it => it.modules), ...modules.flatMap(it => it.below)]) {
    if (!firstUse.has(modules[number].table)) firstUse.set(modules[number].table, firstUse.size);
  }
  const levels = [...groupBy(boxes, box => box.height)]
    .sort(([one], [other]) => other - one)
    .map(([, level]) =>
      [...groupBy(level, box => box.group).values()].sort(
        ([one], [other]) => firstUse.get(one.group) - firstUse.get(other.group),
      ),
    );
  return { boxes, units, levels: [[...groupBy(units, unit => unit.group).values()], ...levels] };
}

function spread(groups, width) {
  const count = sum(groups.map(group => group.length));
  const isBar = groups.flat().every(box => box.module?.channels.length);
  const pitch = Math.min((width - GROUP_GAP * (groups.length - 1)) / count, isBar ? Infinity : MOST_BOX + 24);
  let x = (width - pitch * count - GROUP_GAP * (groups.length - 1)) / 2;
  for (const group of groups) {
    for (const box of group) {
      Object.assign(box, { x: x + pitch / 2, width: pitch - clamp(pitch * 0.14, 3, 12), reach: BOX_HEIGHT / 2, isBar });
      x += pitch;
    }
    x += GROUP_GAP;
  }
}

/** A mesh keeps its rows, and any other network gets one for each step from the upper end nodes. */
function switchRows(network, ends) {
  const switches = network.nodes
    .filter(([, kind]) => kind !== "end")
    .map(([name, kind, position]) => ({ name, kind, position }));
  const steps = stepsFrom(
    network,
    [...ends].filter(([, boxes]) => boxes[0].isUpper).map(([name]) => name),
  );
  const rows = groupBy(switches, it => (it.position.length ? (it.position[1] ?? 0) : (steps.get(it.name)?.count ?? 0)));
  return [...rows]
    .sort(([one], [other]) => one - other)
    .map(([, row]) => row.sort((one, other) => (one.position[0] ?? 0) - (other.position[0] ?? 0)));
}

/** For each node that can be reached, the number of links on a shortest way there, and the node before it. */
function stepsFrom(network, sources) {
  network.onward ??= groupBy(network.links, ([source]) => source);
  const steps = new Map(sources.map(name => [name, { count: 0 }]));
  for (const [name, { count }] of steps) {
    for (const [, next] of network.onward.get(name) ?? [])
      if (!steps.has(next)) steps.set(next, { count: count + 1, before: name });
  }
  return steps;
}

class Layout {
  constructor(memory, room) {
    const { boxes, units, levels } = levelsOf(memory);
    Object.assign(this, { memory, boxes, units, levels, networks: new Map(), _routes: new Map() });
    // A row that is too long scrolls, and the others stay in sight.
    const widthOf = groups => Math.max(room, sum(groups.map(group => group.length * LEAST_BOX + GROUP_GAP)));
    this.width = largest(levels.map(widthOf));
    this._room = room;
    let y = 18 + BOX_HEIGHT / 2;
    for (const groups of levels) {
      const names = new Set(
        groups
          .flat()
          .map(box => box.module?.network)
          .filter(name => name && memory.networks[name] && !this.networks.has(name)),
      );
      y += largest(
        [...names].map((name, place) => this._placeNetwork(name, y, (place * room) / names.size, room / names.size)),
      );
      spread(groups, widthOf(groups));
      for (const box of groups.flat()) box.y = y;
      y += BOX_HEIGHT + LEVEL_GAP - 14 * (groups === levels[0]);
    }
    this.height = y - LEVEL_GAP - BOX_HEIGHT / 2 + 6;
    this._alignUnits();
    for (const placed of this.networks.values()) this._fitBar(placed);
  }

  /** Each stands over its data cache, where it has one to itself. */
  _alignUnits() {
    const firsts = this.units.map(unit => this.boxes[unit.entrance.modules[0]]);
    if (new Set(firsts).size < firsts.length || firsts.some(box => box.y !== firsts[0].y)) return;
    this.units.forEach((unit, place) => Object.assign(unit, { x: firsts[place].x, width: firsts[place].width }));
  }

  /** A crossbar or a bus that has its row to itself spans just what is joined to it. */
  _fitBar({ switches, boxes }) {
    const [bar] = switches.values();
    if (!bar?.isBar || bar.width < this._room - 8) return;
    const left = boxes.reduce((least, box) => Math.min(least, box.x - box.width / 2), Infinity);
    const right = largest(boxes.map(box => box.x + box.width / 2));
    Object.assign(bar, { x: (left + right) / 2, width: right - left + 1 });
  }

  /** Returns the height that it takes. */
  _placeNetwork(name, y, left, width) {
    const network = this.memory.networks[name];
    const uppers = this.boxes.filter(box => box.module.below.some(below => this.boxes[below].module.network === name));
    const lowers = this.boxes.filter(box => box.module.network === name);
    const ends = groupBy(
      [
        ...uppers.map(box => ({ box, node: box.module.lower_node, isUpper: true })),
        ...lowers.map(box => ({ box, node: box.module.upper_node, isUpper: false })),
      ],
      end => end.node,
    );
    const rows = switchRows(network, ends),
      switches = new Map(),
      isBar = rows.flat().length === 1;
    rows.forEach((row, down) =>
      row.forEach((each, across) => {
        const place = { x: left + ((across + 0.5) * width) / row.length, y: y - 14 + down * SWITCH_GAP };
        switches.set(each.name, { ...each, ...place, isBar, width: isBar ? width - 8 : 20, reach: 10 });
      }),
    );
    this.networks.set(name, {
      network,
      switches,
      boxes: [...uppers, ...lowers],
      pointOf: node => switches.get(node) ?? ends.get(node)?.[0].box,
    });
    return rows.length * SWITCH_GAP + 14;
  }

  /** The curves on a shortest way from one module to another. The simulated message may take another of that length. */
  route(from, to) {
    const key = `${from} ${to}`;
    if (!this._routes.has(key)) {
      const points = this._waypoints(this.boxes[from], this.boxes[to]);
      this._routes.set(
        key,
        points.slice(1).map((point, place) => curveBetween(points[place], point)),
      );
    }
    return this._routes.get(key);
  }

  _waypoints(from, to) {
    const isBelow = (upper, lower) => upper.module.below.includes(lower.number);
    const lower = isBelow(from, to) ? to : isBelow(to, from) ? from : this.boxes[from.module.below[0]];
    const placed = this.networks.get(lower?.module.network),
      nodeOf = box => (box === lower ? box.module.upper_node : box.module.lower_node);
    const points = [];
    if (placed) {
      const steps = stepsFrom(placed.network, [nodeOf(from)]);
      for (let node = steps.get(nodeOf(to))?.before; placed.switches.has(node); node = steps.get(node).before)
        points.unshift(placed.switches.get(node));
    }
    return [from, ...points, to];
  }
}

/** A cubic curve's four points. The two directions of a link run side by side. */
function curveBetween(from, to) {
  const along = (bar, other) =>
    bar.isBar && bar.width > other.width ? clamp(other.x, bar.x - bar.width / 2 + 6, bar.x + bar.width / 2 - 6) : bar.x;
  if (from.y === to.y) {
    const way = Math.sign(to.x - from.x),
      [start, end] = [from.x + (way * from.width) / 2, to.x - (way * to.width) / 2];
    const y = from.y + 2.5 * way,
      bow = y + way * Math.max(Math.abs(end - start) - 260, 0) * 0.035;
    return [
      [start, y],
      [start + (end - start) / 4, bow],
      [end - (end - start) / 4, bow],
      [end, y],
    ];
  }
  const way = Math.sign(to.y - from.y),
    [start, end] = [along(from, to) - 2.5 * way, along(to, from) - 2.5 * way];
  const [top, bottom] = [from.y + way * from.reach, to.y - way * to.reach],
    middle = (top + bottom) / 2;
  return [
    [start, top],
    [start, middle],
    [end, middle],
    [end, bottom],
  ];
}

function pointOn(curves, progress) {
  const place = clamp(progress, 0, 0.999) * curves.length,
    t = place % 1,
    u = 1 - t;
  const weights = [u * u * u, 3 * u * u * t, 3 * u * t * t, t * t * t];
  return [0, 1].map(axis => sum(curves[Math.floor(place)].map((point, at) => weights[at] * point[axis])));
}
