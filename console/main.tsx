import { render } from "preact";
import { followLinks } from "./lib/location.js";
import { App } from "./shell/app.js";

followLinks();
render(<App />, document.body);
