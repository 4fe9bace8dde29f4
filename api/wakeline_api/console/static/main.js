// Which view each address shows.

import { agentPage } from "./agents/agent.js";
import { agentList } from "./agents/list.js";
import { overview } from "./agents/overview.js";
import { usage } from "./agents/usage.js";
import { startShell } from "./shell/shell.js";
import { workspaceList } from "./workspaces/list.js";
import { projectPage } from "./workspaces/project.js";
import { workspacePage } from "./workspaces/workspace.js";

startShell([
  ["", overview],
  ["agents", agentList],
  ["agents/:id", agentPage],
  ["agents/:id/:tab", agentPage],
  ["workspaces", workspaceList],
  ["workspaces/:id", workspacePage],
  ["workspaces/:id/:tab", workspacePage],
  ["workspaces/:workspace/projects/:id", projectPage],
  ["workspaces/:workspace/projects/:id/:tab", projectPage],
  ["usage", usage],
]);
