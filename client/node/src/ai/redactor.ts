// Runs detectors over a text that may arrive in pieces. It holds back as much as the longest
// detector can reach, so the result is the same however the text is cut.
import type { Detector } from "./detectors.js";

interface Match {
  start: number;
  end: number;
  detector: Detector;
}

const isHighSurrogate = (unit: number) => (unit & 0xfc00) === 0xd800;

export class Redactor {
  readonly #scans: { detector: Detector; from: number }[];
  readonly #reach: number;
  readonly #onMatch: (detector: Detector) => void;
  /** What is held back, after enough of what went before for a look behind. */
  #text = "";
  #released = 0;

  constructor(detectors: Detector[], onMatch: (detector: Detector) => void) {
    this.#scans = detectors.map((detector) => ({ detector, from: 0 }));
    this.#reach = Math.max(0, ...detectors.map(({ reach }) => reach));
    this.#onMatch = onMatch;
  }

  /** Returns the text that is now safe to pass on. */
  push(piece: string): string {
    this.#text += piece;
    let settled = this.#text.length - this.#reach;
    if (settled <= 0) return "";
    if (isHighSurrogate(this.#text.charCodeAt(settled - 1))) settled--;
    const released = this.#release(settled);
    this.#forget(Math.max(0, settled - this.#reach - 1));
    return released;
  }

  end(piece = ""): string {
    this.#text += piece;
    return this.#release(this.#text.length);
  }

  #release(settled: number): string {
    const matches = this.#scans.flatMap((scan) => this.#scan(scan, settled));
    let released = "";
    for (const { start, end, detector } of matches.sort((a, b) => a.start - b.start)) {
      this.#onMatch(detector);
      if (detector.action !== "redact") continue;
      if (start >= this.#released)
        released += `${this.#text.slice(this.#released, start)}[redacted]`;
      this.#released = Math.max(this.#released, end);
    }
    released += this.#text.slice(this.#released, settled);
    this.#released = Math.max(this.#released, settled);
    return released;
  }

  /** The matches that start before `settled`. More text cannot change those. */
  #scan(scan: { detector: Detector; from: number }, settled: number): Match[] {
    const { detector } = scan;
    const matches: Match[] = [];
    while (scan.from < settled) {
      detector.pattern.lastIndex = scan.from;
      const found = detector.pattern.exec(this.#text);
      if (!found || found.index >= settled) break;
      const start = found.index;
      const length = detector.measure?.(found[0]) ?? found[0].length;
      if (length > 0) matches.push({ start, end: start + length, detector });
      scan.from = start + (length || (isHighSurrogate(this.#text.charCodeAt(start)) ? 2 : 1));
    }
    scan.from = Math.max(scan.from, settled);
    return matches;
  }

  #forget(count: number): void {
    this.#text = this.#text.slice(count);
    this.#released -= count;
    for (const scan of this.#scans) scan.from -= count;
  }
}
