import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Signer } from "../chain/signer.ts";
import { TabletError } from "../errors.ts";
import { readJsonWith, writeFileWhole } from "../files/io.ts";
import { accountFolder } from "../files/sending.ts";
import { checkFormat, type Format, isObject } from "../netlist/json.ts";

const FORMAT: Format = { format: "agent-tablet/budget", version: 1 };
const DAY_MS = 86_400_000;

/** A replacement is paid for in place of what it replaces, so there is one charge for a nonce. */
interface Charge {
  nonce: number;
  wei: string;
  time: number;
}

/** What an account has spent from its budget. It is kept in a file, so that a restart does not refill the budget. */
export interface GasBudget {
  /** In the last 24 hours, by transactions with any other nonce. */
  spent(nonce: number): Promise<bigint>;
  charge(nonce: number, wei: bigint): Promise<void>;
}

const isCharge = (it: unknown): it is Charge =>
  isObject(it) &&
  Number.isInteger(it.nonce) &&
  Number.isInteger(it.time) &&
  typeof it.wei === "string" &&
  /^\d{1,78}$/.test(it.wei);

async function readCharges(path: string): Promise<Charge[]> {
  if (!existsSync(path)) return [];
  return readJsonWith(path, (json) => {
    checkFormat(json, FORMAT);
    const { charges } = json;
    if (Array.isArray(charges) && charges.every(isCharge)) return charges;
    throw new TabletError('"charges" must list the nonce, wei and time of each');
  });
}

/** Nothing is read until it is needed, so a watcher that spends no budget needs no disk. */
export function openBudget({ client, address }: Signer, home?: string): GasBudget {
  let path: string | undefined;
  async function others(nonce: number): Promise<Charge[]> {
    path ??= join(await accountFolder(client, address, home), "budget.json");
    return (await readCharges(path)).filter((it) => it.nonce !== nonce && Date.now() - it.time < DAY_MS);
  }
  return {
    spent: async (nonce) => (await others(nonce)).reduce((sum, { wei }) => sum + BigInt(wei), 0n),
    async charge(nonce, wei) {
      const charges = [...(await others(nonce)), { nonce, wei: String(wei), time: Date.now() }];
      await writeFileWhole(path as string, JSON.stringify({ ...FORMAT, charges }));
    },
  };
}
