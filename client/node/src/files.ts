// Answers the broker's questions about paths, since it may not see this worker's files.
import { isUtf8 } from "node:buffer";
import { opendir, readdir, readlink } from "node:fs/promises";
import { homedir } from "node:os";
import { MAX_VALUES } from "./wire.js";

/** As many as the kernel follows. */
const MAX_LINKS_FOLLOWED = 40;
const MAX_NAMES = 10_000;
const PATH_MAX = 4096;

export interface Look {
  decision: "look";
  links?: string[];
  folders?: string[];
}

/** `false` means that the worker cannot tell. */
export interface FileFacts {
  links?: Record<string, string | false>;
  folders?: Record<string, string[] | false>;
}

const codeOf = (error: unknown) => (error as NodeJS.ErrnoException).code ?? "";
const isMissing = (error: unknown) => ["ENOENT", "ENOTDIR"].includes(codeOf(error));
const partsOf = (path: string) => path.split("/").filter((part) => part !== "" && part !== ".");

function textOf(name: Buffer): string {
  if (isUtf8(name)) return name.toString();
  throw new Error("the name is not UTF-8");
}

async function targetOf(path: string): Promise<string | undefined> {
  try {
    return textOf(await readlink(path, "buffer"));
  } catch (error) {
    const cannotExist = codeOf(error) === "ENAMETOOLONG" && Buffer.byteLength(path) < PATH_MAX;
    if (codeOf(error) === "EINVAL" || isMissing(error) || cannotExist) return undefined;
    throw error;
  }
}

/** Unlike `realpath`, it follows a dangling link and keeps what does not exist yet. */
async function realPath(path: string): Promise<string | false> {
  const rest = partsOf(path.replace(/^~(?=\/|$)/, homedir));
  let real: string[] = [];
  let followed = 0;
  for (let part; (part = rest.shift()) !== undefined;) {
    if (part === "..") real.pop();
    else real.push(part);
    const here = `/${real.join("/")}`;
    // These lead somewhere else in a child process. Only /dev/stderr and the like keep a name.
    if (here === "/proc/self" || here === "/proc/thread-self") {
      return /^fd\/\d+$/.test(rest.join("/")) && [here, ...rest].join("/");
    }
    const target = await targetOf(here);
    if (target === undefined) continue;
    if (++followed > MAX_LINKS_FOLLOWED) return false;
    real = target.startsWith("/") ? [] : real.slice(0, -1);
    rest.unshift(...partsOf(target));
  }
  return `/${real.join("/")}`;
}

const MAX_SEARCHED = 1_000_000;
const MAX_DEPTH = 100;

/** The paths below a folder that have one of the names. With `@` first, links are listed and followed. */
async function search(folder: string, names: string[], most: number): Promise<string[] | false> {
  const choices = names.map((name) =>
    name.replace(/[\\^$.+?()[\]{}|]/g, "\\$&").replaceAll("*", ".*"),
  );
  const sought = new RegExp(`^(?:${choices.join("|")})$`, "is");
  const found = ["."];
  const folders = [""];
  let searched = 0;
  for (let start; (start = folders.pop()) !== undefined;) {
    const entries = await readdir(`${folder}/${start}`, { withFileTypes: true }).catch(
      (error: unknown) => {
        if (isMissing(error) || codeOf(error) === "EACCES") return [];
        throw error;
      },
    );
    for (const entry of entries) {
      const isFollowed = names[0] === "@" && entry.isSymbolicLink();
      // Node has replaced the bytes of a name that is not UTF-8, so that folder cannot be opened.
      if (entry.isDirectory() && entry.name.includes("\ufffd")) return false;
      if (isFollowed || sought.test(entry.name)) found.push(start + entry.name);
      if ((isFollowed || entry.isDirectory()) && entry.name !== "node_modules") {
        folders.push(`${start}${entry.name}/`);
      }
    }
    searched += entries.length;
    if (searched > MAX_SEARCHED || found.length > most || partsOf(start).length >= MAX_DEPTH)
      return false;
  }
  return found;
}

async function namesIn(question: string, most: number): Promise<string[] | false> {
  const [path = "", sought] = question.split("//**/");
  const real = await realPath(path);
  if (real === false) return false;
  if (sought !== undefined) return search(real, partsOf(sought), most);
  const names: string[] = [];
  try {
    for await (const { name } of await opendir(real, { encoding: "latin1", bufferSize: 512 })) {
      if (names.push(textOf(Buffer.from(name, "latin1"))) > most) return false;
    }
  } catch (error) {
    if (!isMissing(error)) return false;
  }
  return names;
}

/** Returns the known facts, with the answers to one more round of questions. */
export async function look(questions: Look, known: FileFacts): Promise<FileFacts> {
  const links = { ...known.links };
  const folders = { ...known.folders };
  for (const path of questions.links ?? []) links[path] = await realPath(path).catch(() => false);
  // The rest of a message's room is for the arguments and the paths.
  let room = MAX_VALUES / 2 - Object.values(folders).flat().length;
  for (const path of questions.folders ?? []) {
    const names = await namesIn(path, Math.min(room, MAX_NAMES)).catch(() => false as const);
    folders[path] = names;
    if (names) room -= names.length;
  }
  return { links, folders };
}
