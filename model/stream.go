package model

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
)

// An event is one server-sent event of a reply. Types that are not known are passed over.
type event struct {
	Type         string   `json:"type"`
	Message      Response `json:"message"`
	Index        int      `json:"index"`
	ContentBlock Block    `json:"content_block"`
	Usage        Usage    `json:"usage"`
	Delta        struct {
		Text        string     `json:"text"`
		PartialJSON string     `json:"partial_json"`
		Thinking    string     `json:"thinking"`
		Signature   string     `json:"signature"`
		StopReason  StopReason `json:"stop_reason"`
	} `json:"delta"`
}

// A builder puts a reply together from its events.
type builder struct {
	Response
	// pieces is what the deltas of each block add up to.
	pieces   [][]byte
	complete bool
}

var errOrder = errors.New("the reply's events are out of order")

func (b *builder) add(e event, onDelta func(Delta)) error {
	switch e.Type {
	case "message_start":
		*b = builder{Response: e.Message}
		b.Content = nil
	case "content_block_start":
		if e.Index != len(b.Content) {
			return errOrder
		}
		b.Content, b.pieces = append(b.Content, e.ContentBlock), append(b.pieces, nil)
	case "content_block_delta":
		if e.Index < 0 || e.Index >= len(b.Content) {
			return errOrder
		}
		d := e.Delta
		b.pieces[e.Index] = append(b.pieces[e.Index], cmp.Or(d.Text, d.PartialJSON, d.Thinking)...)
		if b.Content[e.Index].Signature += d.Signature; d.Text != "" {
			onDelta(Delta{Text: d.Text})
		}
	case "message_delta": // its counts are totals
		b.StopReason = cmp.Or(e.Delta.StopReason, b.StopReason)
		u, was := e.Usage, b.Usage
		b.Usage = Usage{cmp.Or(u.InputTokens, was.InputTokens), cmp.Or(u.OutputTokens, was.OutputTokens),
			cmp.Or(u.CacheCreationInputTokens, was.CacheCreationInputTokens), cmp.Or(u.CacheReadInputTokens, was.CacheReadInputTokens)}
	case "message_stop":
		b.complete = b.StopReason != ""
	}
	return nil
}

// response returns the reply. A call's Input is as it came, and may not be valid JSON.
func (b *builder) response() Response {
	for i, piece := range b.pieces {
		switch block := &b.Content[i]; {
		case block.Type == TextBlock:
			block.Text += string(piece)
		case block.Type == ThinkingBlock:
			block.Thinking = new(*cmp.Or(block.Thinking, new("")) + string(piece))
		case len(piece) > 0:
			block.Input = json.RawMessage(piece)
		}
	}
	// The API refuses an empty text block when it is sent back.
	b.Content = slices.DeleteFunc(b.Content, func(block Block) bool { return block.Type == TextBlock && block.Text == "" })
	return b.Response
}
