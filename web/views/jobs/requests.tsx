import type { JSX } from "preact";
import { dismiss } from "../../browser/requests.ts";
import { nodeFor } from "../../browser/node.ts";
import { state } from "../../browser/store.ts";
import { chainName } from "../../model/chains.ts";
import { sentence, type Tone } from "../../model/explanation.ts";
import type { Request } from "../../model/state.ts";
import { Button, Notice } from "../parts.tsx";

function describe({ status, title, result, problem, chain, hash }: Request): [Tone, headline: string, detail?: string] {
  if (status === "asking") return ["info", title, "Waiting for you to confirm it in the wallet."];
  if (status === "confirmed") return ["good", result];
  if (status === "failed") return ["bad", `${title}: ${hash ? "failed" : "stopped"}`, sentence(problem ?? "")];
  const unread = `To see it confirmed, connect to ${chainName(chain)}.`;
  return ["info", title, `Sent. ${nodeFor(chain)?.value ? "Waiting for the chain to confirm it." : unread}`];
}

/** What the wallet was asked to send, and what became of it. It stays in view on every tab of the page. */
export function Requests(): JSX.Element {
  return (
    <section class="requests" aria-label="Transactions">
      {state.value.requests.toReversed().map((request) => {
        const [tone, headline, detail] = describe(request);
        return (
          <Notice key={request.id} tone={tone} alert={tone === "bad"}>
            <Button label={`Dismiss: ${headline}`} onClick={() => dismiss(request)}>
              ✕
            </Button>
            <strong>{headline}</strong>
            {detail && <p>{detail}</p>}
            <p class="hint">
              Account <code>{request.account}</code>
            </p>
            {request.hash && (
              <p class="hint">
                Transaction <code>{request.hash}</code>
              </p>
            )}
          </Notice>
        );
      })}
    </section>
  );
}
