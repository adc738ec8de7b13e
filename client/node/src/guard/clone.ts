// A guarded tool is a copy of the original. Its other methods run on the copy, so that they reach
// the guarded ones, unless they need private fields, which only the original has.
import { ORDINARY } from "../arguments.js";

export type Method = (...args: unknown[]) => unknown;

/** As written, and as TypeScript, Babel and esbuild compile it for older runtimes. */
const READS_PRIVATE_FIELD = /\.#[\w$]|[pP]rivate(Field)?(Get|Set|Method)|\.[gs]et\(this\b/;

/** The properties of an object's classes. A subclass's come last. */
export function inheritedProperties(object: object): [string, PropertyDescriptor][] {
  const holder = Reflect.getPrototypeOf(object);
  if (!holder || !Reflect.getPrototypeOf(holder)) return [];
  const own = Object.entries(Object.getOwnPropertyDescriptors(holder));
  return [...inheritedProperties(holder), ...own.filter(([key]) => key !== "constructor")];
}

/** Runs a method on the original, and never hands that back in place of the copy. */
export function onOriginal(original: object, method: Method): Method {
  return function (this: unknown, ...given) {
    const result = method.apply(original, given);
    return result === original ? this : result;
  };
}

function forwardedProperties(original: object, entryPoints: string[]): PropertyDescriptorMap {
  const runsTool = new RegExp(`\\b(this|super)\\.(${entryPoints.join("|")})\\b`);
  const forwarded: PropertyDescriptorMap = {};
  for (const [key, property] of inheritedProperties(original)) {
    const method = Reflect.get(property, "value") as unknown;
    if (property.get) {
      const get = (): unknown => Reflect.get(original, key);
      forwarded[key] = { get, set: (value) => Reflect.set(original, key, value) };
    } else if (typeof method === "function" && READS_PRIVATE_FIELD.test(String(method))) {
      if (runsTool.test(String(method)) && !entryPoints.includes(key)) {
        throw new TypeError(
          `this tool cannot be guarded: ${key}() needs its private fields and also runs it`,
        );
      }
      const value = onOriginal(original, Reflect.get(original, key) as Method);
      forwarded[key] = { value, writable: true, configurable: true };
    }
  }
  return forwarded;
}

/** A copy with the same class and properties, hidden ones too, but for the given ones. */
export function cloneWith(original: object, replaced: Record<PropertyKey, unknown>): object {
  const own: PropertyDescriptorMap = Object.getOwnPropertyDescriptors(original);
  const properties = { ...forwardedProperties(original, Object.keys(replaced)), ...own };
  for (const key of Reflect.ownKeys(replaced)) {
    const enumerable = own[key]?.enumerable ?? true;
    properties[key] = { ...ORDINARY, enumerable, value: replaced[key] };
  }
  return Object.create(Reflect.getPrototypeOf(original), properties) as object;
}
