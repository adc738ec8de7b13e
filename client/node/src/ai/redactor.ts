// Runs detectors over a text that may arrive in pieces. It holds back as much as the longest
// detector can reach, so the result is the same however the text is cut.
import type { Detector } from "./detectors.js";
import { fold, stepBack, unfolded } from "./fold.js";

interface Match {
  start: number;
  end: number;
  detector: Detector;
}

const isHighSurrogate = (unit = "") => (unit.charCodeAt(0) & 0xfc00) === 0xd800;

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
    // Half a character may turn out to be an invisible one, which does not count.
    const whole = this.#text.length - (isHighSurrogate(this.#text.at(-1)) ? 1 : 0);
    const settled = stepBack(this.#text, whole, this.#reach);
    if (settled === 0) return "";
    const released = this.#release(settled);
    this.#forget(stepBack(this.#text, settled, this.#reach + 1));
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
      const { marker = "[redacted]" } = detector;
      if (start >= this.#released) released += this.#text.slice(this.#released, start) + marker;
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
    const view = (detector.folds ? fold : unfolded)(this.#text);
    for (let at = view.indexOf(scan.from); at < view.text.length;) {
      detector.pattern.lastIndex = at;
      const found = detector.pattern.exec(view.text);
      if (!found || view.startOf(found.index) >= settled) break;
      const length = detector.measure?.(found) ?? found[0].length;
      at = found.index + (length || (isHighSurrogate(view.text[found.index]) ? 2 : 1));
      if (length === 0) continue;
      scan.from = view.endOf(at);
      matches.push({ start: view.startOf(found.index), end: scan.from, detector });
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
