package wire

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"sync"

	"github.com/callgate/callgate/model"
)

const (
	// maxLine is twice what the Messages API takes in a request.
	maxLine = 64 << 20
	// maxWaiting bounds the host's messages that have not been acted on.
	maxWaiting = 1024
)

var errHostGone = errors.New("the host has closed its side")

// A line is a message from the host.
type line struct {
	Type     string
	ID       string `json:"request_id"`
	Request  json.RawMessage
	Response response
	Message  struct{ Content model.Content }
}

type response struct {
	Subtype, Error string
	ID             string `json:"request_id"`
	Response       json.RawMessage
}

// A host is the program at the other end. Requests to it may overlap.
type host struct {
	*Writer
	// inbox has all but the responses. It is closed after gone, which is closed once err is set.
	inbox chan line
	gone  chan struct{}
	err   error

	mu      sync.Mutex
	count   int
	pending map[string]chan response
}

func listen(in io.Reader, out io.Writer) *host {
	h := &host{Writer: NewWriter(out), inbox: make(chan line, maxWaiting), gone: make(chan struct{}), pending: map[string]chan response{}}
	go func() {
		h.err = h.read(in)
		close(h.gone)
		close(h.inbox)
	}()
	return h
}

// read stops at a line that it cannot read, which may have been a refusal or an interrupt.
func (h *host) read(in io.Reader) error {
	lines := bufio.NewScanner(in)
	lines.Buffer(nil, maxLine)
	for n := 1; lines.Scan(); n++ {
		var l line
		if len(bytes.TrimSpace(lines.Bytes())) == 0 {
			continue
		}
		if err := json.Unmarshal(lines.Bytes(), &l); err != nil {
			return fmt.Errorf("line %d of the input: %w", n, err)
		}
		if l.Type == "control_response" {
			if waiting := h.take(l.Response.ID); waiting != nil {
				waiting <- l.Response
			}
			continue
		}
		select {
		case h.inbox <- l:
		default:
			return fmt.Errorf("more than %d messages are waiting", maxWaiting)
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return errors.New("a line of the input is longer than 64 MiB")
	}
	return lines.Err()
}

func (h *host) take(id string) chan response {
	h.mu.Lock()
	defer h.mu.Unlock()
	defer delete(h.pending, id)
	return h.pending[id]
}

// request waits for the host's answer, and withdraws the request if ctx ends first.
func (h *host) request(ctx context.Context, request object) (json.RawMessage, error) {
	answer := make(chan response, 1)
	h.mu.Lock()
	h.count++
	id := "callgate_" + strconv.Itoa(h.count)
	h.pending[id] = answer
	h.mu.Unlock()
	defer h.take(id)
	if err := h.write(object{"type": "control_request", "request_id": id, "request": request}); err != nil {
		return nil, err
	}
	var r response
	select {
	case r = <-answer:
	case <-ctx.Done():
		return nil, errors.Join(context.Cause(ctx), h.write(object{"type": "control_cancel_request", "request_id": id}))
	case <-h.gone:
		if len(answer) == 0 {
			return nil, errHostGone
		}
		r = <-answer
	}
	if r.Subtype != "success" {
		return nil, fmt.Errorf("the host failed: %s", r.Error)
	}
	return r.Response, nil
}

func (h *host) reply(id string, body object, err error) error {
	r := object{"subtype": "success", "request_id": id, "response": body}
	if err != nil {
		r = object{"subtype": "error", "request_id": id, "error": err.Error()}
	}
	return h.write(object{"type": "control_response", "response": r})
}
