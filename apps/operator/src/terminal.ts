import { styleText } from "node:util";

export type Style = Parameters<typeof styleText>[0];
export type Paint = (style: Style, text: string) => string;

export const plain: Paint = (_, text) => text;

/** Colours text only where `stream` is a terminal that wants it. */
export function paintFor(stream: NodeJS.WriteStream): Paint {
  return stream.isTTY && stream.hasColors()
    ? (style, text) => styleText(style, text, { validateStream: false })
    : plain;
}

/** Text from a cluster must not move the cursor or recolour the terminal. Line breaks and tabs stay. */
export function printable(text: string): string {
  return text.replace(/[^\P{Cc}\n\t]/gu, (control) => `\\x${control.charCodeAt(0).toString(16).padStart(2, "0")}`);
}

/** To two or three figures: `85ms`, `1.3s`, `4m10s`, `9h58m`. */
export function formatDuration(milliseconds: number): string {
  if (milliseconds < 999.5) return `${Math.round(milliseconds)}ms`;
  if (milliseconds < 59_950) return `${(milliseconds / 1000).toFixed(1).replace(".0", "")}s`;
  const seconds = Math.round(milliseconds / 1000);
  const [count, large, small] = seconds < 3600 ? [seconds, "m", "s"] : [Math.round(seconds / 60), "h", "m"];
  return `${Math.floor(count / 60)}${large}${count % 60 ? `${count % 60}${small}` : ""}`;
}

export const counted = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? "" : "s"}`;

/** Quotes a word, where a shell needs that, for a command line that the user may copy. */
export const shellWord = (word: string): string =>
  /^[\w./@:=-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
