// Keeps the bytecode of pyright's two large scripts between runs. Node's own compile cache is taken
// before a script runs, when V8 has compiled next to none of its functions.
"use strict";

const { createHash } = require("crypto");
const fs = require("fs");
const { createRequire, wrap } = require("module");
const path = require("path");
const { Script } = require("vm");

const FOLDER = process.env.DIFFPROOF_BYTECODE_DIR;
const LARGE = ["pyright-internal.js", "vendor.js"];
const SEAL_BYTES = 32;

// V8 checks its version and flags, but would run damaged bytecode, or another source's or build's.
function seal(source, bytecode) {
  const engine = process.execPath + process.version;
  return createHash("sha256").update(engine).update(source).update(bytecode).digest();
}

function read(file, source) {
  try {
    const stored = fs.readFileSync(file);
    const bytecode = stored.subarray(SEAL_BYTES);
    return seal(source, bytecode).equals(stored.subarray(0, SEAL_BYTES)) ? bytecode : undefined;
  } catch {
    return undefined;
  }
}

// In place, since the seal also exposes a write that was cut short or met another.
function write(file, source, bytecode) {
  try {
    fs.writeFileSync(file, Buffer.concat([seal(source, bytecode), bytecode]));
  } catch {
    // The next run compiles again.
  }
}

const loadPlainly = require.extensions[".js"];

require.extensions[".js"] = (module, filename) => {
  if (!LARGE.includes(path.basename(filename))) {
    return loadPlainly(module, filename);
  }
  const source = fs.readFileSync(filename);
  const file = path.join(FOLDER, `${path.basename(filename, ".js")}.bytecode`);
  const cachedData = read(file, source);
  const script = new Script(wrap(source.toString()), { filename, cachedData });
  if (!cachedData || script.cachedDataRejected) {
    process.once("exit", () => write(file, source, script.createCachedData()));
  }
  const scope = [module.exports, createRequire(filename), module, filename, path.dirname(filename)];
  script.runInThisContext().apply(module.exports, scope);
};
