// The viewer's second thread. It has the core play each frame and order it for each pane, so that
// the page never waits. An order is a Uint32Array of DRAW rows.

import { _startCore } from "./partsort.js";

const DRAW_WORDS = 3;
const SPRITE_BYTES = 48;
const NO_DRAWS = new Uint32Array(0);

let core;
let panesKeepRows = [];
let cloud = { count: 0, addresses: [] };
let lastOrders = [];

// The draws whose rows are in `rows`, under their numbers there. A missing one is -1.
function renumbered(draws, rows) {
  const kept = new Uint32Array(draws.length);
  let length = 0;
  for (let i = 0; i < draws.length; i += DRAW_WORDS) {
    if (!(rows[draws[i]] >= 0)) continue;
    kept[length++] = rows[draws[i]];
    kept[length++] = draws[i + 1];
    kept[length++] = draws[i + 2];
  }
  return kept.slice(0, length);
}

// For a table whose rows are draws already: each draw takes its share of its row's share.
function withinShares(draws, shares) {
  const numbers = new Float32Array(draws.buffer);
  for (let i = 0; i < draws.length; i += DRAW_WORDS) {
    const [start, end] = shares.subarray(2 * draws[i]);
    for (const word of [i + 1, i + 2]) numbers[word] = start + (end - start) * numbers[word];
  }
  return draws;
}

function takeCloud({ sprites, positions, ids, emitters, shares, ownDraws }) {
  for (const address of cloud.addresses.splice(0)) core.exports.return_memory(address);
  cloud = { count: emitters.length / 4, addresses: [], shares, ownDraws };
  for (const list of [sprites, positions, ids, emitters])
    cloud.addresses.push(list ? core.put(list) : 0);
  core.call("take_cloud", cloud.count, ...cloud.addresses);
}

function playFrame(timeUs, camera) {
  core.play(timeUs, camera, null, true);
  core.call("take_frame");
  const sprites = core.read("last_sprites");
  cloud = { count: sprites.length / SPRITE_BYTES, addresses: cloud.addresses };
  return sprites;
}

// `given` is what the kernel made of a user's function, if the pane has one.
function orderPane(pane, camera, given) {
  if (given) return { ...given, order: given.draws ? new Uint32Array(given.draws.buffer) : null };
  if (panesKeepRows[pane] && cloud.ownDraws)
    return { order: new Uint32Array(cloud.ownDraws.buffer), ms: 0 };
  const start = performance.now();
  try {
    core.call("order_cloud", pane, new Float64Array([...camera.eye, ...camera.forward]));
  } catch (error) {
    return { order: null, error: error.message };
  }
  const ms = performance.now() - start;
  const order = new Uint32Array(core.read("last_draws").buffer);
  if (cloud.shares) withinShares(order, new Float32Array(cloud.shares.buffer));
  return { order, ms };
}

const calls = {
  // The steady order keeps its history from one source to the next.
  async open({ scene, panes, mostSide }) {
    core ??= await _startCore();
    panes.forEach(({ order }, pane) => {
      if (order) core.call("choose_order", pane, order, order.length);
    });
    panesKeepRows = panes.map(({ keepsRows }) => keepsRows);
    return { isSrgb: core.load(scene), ...core.gpuData(mostSide) };
  },

  // With neither a time nor a cloud, the last frame is ordered again. A pane's pop is the change
  // from `before` to `shared`, which are both of the particles that the two frames share.
  show({ timeUs, newCloud, camera, given }) {
    const lastCount = cloud.count;
    const sprites = timeUs === undefined ? null : playFrame(timeUs, camera);
    if (newCloud) takeCloud(newCloud);
    const rowsNow = sprites || newCloud ? new Int32Array(core.read("moved_rows").buffer) : null;
    const survivors = rowsNow && new Int32Array(cloud.count).fill(-1);
    rowsNow?.forEach((row) => row >= 0 && (survivors[row] = row));

    const results = panesKeepRows.map((_, pane) => orderPane(pane, camera, given[pane]));
    const panes = results.map(({ order, ms, error }, pane) => {
      const before = lastOrders[pane];
      if (!order || !before) return { order: order ?? NO_DRAWS, ms, error };
      if (!rowsNow) return { order, ms, before };
      if (rowsNow.length !== lastCount) return { order, ms }; // the core could not follow them
      const shared = renumbered(order, survivors);
      return { order, ms, shared, before: renumbered(before, rowsNow) };
    });
    lastOrders = results.map(({ order }) => order);
    return { sprites, count: cloud.count, panes };
  },
};

globalThis.onmessage = async ({ data: [name, request] }) => {
  try {
    const result = await calls[name](request);
    const large = [result.sprites, ...(result.atlas?.mipmaps ?? [])].filter(Boolean);
    globalThis.postMessage({ result }, large.map(({ buffer }) => buffer));
  } catch (error) {
    globalThis.postMessage({ error: error.message });
  }
};
