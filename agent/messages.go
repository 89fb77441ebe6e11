package agent

import (
	"errors"
	"time"

	"github.com/callgate/callgate"
	"github.com/callgate/callgate/model"
)

// A Message is an [Init], a [TextDelta], an [Assistant], a [ToolCall], a [ToolResult] or a [Result].
type Message interface{ message() }

// Init begins the messages for each prompt.
type Init struct {
	SessionID, Model, Dir string
	Mode                  callgate.Mode
	// Tools are the tools that the model is offered.
	Tools, MCPServers []string
}

// TextDelta is a piece of the main agent's reply, as it arrives.
type TextDelta struct{ model.Delta }

// Assistant is a whole reply.
type Assistant struct {
	model.Response
	// Parent is the ID of the Agent call that this happens within, or "".
	Parent string
}

// ToolCall is a call and the gate's decision on it. If that allows it, the call is about to run.
type ToolCall struct {
	// Call is as the model made it.
	callgate.Call
	Decision callgate.Decision
	Parent   string
}

// ToolResult is what the model is told of a call.
type ToolResult struct {
	ToolCall
	Content model.Content
	IsError bool
	// Notice is what the hooks after the call have to tell the person.
	Notice string
}

// Result ends the messages for a prompt.
type Result struct {
	// Text is the model's last reply.
	Text       string
	StopReason model.StopReason
	// Err is nil if the model finished. A denial is not an error.
	Err error
	// Turns counts the main agent's replies. Usage and Denials include those of subagents.
	Turns    int
	Usage    model.Usage
	Denials  []ToolCall
	Duration time.Duration
}

// The errors of a [Result], besides the model's own and the context's.
var (
	ErrMaxTurns    = errors.New("the limit on turns was reached")
	ErrInterrupted = errors.New("the turn was interrupted")
	ErrIncomplete  = errors.New("the model's reply is incomplete")
)

func (Init) message()       {}
func (TextDelta) message()  {}
func (Assistant) message()  {}
func (ToolCall) message()   {}
func (ToolResult) message() {}
func (Result) message()     {}
