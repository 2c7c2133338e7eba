export function parseCsv(text) {
  return [[text]];
}
