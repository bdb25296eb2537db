// Canonical JSON: what Python writes for json.dumps(x, sort_keys=True, separators=(",", ":")).

type RawJson = { rawJSON: string };

declare global {
  interface JSON {
    parse(text: string, revive: (key: string, value: unknown, at: { source: string }) => unknown): unknown;
    rawJSON(text: string): RawJson;
    isRawJSON(value: unknown): value is RawJson;
  }
}

/** Like JSON.parse, but numbers keep their spelling, so 1.0 and big integers arrive unchanged. */
export function parse(text: string): unknown {
  let keysKept = 0;
  const document = JSON.parse(text, (_key: string, value: unknown, at: { source: string }) => {
    if (typeof value === "number") return JSON.rawJSON(at.source);
    if (value instanceof Object && !Array.isArray(value)) keysKept += Object.keys(value).length;
    return value;
  });
  // The service refuses a repeated key, but would never see one that the parser dropped.
  const keysWritten = text.replace(/"(?:[^"\\]|\\.)*"/g, "").split(":").length - 1;
  if (keysKept !== keysWritten) throw new Error("an object repeats a key");
  return document;
}

export function canonical(value: unknown): string {
  if (typeof value === "number") return number(JSON.stringify(value));
  if (typeof value === "string") return quote(value);
  if (JSON.isRawJSON(value)) return number(value.rawJSON);
  if (Array.isArray(value)) return `[${value.map(canonical).join(",")}]`;
  if (typeof value !== "object" || value === null) return JSON.stringify(value);
  // UTF-8 bytes sort by code point, which JavaScript's strings do not.
  const fields = Object.entries(value)
    .sort(([a], [b]) => Buffer.compare(Buffer.from(a), Buffer.from(b)))
    .map(([key, field]) => `${quote(key)}:${canonical(field)}`);
  return `{${fields.join(",")}}`;
}

function quote(text: string): string {
  const escape = (unit: string) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return JSON.stringify(text).replace(/[^ -~]/g, escape);
}

/** An integer keeps every digit. Any other number is a double, in its shortest form. */
function number(spelling: string): string {
  if (!/[.eE]/.test(spelling)) return BigInt(spelling).toString();
  const sign = spelling.startsWith("-") ? "-" : "";
  const size = Math.abs(Number(spelling));
  if (size !== 0 && (size < 1e-4 || size >= 1e16)) {
    return sign + size.toExponential().replace(/(e[+-])(\d)$/, "$10$2");
  }
  return sign + (Number.isInteger(size) ? `${size}.0` : size);
}
