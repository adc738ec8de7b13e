import { ORDINARY } from "../arguments.js";

export type Method = (...args: unknown[]) => unknown;

/** Accessors may read private fields, which only the original has. */
function forwardedAccessors(original: object): PropertyDescriptorMap {
  const forwarded: PropertyDescriptorMap = {};
  let holder = Reflect.getPrototypeOf(original);
  for (; holder && Reflect.getPrototypeOf(holder); holder = Reflect.getPrototypeOf(holder)) {
    for (const [key, property] of Object.entries(Object.getOwnPropertyDescriptors(holder))) {
      if (!property.get) continue;
      const get = (): unknown => Reflect.get(original, key);
      forwarded[key] = { get, set: (value) => Reflect.set(original, key, value) };
    }
  }
  return forwarded;
}

/** A copy with the same class and properties, hidden ones too, but for the given methods. */
export function cloneWith(original: object, methods: Record<string, Method>): object {
  const properties: PropertyDescriptorMap = {
    ...forwardedAccessors(original),
    ...Object.getOwnPropertyDescriptors(original),
  };
  for (const [key, value] of Object.entries(methods)) properties[key] = { value, ...ORDINARY };
  return Object.create(Reflect.getPrototypeOf(original), properties) as object;
}
