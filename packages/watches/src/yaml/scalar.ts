const NULL = /^(?:~|null|Null|NULL|)$/;
const TRUE = /^(?:y|Y|yes|Yes|YES|true|True|TRUE|on|On|ON)$/;
const FALSE = /^(?:n|N|no|No|NO|false|False|FALSE|off|Off|OFF)$/;
const INTEGER = /^([+-]?)(0[xX][\da-fA-F]+|0[bB][01]+|0[oO]?[0-7]+|0|[1-9]\d{0,19})$/;
const FLOAT = /^[+-]?(?:\.\d+|\d+(?:\.\d*)?)(?:[eE][+-]?\d+)?$/;

/**
 * The value of an unquoted scalar as Kubernetes reads it: YAML 1.1, without dates and base 60. The `yaml` package's
 * own 1.1 schema has both, and it makes NaN of `e3` and `.`.
 */
export function typedScalar(text: string): unknown {
  if (NULL.test(text)) return null;
  if (TRUE.test(text)) return true;
  if (FALSE.test(text)) return false;
  if (!/^[+\-.\d]/.test(text)) return text;
  const digits = text.replaceAll("_", "");
  const [, sign, magnitude] = INTEGER.exec(digits) ?? [];
  if (magnitude) {
    const integer = BigInt(magnitude.replace(/^0(?=\d)/, "0o")) * (sign === "-" ? -1n : 1n);
    return Number.isSafeInteger(Number(integer)) ? Number(integer) : integer;
  }
  return FLOAT.test(digits) && Number.isFinite(Number(digits)) ? Number(digits) : text;
}
