// Package model is the Messages API behind a small interface. Its types have the API's JSON form.
package model

import (
	"context"
	"encoding/json"
	"strings"
)

// A Model answers a conversation.
type Model interface {
	// Generate returns one whole reply, or an error and nothing: never part of
	// one. It passes text to onDelta as that arrives, if onDelta is not nil.
	// It may be called concurrently.
	Generate(ctx context.Context, req Request, onDelta func(Delta)) (Response, error)
}

// A Delta is a piece of a reply's text.
type Delta struct {
	Text string
	// Restart is set when the text so far is void, as the reply is being asked for again.
	Restart bool
}

// A Request is a conversation to be answered.
type Request struct {
	Model     string    `json:"model"`
	MaxTokens int       `json:"max_tokens"`
	System    Content   `json:"system,omitempty"`
	Tools     []Tool    `json:"tools,omitempty"`
	Messages  []Message `json:"messages"`
	// Thinking is the API's thinking parameter, such as {"type": "adaptive"}.
	Thinking json.RawMessage `json:"thinking,omitempty"`
}

// A Tool is what the model is told about a tool.
type Tool struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	InputSchema json.RawMessage `json:"input_schema"`
}

// A Message is one turn of a conversation.
type Message struct {
	// Role is "user" or "assistant".
	Role    string  `json:"role"`
	Content Content `json:"content"`
}

// Content is a list of blocks. In JSON it may also be a string.
type Content []Block

// Text returns content of one block of text.
func Text(text string) Content { return Content{{Type: TextBlock, Text: text}} }

// String returns the text of the content.
func (c Content) String() string {
	var texts []string
	for _, b := range c {
		if b.Type == TextBlock {
			texts = append(texts, b.Text)
		}
	}
	return strings.Join(texts, "\n")
}

// UnmarshalJSON reads a string or a list of blocks.
func (c *Content) UnmarshalJSON(data []byte) error {
	if data[0] != '"' {
		return json.Unmarshal(data, (*[]Block)(c))
	}
	*c = Text("")
	return json.Unmarshal(data, &(*c)[0].Text)
}

// A BlockType says which fields of a [Block] are set.
type BlockType string

// The types of block.
const (
	TextBlock             BlockType = "text"              // Text
	ImageBlock            BlockType = "image"             // Source
	DocumentBlock         BlockType = "document"          // Source
	ToolUseBlock          BlockType = "tool_use"          // ID, Name, Input
	ToolResultBlock       BlockType = "tool_result"       // ToolUseID, Content, IsError
	ThinkingBlock         BlockType = "thinking"          // Thinking, Signature
	RedactedThinkingBlock BlockType = "redacted_thinking" // Data
)

// A Block is a part of a message.
type Block struct {
	Type   BlockType `json:"type"`
	Text   string    `json:"text,omitempty"`
	Source *Source   `json:"source,omitempty"`

	ID    string          `json:"id,omitempty"`
	Name  string          `json:"name,omitempty"`
	Input json.RawMessage `json:"input,omitempty"`

	ToolUseID string  `json:"tool_use_id,omitempty"`
	Content   Content `json:"content,omitempty"`
	IsError   bool    `json:"is_error,omitempty"`

	// Thinking goes back to the model as it came, even if it is empty.
	Thinking  *string `json:"thinking,omitempty"`
	Signature string  `json:"signature,omitempty"`
	Data      string  `json:"data,omitempty"`

	CacheControl *CacheControl `json:"cache_control,omitempty"`
}

// A Source is the data of an image or a document.
type Source struct {
	// Type is "base64", or "url".
	Type      string `json:"type"`
	MediaType string `json:"media_type,omitempty"`
	Data      []byte `json:"data,omitempty"`
	URL       string `json:"url,omitempty"`
}

// CacheControl marks the end of a part of the prompt that is worth caching.
type CacheControl struct {
	Type string `json:"type"`
}

// A Response is a whole reply.
type Response struct {
	ID         string     `json:"id"`
	Model      string     `json:"model"`
	Content    Content    `json:"content"`
	StopReason StopReason `json:"stop_reason"`
	Usage      Usage      `json:"usage"`
}

// A StopReason says why a reply ended.
type StopReason string

// The reasons. Only after EndTurn, StopSequence and ToolUse is the reply complete.
const (
	EndTurn               StopReason = "end_turn"
	StopSequence          StopReason = "stop_sequence"
	ToolUse               StopReason = "tool_use"
	PauseTurn             StopReason = "pause_turn"
	MaxTokens             StopReason = "max_tokens"
	Refusal               StopReason = "refusal"
	ContextWindowExceeded StopReason = "model_context_window_exceeded"
)

// Usage counts tokens.
type Usage struct {
	InputTokens              int `json:"input_tokens"`
	OutputTokens             int `json:"output_tokens"`
	CacheCreationInputTokens int `json:"cache_creation_input_tokens"`
	CacheReadInputTokens     int `json:"cache_read_input_tokens"`
}

// Add adds other to the counts.
func (u *Usage) Add(other Usage) {
	u.InputTokens += other.InputTokens
	u.OutputTokens += other.OutputTokens
	u.CacheCreationInputTokens += other.CacheCreationInputTokens
	u.CacheReadInputTokens += other.CacheReadInputTokens
}
