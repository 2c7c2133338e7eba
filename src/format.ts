/** A count with thousands separators. `toLocaleString` would add the start-up of ICU to every command. */
export function formatCount(count: number | bigint): string {
  return String(count).replace(/\B(?=(\d{3})+$)/g, ",");
}

/** A count with its noun: `1 tick`, `2,041 ticks`. */
export function plural(count: number | bigint, noun: string): string {
  return `${formatCount(count)} ${noun}${Number(count) === 1 ? "" : "s"}`;
}

const UNITS = [
  ["d", 86_400],
  ["h", 3_600],
  ["m", 60],
  ["s", 1],
] as const;

/** Seconds in their two largest units: `1d 6h`, `45s`. */
export function formatDuration(seconds: number): string {
  const parts = UNITS.map(
    ([unit, size], i) => [Math.floor((seconds % (UNITS[i - 1]?.[1] ?? Infinity)) / size), unit] as const,
  );
  const first = parts.findIndex(([count]) => count > 0);
  const shown = first < 0 ? [] : parts.slice(first, first + 2).filter(([count]) => count > 0);
  return shown.map((part) => part.join("")).join(" ") || "0s";
}

/** A time in seconds since 1970, as `2027-01-02 10:00:00 UTC`. */
export function formatTime(seconds: number): string {
  return `${new Date(seconds * 1000).toISOString().slice(0, 19).replace("T", " ")} UTC`;
}

/** A number of bytes, as in `512 B` or `1.5 MiB`. */
export function formatSize(bytes: number): string {
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), 4);
  return `${Number((bytes / 1024 ** power).toFixed(1))} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}
