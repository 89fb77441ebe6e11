package model

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/anthropics/anthropic-sdk-go/v2/packages/ssestream"
)

const (
	// The SDK retries a request that is refused for load or rate, and honours retry-after.
	requestRetries = 6
	// A stream that breaks once it has begun is asked for again here.
	streamRetries = 3
	// The API sends pings, so a stream this quiet is dead.
	maxSilence = 5 * time.Minute
)

// ErrNoKey is returned when there is no API key.
var ErrNoKey = errors.New("ANTHROPIC_API_KEY is not set: create a key in the Claude Console, and export it")

// Name returns the model that "", "sonnet", "opus", "haiku" or "fable" stands for, and any other name as it is.
func Name(alias string) string {
	switch alias {
	case "", "default", "sonnet":
		return anthropic.ModelClaudeSonnet5_5
	case "opus":
		return anthropic.ModelClaudeOpus5_5
	case "haiku":
		return anthropic.ModelClaudeHaiku5_5
	case "fable":
		return anthropic.ModelClaudeFable5_2
	}
	return alias
}

type api struct{ options []option.RequestOption }

// Anthropic returns the Messages API, streaming and with prompt caching. It
// uses this key and no other credential. If baseURL is empty, it is Anthropic's.
func Anthropic(key, baseURL string) (Model, error) {
	if key = strings.TrimSpace(key); key == "" {
		return nil, ErrNoKey
	}
	m := api{[]option.RequestOption{option.WithEnvironmentProduction(), option.WithAPIKey(key), option.WithMaxRetries(requestRetries)}}
	if baseURL != "" {
		m.options = append(m.options, option.WithBaseURL(baseURL))
	}
	return m, nil
}

func (m api) Generate(ctx context.Context, req Request, onDelta func(Delta)) (Response, error) {
	if onDelta == nil {
		onDelta = func(Delta) {}
	}
	body, err := encode(req)
	if err != nil {
		return Response{}, err
	}
	for attempt := 0; ; attempt++ {
		resp, began, err := m.stream(ctx, body, onDelta)
		switch {
		case err == nil:
			return resp, nil
		case ctx.Err() != nil:
			return Response{}, context.Cause(ctx)
		case !began || attempt == streamRetries || !transient(err):
			return Response{}, explain(err)
		}
		onDelta(Delta{Restart: true})
		select {
		case <-time.After(250 * time.Millisecond << attempt):
		case <-ctx.Done():
		}
	}
}

// encode marks the system prompt and the last message for the cache, so that each turn reuses the one before.
func encode(req Request) ([]byte, error) {
	cached := func(c Content) Content {
		if last := len(c) - 1; last >= 0 && c[last].Type != ThinkingBlock && c[last].Type != RedactedThinkingBlock {
			c = slices.Clone(c)
			c[last].CacheControl = &CacheControl{Type: "ephemeral"}
		}
		return c
	}
	req.System = cached(req.System)
	if last := len(req.Messages) - 1; last >= 0 {
		req.Messages = slices.Clone(req.Messages)
		req.Messages[last].Content = cached(req.Messages[last].Content)
	}
	return json.Marshal(struct {
		Request
		Stream bool `json:"stream"`
	}{req, true})
}

func (m api) stream(ctx context.Context, body []byte, onDelta func(Delta)) (_ Response, began bool, _ error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	watchdog := time.AfterFunc(2*maxSilence, cancel) // the SDK's waits come before the first byte
	defer watchdog.Stop()

	var raw *http.Response
	client := anthropic.Client{Options: m.options}
	if err := client.Post(ctx, "v1/messages", nil, &raw, option.WithRequestBody("application/json", body)); err != nil {
		return Response{}, false, err
	}
	raw.Body = watched{raw.Body, watchdog}
	events := ssestream.NewStream[event](ssestream.NewDecoder(raw), nil)
	defer events.Close()
	var b builder
	for events.Next() {
		if err := b.add(events.Current(), onDelta); err != nil {
			return Response{}, true, err
		}
	}
	if b.complete {
		return b.response(), true, nil
	}
	if err := events.Err(); err != nil {
		return Response{}, true, err
	}
	return Response{}, true, io.ErrUnexpectedEOF
}

type watched struct {
	io.ReadCloser
	watchdog *time.Timer
}

func (w watched) Read(p []byte) (int, error) {
	w.watchdog.Reset(maxSilence)
	return w.ReadCloser.Read(p)
}

func transient(err error) bool {
	refusal, ok := errors.AsType[*anthropic.Error](err)
	return !ok || slices.Contains([]string{"overloaded_error", "rate_limit_error", "api_error", "timeout_error"}, string(refusal.Type()))
}

// An Error is the API's refusal of a request.
type Error struct {
	Status int
	// Type is such as "overloaded_error".
	Type, Message string
}

func (e *Error) Error() string {
	text := fmt.Sprintf("the model's API answered %s: %s", strings.TrimPrefix(fmt.Sprint(e.Status, " ", e.Type), "200 "), e.Message)
	if e.Status == http.StatusUnauthorized {
		text += " (check ANTHROPIC_API_KEY)"
	}
	return text
}

func explain(err error) error {
	if refusal, ok := errors.AsType[*anthropic.Error](err); ok {
		return &Error{refusal.StatusCode, string(refusal.Type()), refusal.Message}
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("the model's reply was cut off, each time that it was asked for")
	}
	return fmt.Errorf("the model cannot be reached: %w", err)
}
