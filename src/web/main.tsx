import { render } from "preact";
import { App } from "./app.js";
import { followServer } from "./live/feed.js";
import { followKey } from "./live/key.js";
import { followRoute } from "./route.js";
import { followTheme } from "./theme.js";

// The key is taken out of the address before anything else reads that.
followKey();
followRoute();
followTheme();
followServer();
render(<App />, document.body);
