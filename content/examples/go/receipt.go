package main

import (
	"bytes"
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"
)

const (
	receiptType = "hanria-receipt-v1"
	clockSkew   = time.Minute
)

// verify fails unless the receipt is signed, current, and for this answer to this question.
// It does not use the network.
func verify(got answer, asked question, keys []key) error {
	receipt := got.Receipt
	if receipt == nil {
		return errors.New("the answer has no receipt")
	}
	found := slices.IndexFunc(keys, func(k key) bool { return k.Kid == receipt["kid"] })
	if found < 0 {
		return errors.New("no published key has the receipt's kid")
	}
	if !signedBy(keys[found], receipt) {
		return errors.New("the receipt's signature is wrong")
	}

	mandateDigest, mandateErr := digest("", asked.Mandate)
	actionDigest, actionErr := digest("hanria-action-v1", asked.Action)
	if err := errors.Join(mandateErr, actionErr); err != nil {
		return err
	}
	for field, expected := range map[string]string{
		"type":           receiptType,
		"outcome":        got.Outcome,
		"mandate_digest": mandateDigest,
		"action_digest":  actionDigest,
	} {
		if receipt[field] != expected {
			return fmt.Errorf("the receipt's %s does not match", field)
		}
	}

	issuedAt, startErr := time.Parse(time.RFC3339, receipt["issued_at"])
	notAfter, endErr := time.Parse(time.RFC3339, receipt["not_after"])
	now := time.Now()
	if startErr != nil || endErr != nil || now.Before(issuedAt.Add(-clockSkew)) || !now.Before(notAfter) {
		return errors.New("the receipt is not valid at this time")
	}
	return nil
}

func signedBy(signer key, receipt map[string]string) bool {
	rest := object{}
	for field, value := range receipt {
		rest[field] = value
	}
	delete(rest, "signature")
	public, keyErr := base64.RawURLEncoding.DecodeString(signer.X)
	signature, signatureErr := base64.RawURLEncoding.DecodeString(receipt["signature"])
	return keyErr == nil && signatureErr == nil && len(public) == ed25519.PublicKeySize &&
		ed25519.Verify(public, []byte(receiptType+"\n"+canonical(rest)), signature)
}

func digest(prefix string, document json.RawMessage) (string, error) {
	decoder := json.NewDecoder(bytes.NewReader(document))
	decoder.UseNumber()
	var value any
	err := decoder.Decode(&value)
	return fmt.Sprintf("%x", sha256.Sum256([]byte(prefix+canonical(value)))), err
}
