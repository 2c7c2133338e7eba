const FIELD = /(?:"((?:[^"]|"")*)"|([^",\r\n]*))(,|\r?\n|$)/y;

export function parseCsv(text) {
  const rows = [];
  const row = [];
  for (let at = 0; at < text.length || row.length > 0; at = FIELD.lastIndex) {
    FIELD.lastIndex = at;
    const match = FIELD.exec(text);
    if (!match) throw new Error(`a bad field starts at character ${at}`);
    const [, quoted, bare, end] = match;
    row.push(bare ?? quoted.replaceAll('""', '"'));
    if (end !== ",") rows.push(row.splice(0));
  }
  return rows;
}
