import type { JSX } from "preact";
import type { Address } from "viem";
import { accept } from "../../browser/requests.ts";
import { state } from "../../browser/store.ts";
import type { Offer } from "../../model/offers.ts";
import { isUnderWay } from "../../model/state.ts";
import { Button } from "../parts.tsx";

/** The button for an offer, and what pressing it does. Without an account it only says what could be done. */
export function OfferButton({ offer, account }: { offer: Offer; account: Address | undefined }): JSX.Element {
  const busy = state.value.requests.some((request) => request.subject === offer.subject && isUnderWay(request));
  return (
    <div class="offer">
      <Button primary off={busy || !account} onClick={() => account && void accept(offer, account)}>
        {offer.label}
      </Button>
      <span class="hint">{offer.effect}</span>
    </div>
  );
}
