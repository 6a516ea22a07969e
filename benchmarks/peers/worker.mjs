// As `play` in worker.py, for the scene and the instances that are in the working folder.
import { readFileSync } from "node:fs";
import process from "node:process";
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";
import { crc32 } from "node:zlib";

const { loadScene } = await import(pathToFileURL("partsort.mjs"));
const scene = await loadScene(readFileSync("scene.pscene"));
const instances = JSON.parse(readFileSync("instances.json", "utf8"));
for await (const line of createInterface({ input: process.stdin })) {
  const [time, eye, sums] = JSON.parse(line).slice(3);
  const { sprites, draws } = scene.frame(time, { eye, forward: [0, 0, -1] }, instances);
  console.log(sums ? crc32(draws, crc32(sprites)) : 0);
}
