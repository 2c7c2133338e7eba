import { render } from "preact";
import { startNodes } from "./browser/node.ts";
import { startRequests } from "./browser/requests.ts";
import { startStore } from "./browser/store.ts";
import { startWallets } from "./browser/wallet.ts";
import { App } from "./views/app.tsx";

startStore();
startWallets();
startNodes();
startRequests();
render(<App />, document.body.appendChild(document.createElement("div")));
