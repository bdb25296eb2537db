// Check an action over MCP, and verify the receipt: node check.ts MANDATE ACTION

import { readFileSync } from "node:fs";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { parse } from "./canonical.ts";
import { type Answer, type Key, verify } from "./receipt.ts";

const EXIT_CODES = new Map([["permit", 0], ["deny", 1], ["escalate", 2]]);
const FAULT = 3;
const TIMEOUT_MS = 10_000;

function read(path: string): unknown {
  try {
    return parse(new TextDecoder("utf-8", { fatal: true }).decode(readFileSync(path)));
  } catch (fault) {
    throw new Error(`${path}: ${(fault as Error).message}`);
  }
}

async function ask(url: string, mandate: unknown, action: unknown): Promise<Answer> {
  const client = new Client({ name: "example-check", version: "1" });
  const options = { timeout: TIMEOUT_MS };
  try {
    await client.connect(new StreamableHTTPClientTransport(new URL(`${url}/v1/mcp`)), options);
    const call = { name: "check_action", arguments: { mandate, action } };
    return (await client.callTool(call, options)).structuredContent as Answer;
  } finally {
    await client.close();
  }
}

async function publishedKeys(url: string): Promise<Key[]> {
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  const reply = await fetch(`${url}/.well-known/hanria-receipt-keys.json`, { signal });
  if (!reply.ok) throw new Error(`the keys could not be fetched: HTTP ${reply.status}`);
  return ((await reply.json()) as { keys: Key[] }).keys;
}

async function main(paths: string[]): Promise<number> {
  const url = process.env.HANRIA_CHECK_URL?.replace(/\/$/, "");
  if (!url || paths.length !== 2) {
    throw new Error("set HANRIA_CHECK_URL, and give a mandate file and an action file");
  }
  const [mandate, action] = paths.map(read);
  const answer = await ask(url, mandate, action);
  const code = EXIT_CODES.get(answer.outcome);
  if (code === undefined) throw new Error(answer.reason);
  verify(answer, mandate, action, await publishedKeys(url));
  console.log(`${answer.outcome}: ${answer.reason}\nreceipt verified`);
  return code;
}

process.exitCode = await main(process.argv.slice(2)).catch((fault: Error) => {
  console.error(`error: ${fault.message}`);
  return FAULT;
});
