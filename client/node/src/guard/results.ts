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

function fieldsOf(value: unknown): Fields {
  return typeof value === "object" && value !== null ? (value as Fields) : {};
}

function isBlock(value: unknown): value is Fields {
  const { type, text, data, resource, uri, image_url: image } = fieldsOf(value);
  return BLOCK_TYPES.includes(type as string) && (text ?? data ?? resource ?? uri ?? image) != null;
}

/** Content blocks give their text. Anything else is the tool's own data, and stays as it is. */
function openBlocks(content: unknown): unknown {
  const blocks: unknown[] = Array.isArray(content) ? content : [content];
  if (blocks.length === 0 || !blocks.every(isBlock)) return content;
  return blocks.flatMap((block) => block.text ?? fieldsOf(block.resource).text ?? block.uri ?? []);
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
  if (!Array.isArray(content) || !content.every(isBlock)) return { value: openBlocks(result) };
  const value = [structuredContent ?? [], openBlocks(content)].flat();
  return isError === true ? failure(value) : { value };
};
