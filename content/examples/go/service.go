package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"time"
)

const mcpRevision = "2026-07-28"

var client = http.Client{Timeout: 10 * time.Second}

type object = map[string]any

type question struct {
	Mandate json.RawMessage `json:"mandate"`
	Action  json.RawMessage `json:"action"`
}

type answer struct {
	Outcome, Reason string
	Receipt         map[string]string
}

type key struct{ Kid, X string }

func askHTTP(url string, asked question) (got answer, err error) {
	err = post(url+"/v1/check", http.Header{}, asked, &got)
	return got, err
}

// askMCP makes one request, since this revision of MCP has no handshake.
func askMCP(url string, asked question) (answer, error) {
	header := http.Header{
		"Accept":               {"application/json, text/event-stream"},
		"Mcp-Protocol-Version": {mcpRevision},
		"Mcp-Method":           {"tools/call"},
		"Mcp-Name":             {"check_action"},
	}
	call := object{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": object{
		"name":      "check_action",
		"arguments": asked,
		"_meta": object{
			"io.modelcontextprotocol/protocolVersion":    mcpRevision,
			"io.modelcontextprotocol/clientCapabilities": object{},
		},
	}}
	var reply struct {
		Result struct{ StructuredContent answer }
		Error  *struct{ Message string }
	}
	err := post(url+"/v1/mcp", header, call, &reply)
	if reply.Error != nil {
		err = fmt.Errorf("MCP: %s", reply.Error.Message)
	}
	return reply.Result.StructuredContent, err
}

func publishedKeys(url string) ([]key, error) {
	response, err := client.Get(url + "/.well-known/hanria-receipt-keys.json")
	if err != nil {
		return nil, err
	}
	var set struct{ Keys []key }
	err = decode(response, &set)
	return set.Keys, err
}

func post(url string, header http.Header, body, reply any) error {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(body); err != nil {
		return err
	}
	request, err := http.NewRequest(http.MethodPost, url, &text)
	if err != nil {
		return err
	}
	request.Header = header
	request.Header.Set("Content-Type", "application/json")
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	return decode(response, reply)
}

func decode(response *http.Response, reply any) error {
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		excerpt, _ := io.ReadAll(io.LimitReader(response.Body, 1000))
		return fmt.Errorf("HTTP %d: %s", response.StatusCode, excerpt)
	}
	return json.NewDecoder(response.Body).Decode(reply)
}
