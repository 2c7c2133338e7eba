// It knows nothing of quotes.
export function parseCsv(text) {
  const lines = text.split(/\r?\n/).filter((line) => line !== "");
  return lines.map((line) => line.split(","));
}
