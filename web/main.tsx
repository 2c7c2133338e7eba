import { render } from "preact";
import { App } from "./views/app.tsx";

render(<App />, document.body.appendChild(document.createElement("div")));
