const NULL = /^(?:~|null|Null|NULL|)$/;
const TRUE = /^(?:y|Y|yes|Yes|YES|true|True|TRUE|on|On|ON)$/;
const FALSE = /^(?:n|N|no|No|NO|false|False|FALSE|off|Off|OFF)$/;
const INTEGER = /^([+-]?)(0[xX][\da-fA-F]+|0[bB][01]+|0[oO]?[0-7]+|0|[1-9]\d{0,19})$/;
const FLOAT = /^[+-]?(?:\.\d+|\d+(?:\.\d*)?)(?:[eE][+-]?\d+)?$/;
// After a leading dot, Go allows an underscore only between two digits.
const STRAY_UNDERSCORE = /(?<!\d)_|_(?!\d)/;

/** YAML's infinities and NaN, which JSON cannot hold. */
export const NOT_FINITE = /^(?:[+-]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN))$/;

/**
 * The value of an unquoted scalar as Kubernetes reads it: YAML 1.1, without dates and base 60. The `yaml` package's
 * own 1.1 schema has both, and it makes NaN of `e3` and `.`.
 */
export function parseScalar(text: string): unknown {
  if (NULL.test(text)) return null;
  if (TRUE.test(text)) return true;
  if (FALSE.test(text)) return false;
  const mayBeNumber = text.startsWith(".") ? !STRAY_UNDERSCORE.test(text) : /^[+\-\d]/.test(text);
  if (!mayBeNumber) return text;
  const digits = text.replaceAll("_", "");
  return parseInteger(digits) ?? (FLOAT.test(digits) && Number.isFinite(Number(digits)) ? Number(digits) : text);
}

/** Undefined beyond 64 bits. */
function parseInteger(digits: string): number | bigint | undefined {
  // Kubernetes also takes the sign of a binary number after its prefix.
  const [, sign, magnitude] = INTEGER.exec(digits.replace(/^0b(?<sign>[+-])/, "$<sign>0b")) ?? [];
  if (!magnitude) return undefined;
  const integer = BigInt(magnitude.replace(/^0(?=\d)/, "0o")) * (sign === "-" ? -1n : 1n);
  if (integer < -(2n ** 63n) || integer >= 2n ** (sign ? 63n : 64n)) return undefined;
  return Number.isSafeInteger(Number(integer)) ? Number(integer) : integer;
}
