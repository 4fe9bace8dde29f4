// A front end on the protocol's own client. Each line of input is a run, and each line of output
// is an event or, at the end of a run, the thread as the client then has it.
const { createInterface } = require("node:readline");
const { HttpAgent } = require("@ag-ui/client");

const say = (value) => console.log(JSON.stringify(value));
const agents = new Map();

async function run({ thread, url, secret, add, leaveAt, parameters }) {
  if (!agents.has(thread)) {
    const headers = { Authorization: `Bearer ${secret}` };
    agents.set(thread, new HttpAgent({ url, headers, threadId: thread }));
  }
  const agent = agents.get(thread);
  const warnings = [];
  console.warn = (...words) => warnings.push(words.join(" "));
  console.error = () => {};
  agent.addMessages(add);
  let error = null;
  await agent
    .runAgent(parameters, {
      onEvent: ({ event }) => say({ event }),
      onMessagesChanged({ messages }) {
        if (leaveAt && messages.at(-1).content === leaveAt) agent.abortRun();
      },
    })
    .catch((thrown) => (error = thrown.message));
  say({ messages: agent.messages, error, warnings });
}

createInterface({ input: process.stdin }).on("line", (line) => run(JSON.parse(line)));
