package agenttest

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/callgate/callgate/model"
)

const scriptedFault = "a scripted fault"

// Serve starts the model on loopback. Set ANTHROPIC_BASE_URL to the server's
// URL and ANTHROPIC_API_KEY to anything, and close it when you are done.
func (m *Model) Serve() *httptest.Server { return httptest.NewServer(m) }

// object is JSON of any shape.
type object map[string]any

// ServeHTTP answers POST /v1/messages.
func (m *Model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodPost || !strings.HasSuffix(r.URL.Path, "/v1/messages") {
		refuse(w, http.StatusNotFound, "only POST /v1/messages is served")
		return
	}
	var req struct {
		model.Request
		Stream bool `json:"stream"`
	}
	if err := json.NewDecoder(r.Body).Decode(&req); err != nil {
		refuse(w, http.StatusBadRequest, err.Error())
		return
	}
	switch turn, resp, err := m.next(req.Request); {
	case err != nil:
		refuse(w, http.StatusBadRequest, err.Error())
	case turn.Status != 0:
		refuse(w, turn.Status, scriptedFault)
	case req.Stream:
		w.Header().Set("Content-Type", "text/event-stream")
		stream(w, turn, resp)
	default:
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(message(resp, resp.Content, resp.StopReason)) // the client may have gone
	}
}

func errorType(status int) string {
	switch status {
	case http.StatusBadRequest:
		return "invalid_request_error"
	case http.StatusUnauthorized:
		return "authentication_error"
	case http.StatusNotFound:
		return "not_found_error"
	case http.StatusTooManyRequests:
		return "rate_limit_error"
	case 0, 529:
		return "overloaded_error"
	}
	return "api_error"
}

func refuse(w http.ResponseWriter, status int, text string) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Retry-After", "0")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(object{"type": "error", "error": object{"type": errorType(status), "message": text}}) // the client may have gone
}

func message(resp model.Response, content model.Content, stop model.StopReason) object {
	m := object{"id": resp.ID, "type": "message", "role": "assistant", "model": resp.Model, "usage": resp.Usage, "content": append(model.Content{}, content...), "stop_reason": nil}
	if stop != "" {
		m["stop_reason"] = stop
	}
	return m
}

func stream(w io.Writer, turn Turn, resp model.Response) {
	send := func(kind string, fields object) {
		fields["type"] = kind
		data, _ := json.Marshal(fields) // it holds only JSON's own types
		_, _ = fmt.Fprintf(w, "event: %s\ndata: %s\n\n", kind, data)
	}
	send("message_start", object{"message": message(resp, nil, "")})
	send("ping", object{})
	for i, block := range resp.Content {
		start, kind, field, text := object{"type": block.Type, "text": ""}, "text_delta", "text", block.Text
		switch block.Type {
		case model.ThinkingBlock:
			start, kind, field, text = object{"type": block.Type, "thinking": "", "signature": ""}, "thinking_delta", "thinking", *block.Thinking
		case model.ToolUseBlock:
			start, kind, field, text = object{"type": block.Type, "id": block.ID, "name": block.Name, "input": object{}}, "input_json_delta", "partial_json", string(block.Input)
		}
		runes := []rune(text)
		send("content_block_start", object{"index": i, "content_block": start})
		send("content_block_delta", object{"index": i, "delta": object{"type": kind, field: string(runes[:len(runes)/2])}})
		last := i == len(resp.Content)-1
		if last && turn.Cut {
			return
		}
		if !last || block.Type != model.ToolUseBlock || resp.StopReason != model.MaxTokens {
			send("content_block_delta", object{"index": i, "delta": object{"type": kind, field: string(runes[len(runes)/2:])}})
		}
		if block.Signature != "" {
			send("content_block_delta", object{"index": i, "delta": object{"type": "signature_delta", "signature": block.Signature}})
		}
		send("content_block_stop", object{"index": i})
	}
	if turn.Overloaded {
		send("error", object{"error": object{"type": errorType(529), "message": scriptedFault}})
	} else if !turn.Cut {
		send("message_delta", object{"delta": object{"stop_reason": resp.StopReason}, "usage": object{"output_tokens": resp.Usage.OutputTokens}})
		send("message_stop", object{})
	}
}
