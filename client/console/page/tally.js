// Adds up the pages of `tally` for a period.
import { call } from "./api.js";
import { DECISIONS } from "./chart.js";

/**
 * @typedef {object} Tally
 * @property {import("./chart.js").Column[]} columns
 * @property {[tool: string, calls: number][]} refused Most refused first.
 * @property {boolean} complete
 */

/**
 * Yields the sums so far after each page, which goes further back than the one before. The period ends now, but
 * columns start at round times, so there is one more than `count`, and the first and last are partial.
 * @param {number} width The span of one column.
 * @param {number} count
 * @param {AbortSignal} signal
 * @returns {AsyncGenerator<Tally>}
 */
export async function* tally(width, count, signal) {
  const since = Math.floor(Date.now() / 1000) * 1000 - count * width;
  const first = since - (since % width);
  const columns = Array.from({ length: count + 1 }, (_, at) => ({
    start: Math.max(since, first + at * width),
    allow: 0,
    escalate: 0,
    deny: 0,
  }));
  /** @type {Map<string, number>} */
  const refused = new Map();
  /** @type {number | undefined} */
  let before;
  do {
    const page = await call(
      "tally",
      { since: new Date(since).toISOString(), bucket_ms: width, before },
      signal,
    );
    for (const bucket of page.buckets) {
      const column = columns[Math.min(count, Math.floor((Date.parse(bucket.time) - first) / width))];
      for (const [decision] of DECISIONS) column[decision] += bucket[decision];
    }
    for (const { tool, calls } of page.refused) refused.set(tool, (refused.get(tool) ?? 0) + calls);
    before = page.next;
    yield { columns, refused: [...refused].sort((a, b) => b[1] - a[1]), complete: !before };
  } while (before);
}
