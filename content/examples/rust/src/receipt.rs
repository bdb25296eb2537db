//! Verifying a receipt. Nothing here uses the network.

use crate::{Result, canonical::canonical, text};
use aws_lc_rs::digest::{SHA256, digest as hash};
use aws_lc_rs::signature::{ED25519, UnparsedPublicKey};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64URL, Engine};
use serde_json::Value;
use std::time::{Duration, SystemTime};

const TYPE: &str = "hanria-receipt-v1";
const CLOCK_SKEW: Duration = Duration::from_secs(60);

/// Fails unless the receipt is signed, current, and for this answer to these documents.
pub fn verify(answer: &Value, mandate: &Value, action: &Value, keys: &[Value]) -> Result<()> {
    let receipt = &answer["receipt"];
    let fields = receipt.as_object().ok_or("the answer has no receipt")?;
    let key = keys.iter().find(|key| key["kid"] == receipt["kid"]);
    let key = key.ok_or("no published key has the receipt's kid")?;
    let mut rest = fields.clone();
    rest.remove("signature");
    let signed = format!("{TYPE}\n{}", canonical(&rest.into()));
    let signature = BASE64URL.decode(text(receipt, "signature")?)?;
    UnparsedPublicKey::new(&ED25519, BASE64URL.decode(text(key, "x")?)?)
        .verify(signed.as_bytes(), &signature)
        .map_err(|_| "the receipt's signature is wrong")?;

    for (field, expected) in [
        ("type", TYPE),
        ("outcome", text(answer, "outcome")?),
        ("mandate_digest", &digest("", mandate)),
        ("action_digest", &digest("hanria-action-v1", action)),
    ] {
        if receipt[field] != expected {
            return Err(format!("the receipt's {field} does not match").into());
        }
    }

    let issued_at = humantime::parse_rfc3339(text(receipt, "issued_at")?)?;
    let not_after = humantime::parse_rfc3339(text(receipt, "not_after")?)?;
    if !(issued_at - CLOCK_SKEW..not_after).contains(&SystemTime::now()) {
        return Err("the receipt is not valid at this time".into());
    }
    Ok(())
}

fn digest(prefix: &str, document: &Value) -> String {
    let text = format!("{prefix}{}", canonical(document));
    let sum = hash(&SHA256, text.as_bytes());
    sum.as_ref().iter().map(|b| format!("{b:02x}")).collect()
}
