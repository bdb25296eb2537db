//! Check an action over HTTP or MCP, and verify the receipt: check [--mcp] MANDATE ACTION

mod canonical;
mod receipt;
mod service;

use serde_json::Value;
use std::{env, error::Error, fs, process::ExitCode};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const FAULT: u8 = 3;
const USAGE: &str = "set HANRIA_CHECK_URL, and give a mandate file and an action file";

fn main() -> ExitCode {
    ExitCode::from(run().unwrap_or_else(|fault| {
        eprintln!("error: {fault}");
        FAULT
    }))
}

fn run() -> Result<u8> {
    let url = env::var("HANRIA_CHECK_URL").map_err(|_| USAGE)?;
    let url = url.trim_end_matches('/');
    let args: Vec<String> = env::args().skip(1).collect();
    let (over_mcp, mandate_path, action_path) = match args.as_slice() {
        [flag, mandate, action] if flag == "--mcp" => (true, mandate, action),
        [mandate, action] => (false, mandate, action),
        _ => return Err(USAGE.into()),
    };
    let (mandate_text, mandate) = read(mandate_path).map_err(|e| format!("{mandate_path}: {e}"))?;
    let (action_text, action) = read(action_path).map_err(|e| format!("{action_path}: {e}"))?;

    // The documents go as they were written, so the service sees any repeated key.
    let question = format!(r#"{{"mandate":{mandate_text},"action":{action_text}}}"#);
    let answer = if over_mcp {
        service::ask_mcp(url, &question)?
    } else {
        service::ask_http(url, &question)?
    };
    let (outcome, reason) = (text(&answer, "outcome")?, text(&answer, "reason")?);
    let code = match outcome {
        "permit" => 0,
        "deny" => 1,
        "escalate" => 2,
        _ => return Err(reason.into()),
    };
    receipt::verify(&answer, &mandate, &action, &service::published_keys(url)?)?;
    println!("{outcome}: {reason}\nreceipt verified");
    Ok(code)
}

fn read(path: &str) -> Result<(String, Value)> {
    let text = fs::read_to_string(path)?;
    let text = text.trim_start_matches('\u{feff}');
    Ok((text.to_owned(), serde_json::from_str(text)?))
}

fn text<'a>(object: &'a Value, field: &str) -> Result<&'a str> {
    let found = object[field].as_str();
    Ok(found.ok_or_else(|| format!("the service sent no {field}"))?)
}
