// Package tools has the tools of an agent: the built-in ones, under the Agent
// SDK's names and inputs, and typed tools of your own.
package tools

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/callgate/callgate"
	"github.com/callgate/callgate/effect"
	"github.com/callgate/callgate/model"
)

// A Tool is something that the model can call. The agent runs it only after the gate has approved.
type Tool struct {
	Name, Description string
	// Schema is the JSON Schema of the input.
	Schema json.RawMessage
	// Effects declares what a call does, so that path, command and host rules bind
	// it. If it is nil, a tool that is not built in may do anything.
	Effects func(callgate.Input) ([]effect.Effect, error)
	// ReadOnly lets calls run side by side, and in plan mode.
	ReadOnly bool
	// Meta is an MCP tool's _meta.
	Meta callgate.Input
	// Run does the work. An error goes to the model as the call's result.
	Run func(context.Context, Use) (model.Content, error)
}

// A Use is one approved call.
type Use struct {
	// Decision holds the input to run and, for a file tool, the path that was judged.
	callgate.Decision
	// ID is the model's identifier for the call.
	ID string
	// Gate is the gate that approved it.
	Gate *callgate.Gate
	// Decide puts a further call to the gate, as for a redirect. A denial is listed in the run's result.
	Decide func(context.Context, callgate.Call) callgate.Decision
}

// New returns a tool whose input is the struct In. The schema comes from its
// fields and their json and jsonschema tags. effects may be nil: see [Tool.Effects].
// New panics if In has no JSON Schema.
func New[In any](name, description string, run func(context.Context, In) (string, error), effects func(In) []effect.Effect) Tool {
	schema, err := jsonschema.For[In](nil)
	if err != nil {
		panic(err)
	}
	resolved, err := schema.Resolve(nil)
	if err != nil {
		panic(err)
	}
	decode := func(input callgate.Input) (in In, _ error) {
		var plain map[string]any // as the validator wants its numbers
		data, err := json.Marshal(input.Clone())
		if err == nil {
			err = json.Unmarshal(data, &plain)
		}
		if err == nil {
			err = resolved.Validate(plain)
		}
		if err == nil {
			err = json.Unmarshal(data, &in)
		}
		return in, err
	}
	t := Tool{Name: name, Description: description, Run: func(ctx context.Context, use Use) (model.Content, error) {
		in, err := decode(use.Input)
		if err != nil {
			return nil, err
		}
		return text(run(ctx, in))
	}}
	t.Schema, _ = json.Marshal(schema) // it was made from a Go type
	if effects != nil {
		t.Effects = func(input callgate.Input) ([]effect.Effect, error) {
			in, err := decode(input)
			if err != nil {
				return nil, err
			}
			return effects(in), nil
		}
	}
	return t
}

// Builtin returns the built-in tools that need no agent around them. Call stop
// when the agent is done: it ends what Bash has left running.
func Builtin() (tools []Tool, stop func()) {
	shell := new(shell)
	return []Tool{readTool, writeTool, editTool, multiEditTool, notebookTool, globTool, grepTool, shell.tool(), fetchTool, questionTool}, shell.stop
}

// Schema returns the JSON Schema of an object. Each field is "name type
// description", with "?" after the name if it is optional. The type may be a schema in braces, without spaces.
func Schema(fields ...string) json.RawMessage {
	var properties, required []string
	for _, field := range fields {
		parts := append(strings.SplitN(field, " ", 3), "")
		name, optional := strings.CutSuffix(parts[0], "?")
		kind := `{"type":"` + parts[1] + `"}`
		if strings.HasPrefix(parts[1], "{") {
			kind = parts[1]
		}
		if parts[2] != "" {
			kind = strings.TrimSuffix(kind, "}") + `,"description":` + strconv.Quote(parts[2]) + "}"
		}
		if properties = append(properties, strconv.Quote(name)+":"+kind); !optional {
			required = append(required, strconv.Quote(name))
		}
	}
	return json.RawMessage(`{"type":"object","properties":{` + strings.Join(properties, ",") + `},"required":[` + strings.Join(required, ",") + `]}`)
}

func arrayOf(fields ...string) string {
	return `{"type":"array","items":` + string(Schema(fields...)) + "}"
}

func text(s string, err error) (model.Content, error) {
	if err != nil || s == "" {
		return nil, err
	}
	return model.Text(strings.ToValidUTF8(s, "\uFFFD")), nil
}

// number returns a field as a whole number that is not negative, or absent if it is not a number.
func number(in callgate.Input, field string, absent int) int {
	n, err := strconv.ParseFloat(fmt.Sprint(in[field]), 64)
	if err != nil || math.IsNaN(n) {
		return absent
	}
	return int(max(0, min(n, 1<<30)))
}

// require returns an error unless each field is a string.
func require(in callgate.Input, fields ...string) error {
	if i := slices.IndexFunc(fields, func(field string) bool { _, ok := in[field].(string); return !ok }); i >= 0 {
		return fmt.Errorf("the field %q is required, as a string", fields[i])
	}
	return nil
}

// objects returns the objects in an array.
func objects(value any) (list []callgate.Input) {
	data, _ := json.Marshal(value) // what is not JSON gives no objects
	if json.Unmarshal(data, &list) != nil {
		return nil
	}
	return list
}

var questionTool = Tool{
	Name:        "AskUserQuestion",
	Description: "Asks the user one to four multiple-choice questions. Use it when you cannot go on without their choice.",
	Schema: Schema("questions " + arrayOf("question string", "header string", "multiSelect boolean",
		"options "+arrayOf("label string", "description string"))),
	// Whoever approves the call answers it, by adding "answers" to its input.
	Run: func(_ context.Context, use Use) (model.Content, error) {
		if !use.Rewritten || use.Input["answers"] == nil && use.Input["response"] == nil {
			return text("The user gave no answer. Use your own judgement.", nil)
		}
		answers, err := json.Marshal(use.Input["answers"])
		return text(strings.TrimSpace("The user answered: "+strings.TrimPrefix(string(answers), "null")+" "+use.Input.String("response")), err)
	},
}
