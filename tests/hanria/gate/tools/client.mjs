// The official TypeScript client: client.mjs MODE TARGET CALLS, the last two in JSON.
// TARGET is a URL or a command. Prints the revision, the tools' names and each call's text.
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const [mode, ...rest] = process.argv.slice(2);
const [target, calls] = rest.map((text) => JSON.parse(text));
const client = new Client(
  { name: "typescript", version: "1" },
  { versionNegotiation: { mode: mode }, capabilities: { elicitation: { form: {} } } },
);
client.setRequestHandler("elicitation/create", () => ({
  action: "accept",
  content: { approve: true },
}));
await client.connect(
  typeof target === "string"
    ? new StreamableHTTPClientTransport(new URL(target))
    : new StdioClientTransport({ command: target[0], args: target.slice(1) }),
);
const tools = (await client.listTools()).tools.map((tool) => tool.name);
const messages = [];
for (const [name, toolArguments] of calls) {
  messages.push((await client.callTool({ name, arguments: toolArguments })).content[0].text);
}
console.log(JSON.stringify([client.getNegotiatedProtocolVersion(), tools, messages]));
await client.close();
