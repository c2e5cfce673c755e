import "@vscode/codicons/dist/codicon.css";
import "./styles/base.css";
import "./styles/code.css";
import "./styles/transcript.css";
import "./styles/dock.css";
import "./styles/composer.css";
import { render } from "preact";
import { Asks } from "./Ask";
import { Banners } from "./Banners";
import { Composer } from "./Composer";
import { Changes, Jobs, Todos, Waiting } from "./Panels";
import { host } from "./store";
import { Conversation } from "./Transcript";

render(
  <main>
    <Conversation />
    <div class="dock">
      <div class="panels">
        <Todos />
        <Jobs />
        <Changes />
        <Waiting />
      </div>
      <Banners />
      <Asks />
      <Composer />
    </div>
  </main>,
  document.body,
);
void host.ready();
