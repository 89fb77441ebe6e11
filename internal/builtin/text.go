package builtin

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/callgate/callgate/effect"
)

// This file reads and writes calls as people do: "Read .env", or a shell command alone.

// Example returns a call of a tool with one text as its main input.
func Example(name, main string) effect.Call {
	tool, _ := Lookup(name)
	call := effect.Call{Tool: name, Input: effect.Input{}}
	switch name {
	case "Glob":
		call.Input["pattern"] = main
	case "Grep":
		call.Input["pattern"], call.Input["path"] = ".", main
	case "Skill":
		skill, args, hasArgs := strings.Cut(main, " ")
		if call.Input["skill"] = skill; hasArgs {
			call.Input["args"] = args
		}
	default:
		call.Input[cmp.Or(tool.Field, "text")] = main
	}
	return call
}

// Value returns text as the type that a field of a tool has.
func Value(name, field, text string) any {
	switch tool, _ := Lookup(name); tool.typeOf(field) {
	case 'b':
		return text != "false"
	case 'n':
		return json.Number(cmp.Or(strings.Trim(text, "x"), "1"))
	}
	return text
}

// IsToolName reports whether a word is meant as a tool's name rather than a program's.
func IsToolName(word string) bool {
	tool, known := Lookup(word)
	return known && (tool.Name == word || Current(word) == tool.Name) || strings.HasPrefix(word, "mcp__")
}

// ParseCall reads the argument of a tool, which is its main input or a JSON object.
func ParseCall(name, arg string) (effect.Call, error) {
	tool, known := Lookup(name)
	if known {
		name = tool.Name
	}
	call := effect.Call{Tool: name, Input: effect.Input{}}
	switch isJSON := strings.HasPrefix(strings.TrimSpace(arg), "{"); {
	case arg == "":
	case isJSON && (tool.Field != "command" || json.Valid([]byte(arg))):
		if err := Decode([]byte(arg), &call.Input); err != nil {
			return call, fmt.Errorf("the input of %s is not a JSON object: %w", name, err)
		}
	case tool.Field == "":
		return call, fmt.Errorf(`%s takes its input as a JSON object, such as {"field": "value"}`, name)
	default:
		call = Example(name, arg)
	}
	return call, nil
}

// Decode reads JSON, and keeps numbers as they are written.
func Decode[T effect.Call | effect.Input](data []byte, into *T) error {
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.UseNumber()
	err := dec.Decode(into)
	if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%s cannot be a JSON %s", cmp.Or(mistyped.Field, "it"), mistyped.Value)
	}
	if err == nil && len(bytes.TrimSpace(data[dec.InputOffset():])) > 0 {
		return errors.New("text follows the JSON object")
	}
	return err
}

// Format returns a tool's name and an argument that [ParseCall] reads back as this call.
func Format(call effect.Call) string {
	tool, _ := Lookup(call.Tool)
	main := call.Input.String(tool.Field)
	if call.Tool == "Glob" {
		main = call.Input.String("pattern")
	}
	switch {
	case len(call.Input) == 0:
		return call.Tool
	case main != "" && len(call.Input) == len(Example(call.Tool, main).Input):
		return call.Tool + " " + main
	}
	data, _ := json.Marshal(call.Input) // it is JSON's own types
	return call.Tool + " " + string(data)
}
