// Reading a fix's patch, and applying it by its line numbers.

/** @typedef {{ start: number, rows: string[] }} Hunk `start` counts from 0. */

/**
 * A removed line can start with two dashes, so a header is told by what follows it.
 * @param {string[]} lines
 * @param {number} at
 */
export function isHeader(lines, at) {
  return ["--- ", "+++ ", "@@"].every((start, ahead) => lines[at + ahead]?.startsWith(start));
}

/**
 * Git quotes a name that has unusual bytes, and writes those in octal.
 * @param {string} header The line that starts with pluses.
 */
export function pathIn(header) {
  const name = header.slice("+++ ".length).replace(/\t$/, "");
  if (!name.startsWith('"')) return name.slice("b/".length);
  const escaped = name.slice('"b/'.length, -1).replace(/\\([0-7]{3}|.)|%/g, (whole, code = "") => {
    if (code.length === 3) return `%${parseInt(code, 8).toString(16).padStart(2, "0")}`;
    return encodeURIComponent(code || whole);
  });
  return decodeURIComponent(escaped);
}

/**
 * @param {string} patch
 * @returns {Map<string, Hunk[]>} By path.
 */
export function hunksIn(patch) {
  const [lines, files] = [patch.split(/\r?\n/), new Map()];
  /** @type {Hunk[]} */
  let hunks = [];
  lines.forEach((line, at) => {
    const [, first, count] = line.match(/^@@ -(\d+)(?:,(\d+))? /) ?? [];
    if (isHeader(lines, at - 1)) files.set(pathIn(line), (hunks = []));
    else if (first) hunks.push({ start: Number(first) - (count === "0" ? 0 : 1), rows: [] });
    else if (/^[ +-]/.test(line) && !isHeader(lines, at)) hunks.at(-1)?.rows.push(line);
  });
  return files;
}

/**
 * @param {string} text
 * @param {Hunk[]} hunks
 */
export function patched(text, hunks) {
  const lines = text.split("\n");
  for (const { start, rows } of hunks.toReversed()) {
    let at = start;
    for (const row of rows) {
      if (row[0] === "-") lines.splice(at, 1);
      else if (row[0] === "+") lines.splice(at++, 0, row.slice(1));
      else at++;
    }
  }
  return lines.join("\n");
}
