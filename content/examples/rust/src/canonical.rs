//! Canonical JSON: what Python writes for `json.dumps(x, sort_keys=True, separators=(",", ":"))`.

use serde_json::{Number, Value};
use std::collections::BTreeMap;

pub fn canonical(value: &Value) -> String {
    match value {
        Value::Object(fields) => {
            // Sorted here, in case another crate turns on serde_json's `preserve_order`.
            let parts: Vec<_> = BTreeMap::from_iter(fields)
                .into_iter()
                .map(|(key, field)| format!("{}:{}", quote(key), canonical(field)))
                .collect();
            format!("{{{}}}", parts.join(","))
        }
        Value::Array(items) => {
            let parts: Vec<_> = items.iter().map(canonical).collect();
            format!("[{}]", parts.join(","))
        }
        Value::String(text) => quote(text),
        Value::Number(value) => number(value),
        Value::Bool(_) | Value::Null => value.to_string(),
    }
}

fn quote(text: &str) -> String {
    let mut out = String::new();
    for unit in Value::from(text).to_string().encode_utf16() {
        match u8::try_from(unit) {
            Ok(ascii @ b' '..=b'~') => out.push(ascii.into()),
            _ => out.push_str(&format!("\\u{unit:04x}")),
        }
    }
    out
}

/// An integer keeps every digit. Any other number is a double, in its shortest form.
fn number(number: &Number) -> String {
    match (number.as_str(), number.as_f64()) {
        ("-0", _) => "0".into(),
        (spelling, Some(value)) if spelling.contains(['.', 'e', 'E']) => double(value),
        (spelling, _) => spelling.into(),
    }
}

fn double(value: f64) -> String {
    let shortest = format!("{value:?}");
    // Where two shortest forms are equally near, Rust rounds up and Python to even.
    let digits = shortest.split('e').next().unwrap_or_default();
    let places = digits.split_once('.').map_or(0, |(_, rest)| rest.len());
    let even = if shortest.contains('e') {
        format!("{value:.places$e}")
    } else {
        format!("{value:.places$}")
    };
    let text = if even.parse() == Ok(value) {
        even
    } else {
        shortest
    };
    match text.split_once('e') {
        Some((digits, power)) => match power.strip_prefix('-') {
            Some(power) => format!("{digits}e-{power:0>2}"),
            None => format!("{digits}e+{power}"),
        },
        None => text,
    }
}
