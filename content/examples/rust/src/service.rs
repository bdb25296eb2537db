//! The requests to the check service.

use crate::Result;
use serde_json::Value;
use std::time::Duration;
use ureq::{Agent, Body, http::Response};

const MCP_REVISION: &str = "2026-07-28";

pub fn ask_http(url: &str, question: &str) -> Result<Value> {
    let request = agent().post(format!("{url}/v1/check"));
    decode(request.content_type("application/json").send(question)?)
}

/// Makes one request, since this revision of MCP has no handshake.
pub fn ask_mcp(url: &str, question: &str) -> Result<Value> {
    let call = format!(
        r#"{{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {{
            "name": "check_action",
            "arguments": {question},
            "_meta": {{
                "io.modelcontextprotocol/protocolVersion": "{MCP_REVISION}",
                "io.modelcontextprotocol/clientCapabilities": {{}}
            }}
        }}}}"#
    );
    let request = agent()
        .post(format!("{url}/v1/mcp"))
        .content_type("application/json")
        .header("Accept", "application/json, text/event-stream")
        .header("MCP-Protocol-Version", MCP_REVISION)
        .header("Mcp-Method", "tools/call")
        .header("Mcp-Name", "check_action");
    let reply = decode(request.send(call)?)?;
    match reply.pointer("/result/structuredContent") {
        Some(answer) => Ok(answer.clone()),
        None => Err(format!("MCP: {}", reply["error"]["message"]).into()),
    }
}

pub fn published_keys(url: &str) -> Result<Vec<Value>> {
    let request = agent().get(format!("{url}/.well-known/hanria-receipt-keys.json"));
    let set = decode(request.call()?)?;
    Ok(set["keys"].as_array().cloned().unwrap_or_default())
}

fn agent() -> Agent {
    Agent::config_builder()
        .timeout_global(Some(Duration::from_secs(10)))
        .http_status_as_error(false)
        .build()
        .into()
}

fn decode(mut response: Response<Body>) -> Result<Value> {
    let body = response.body_mut().read_to_string()?;
    match response.status().as_u16() {
        200 => Ok(serde_json::from_str(&body)?),
        status => Err(format!("HTTP {status}: {body:.1000}").into()),
    }
}
