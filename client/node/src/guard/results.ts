// What a tool's result says, under the wrappers that MCP and LangChain put around it.
import type { Fields } from "../wire.js";

export interface Reading {
  /** What the model will read. A policy's `tool:NAME#field` starts from here. */
  value: unknown;
  /** Set if the result stands for a failure. */
  error?: string;
}

export type ReadResult = (result: unknown) => Reading;

const BLOCK_TYPES = ["text", "image", "image_url", "audio", "file", "resource", "resource_link"];
/** An object with any other key is the tool's own data, which only looks like a wrapper. */
const BLOCK_KEYS = [
  ...["type", "text", "data", "resource", "uri", "image_url"],
  ...["mimeType", "mime_type", "source_type", "annotations", "_meta"],
];
const MCP_RESULT_KEYS = ["content", "structuredContent", "isError", "resultType", "_meta"];

function fieldsOf(value: unknown): Fields {
  return typeof value === "object" && value !== null ? (value as Fields) : {};
}

function hasOnly(value: unknown, keys: string[]): boolean {
  return Object.keys(fieldsOf(value)).every((key) => keys.includes(key));
}

function isBlock(value: unknown): value is Fields {
  return BLOCK_TYPES.includes(fieldsOf(value).type as string) && hasOnly(value, BLOCK_KEYS);
}

/** A content block gives its text, or nothing. Anything else stays as it is. */
function openBlocks(content: unknown): unknown {
  const open = (item: unknown) =>
    isBlock(item) ? (item.text ?? fieldsOf(item.resource).text ?? item.uri ?? null) : item;
  return Array.isArray(content) && content.some(isBlock) ? content.map(open) : open(content);
}

function failure(value: unknown): Reading {
  const texts = [value].flat().filter((part) => typeof part === "string");
  return { value, error: texts.join("\n") || "the tool reported an error" };
}

export const readResult: ReadResult = (result) => {
  const { content, structuredContent, isError, status, tool_call_id: callId } = fieldsOf(result);
  if (typeof callId === "string") {
    return status === "error" ? failure(openBlocks(content)) : { value: openBlocks(content) };
  }
  if (!Array.isArray(content)) return { value: openBlocks(result) };
  const isMcp = hasOnly(result, MCP_RESULT_KEYS) && (content.some(isBlock) || content.length === 0);
  const value = isMcp ? [structuredContent ?? [], openBlocks(content)].flat() : result;
  return isError === true ? failure(value) : { value };
};
