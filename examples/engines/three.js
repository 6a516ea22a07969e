// three.js's render list, for `partsort check sorter`: node three.js PATH/TO/build/three.js
// deno-lint-ignore-file no-undef -- Node supplies require and process.
const fs = require("fs");
const readline = require("readline");

// The list is private to WebGLRenderer, which needs a browser. So it is exported here.
const THREE = {};
const source = fs.readFileSync(process.argv[2], "utf8");
const opened = source.replace("exports.REVISION =", "exports.RenderList = WebGLRenderList; $&");
new Function("exports", "module", opened)(THREE, {});

const material = new THREE.SpriteMaterial({ transparent: true });
const list = new THREE.RenderList();

readline.createInterface({ input: process.stdin }).on("line", (line) => {
  const { view_depth: depths, emission_order: births } = JSON.parse(line);
  // Sprites are made in order of birth, and reach the list in the order of the rows.
  const sprites = [];
  for (const row of [...births.keys()].sort((a, b) => births[a] - births[b]))
    sprites[row] = Object.assign(new THREE.Sprite(material), { row });
  list.init();
  sprites.forEach((sprite, row) => list.push(sprite, sprite.geometry, material, 0, depths[row]));
  list.sort();
  console.log(JSON.stringify({ order: list.transparent.map((item) => item.object.row) }));
});
