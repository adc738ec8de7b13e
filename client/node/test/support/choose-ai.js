// A module hook: in a module imported with `?ai=ai5`, "ai" is that installed version.
export function resolve(specifier, context, next) {
  const chosen = specifier === "ai" && new URL(context.parentURL).searchParams.get("ai");
  return next(chosen || specifier, context);
}
