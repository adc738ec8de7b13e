// A module hook: in a module imported with `?ai=ai5`, "ai" is that installed version.
export async function resolve(specifier, context, next) {
  const chosen = context.parentURL && new URL(context.parentURL).searchParams.get("ai");
  if (chosen && specifier === "ai") return next(chosen, context);
  const resolved = await next(specifier, context);
  // Code mode imports "ai" from several of its files.
  const isCodeMode = chosen && resolved.url.includes("/@ai-sdk/code-mode/");
  return isCodeMode ? { ...resolved, url: `${resolved.url}?ai=${chosen}` } : resolved;
}
