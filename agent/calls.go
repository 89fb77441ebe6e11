package agent

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/callgate/callgate"
	"github.com/callgate/callgate/agent/tools"
	"github.com/callgate/callgate/internal/builtin"
	"github.com/callgate/callgate/model"
)

const maxParallel = 10

// useTools returns a result for each call. Neighbours that only read run side by
// side. Any other call is decided only when those before it are done, as they may change what it means.
func (t *thread) useTools(ctx context.Context, r *run, calls []model.Block) model.Content {
	results := make(model.Content, len(calls))
	slots := make(chan struct{}, maxParallel)
	var wg sync.WaitGroup
	for i, block := range calls {
		tool := t.tool(block.Name)
		use := func() {
			result := t.useTool(ctx, r, tool, block)
			if len(result.Content) == 0 {
				result.Content = model.Text("(No output.)")
			}
			r.emit(result)
			results[i] = model.Block{Type: model.ToolResultBlock, ToolUseID: block.ID, Content: result.Content, IsError: result.IsError}
		}
		if tool == nil || !tool.ReadOnly && (tool.Name != "Agent" || i > 0 && calls[i-1].Name != block.Name) {
			wg.Wait()
		}
		if tool == nil || !tool.ReadOnly && tool.Name != "Agent" {
			use()
			continue
		}
		slots <- struct{}{}
		wg.Go(func() {
			defer func() { <-slots }()
			use()
		})
	}
	wg.Wait()
	return results
}

func (t *thread) tool(name string) *tools.Tool {
	name = builtin.Current(name)
	i := slices.IndexFunc(t.tools, func(tool tools.Tool) bool { return tool.Name == name })
	if i < 0 || t.depth > 0 && (name == "AskUserQuestion" || name == "ExitPlanMode") {
		return nil
	}
	return &t.tools[i]
}

func parseInput(data json.RawMessage) (input callgate.Input, _ error) {
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.UseNumber()
	if !json.Valid(data) || dec.Decode(&input) != nil || input == nil {
		return nil, errors.New("the input is not a JSON object")
	}
	return input, nil
}

// useTool is the one place where a tool runs.
func (t *thread) useTool(ctx context.Context, r *run, tool *tools.Tool, block model.Block) (result ToolResult) {
	result.Call, result.Parent = callgate.Call{Tool: block.Name, ID: block.ID}, t.parent
	fail := func(text string) ToolResult {
		result.Content, result.IsError = model.Text(text), true
		return result
	}
	input, err := parseInput(block.Input)
	switch {
	case ctx.Err() != nil:
		return fail("The call was not run: " + context.Cause(ctx).Error() + ".")
	case tool == nil:
		return fail("There is no tool named " + block.Name + ".")
	case err != nil:
		return fail("The call was not run: " + err.Error() + ".")
	}
	decide := func(ctx context.Context, call callgate.Call) callgate.Decision {
		d := t.gate.Decide(ctx, call)
		t.judge.Decided(call, d)
		if r.emit(ToolCall{call, d, t.parent}); d.Interrupt {
			r.cancel(fmt.Errorf("%w: %s", ErrInterrupted, d.Reason))
		}
		return d
	}
	result.Call = callgate.Call{Tool: tool.Name, Input: input, ID: block.ID, Meta: tool.Meta, ReadOnly: tool.ReadOnly}
	d := decide(ctx, result.Call)
	result.Decision = d
	switch {
	case !d.Allowed():
		return fail(strings.Join(append([]string{d.Message}, d.Context...), "\n"))
	case ctx.Err() != nil:
		return fail("The call was not run: " + context.Cause(ctx).Error() + ".")
	}

	start := time.Now()
	content, err := runTool(withCaller(ctx, t, r), tool, tools.Use{Decision: d, ID: block.ID, Gate: t.gate, Decide: decide})
	ran := result.Call
	ran.Input = d.Input
	response, _ := json.Marshal(hookResponse(tool.Name, content)) // content is plain data
	after := t.gate.AfterUse(ctx, ran, callgate.Outcome{Response: response, Err: err, Duration: time.Since(start)})
	if err != nil {
		fail(tools.Clip(cmp.Or(strings.TrimSpace(err.Error()), "The tool failed.")))
	} else if result.Content = content; after.UpdatedOutput != nil {
		result.Content = replacedOutput(after.UpdatedOutput)
	}
	if extra := strings.TrimSpace(strings.Join(append(slices.Clone(d.Context), after.AdditionalContext), "\n")); extra != "" {
		result.Content = append(slices.Clip(result.Content), model.Text(extra)...)
	}
	if result.Notice = after.SystemMessage; after.Interrupt {
		r.cancel(fmt.Errorf("%w by a hook", ErrInterrupted))
	}
	return result
}

func runTool(ctx context.Context, tool *tools.Tool, use tools.Use) (content model.Content, err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("the tool failed: panic: %v", p)
		}
	}()
	content, err = tool.Run(ctx, use)
	// The API refuses a block of no text.
	return slices.DeleteFunc(content, func(b model.Block) bool { return b.Type == model.TextBlock && strings.TrimSpace(b.Text) == "" }), err
}

// shellResponse is the form in which hooks expect the output of Bash. Both streams are in Stdout.
type shellResponse struct {
	Stdout string `json:"stdout"`
	Stderr string `json:"stderr"`
}

func hookResponse(tool string, content model.Content) any {
	if tool == "Bash" {
		return shellResponse{Stdout: content.String()}
	}
	return append(model.Content{}, content...)
}

// replacedOutput reads what a hook gives in place of a response. One of another
// shape is passed on as text, since the hook may be hiding a secret.
func replacedOutput(output json.RawMessage) model.Content {
	var content model.Content
	var shell shellResponse
	if json.Unmarshal(output, &content) == nil && strings.TrimSpace(content.String()) != "" {
		return model.Text(content.String())
	}
	if json.Unmarshal(output, &shell) == nil && strings.TrimSpace(shell.Stdout+shell.Stderr) != "" {
		return model.Text(shell.Stdout + shell.Stderr)
	}
	return model.Text(string(output))
}
