// The client's judge. Full pay for the number alone; partial pay if it is the last number of a longer answer.
import { stdin, stdout } from "node:process";
import { text } from "node:stream/consumers";

const EXPECTED = "76127";

const answer = (await text(stdin)).trim().replace(/(?<=\d),(?=\d{3})/g, "");
const last = answer.match(/-?\d+(\.\d+)?/g)?.at(-1);
stdout.write(`${answer === EXPECTED ? 2 : last === EXPECTED ? 1 : 0}\n`);
