/** A definite "no": nothing was changed. Any other error leaves the outcome open. */
export class Refusal extends Error {
  constructor(readonly code: string, message: string, readonly status = 400) {
    super(message);
  }
}

export type Fields = Record<string, unknown>;

export function invalid(message: string): never {
  throw new Refusal("INVALID_INPUT", message);
}

export function json(value: unknown, label: string): unknown {
  try {
    return JSON.parse(String(value));
  } catch {
    return invalid(`${label} must be JSON`);
  }
}

/** Schemas are closed, so that a misspelt field is an error instead of a silent default. */
export function fields(value: unknown, allowed: string[]): Fields {
  if (typeof value !== "object" || !value || Array.isArray(value)) invalid("expected a JSON object");
  const extra = Object.keys(value).find((key) => !allowed.includes(key));
  return extra === undefined ? value as Fields : invalid(`unknown field ${extra}`);
}

export const text = (value: unknown, label: string, max = 200): string =>
  typeof value === "string" && value && value.length <= max ? value : invalid(`${label} needs 1 to ${max} characters`);

export const integer = (value: unknown, label: string, min = 0, max = Number.MAX_SAFE_INTEGER): number =>
  typeof value === "number" && Number.isInteger(value) && value >= min && value <= max
    ? value
    : invalid(`${label} must be an integer from ${min} through ${max}`);

export const texts = (value: unknown, label: string, max = 200): string[] =>
  Array.isArray(value) ? value.map((item) => text(item, label, max)) : invalid(`${label} must be a string array`);

export const oneOf = <T extends string>(value: unknown, label: string, options: T[]): T =>
  options.find((option) => option === value) ?? invalid(`${label} must be one of ${options.join(", ")}`);
