// Check an action over HTTP or MCP, and verify the receipt: check [--mcp] MANDATE ACTION
package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
)

const exitFault = 3

var exitCodes = map[string]int{"permit": 0, "deny": 1, "escalate": 2}

func main() {
	code, err := run(os.Args[1:])
	if err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		code = exitFault
	}
	os.Exit(code)
}

func run(args []string) (int, error) {
	// The flag package is not used, because it exits with 2, which here means escalate.
	ask := askHTTP
	if len(args) > 0 && args[0] == "--mcp" {
		ask, args = askMCP, args[1:]
	}
	url := strings.TrimRight(os.Getenv("HANRIA_CHECK_URL"), "/")
	if url == "" || len(args) != 2 {
		return exitFault, errors.New("set HANRIA_CHECK_URL, and give a mandate file and an action file")
	}
	mandate, mandateErr := read(args[0])
	action, actionErr := read(args[1])
	if err := errors.Join(mandateErr, actionErr); err != nil {
		return exitFault, err
	}

	asked := question{mandate, action}
	got, err := ask(url, asked)
	if err != nil {
		return exitFault, err
	}
	code, decided := exitCodes[got.Outcome]
	if !decided {
		return exitFault, fmt.Errorf("no decision: %s", got.Reason)
	}
	keys, err := publishedKeys(url)
	if err != nil {
		return exitFault, err
	}
	if err := verify(got, asked, keys); err != nil {
		return exitFault, err
	}
	fmt.Printf("%s: %s\nreceipt verified\n", got.Outcome, got.Reason)
	return code, nil
}

// read keeps a document as it was written, so the service sees its numbers and any repeated key.
func read(path string) (document json.RawMessage, err error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(bytes.TrimPrefix(text, []byte("\ufeff")), &document); err != nil {
		return nil, fmt.Errorf("%s is not JSON in UTF-8: %w", path, err)
	}
	return document, nil
}
