package docs_test

import (
	"context"
	"fmt"
	"log"

	"github.com/callgate/callgate"
	"github.com/callgate/callgate/agent"
	"github.com/callgate/callgate/agent/tools"
	"github.com/callgate/callgate/effect"
	"github.com/callgate/callgate/policy"
)

// These are the manual's Go examples. They would read the machine's own settings, so they
// are only compiled. The examples of the root package and the tests of agent run their like.

func Example_gate() {
	gate, err := callgate.New(callgate.Options{
		DisallowedTools: []string{"Bash(git push *)", "Read(./.env)"},
	})
	if err != nil {
		log.Fatal(err)
	}
	call := callgate.Call{Tool: "Bash", Input: callgate.Input{"command": "git -C src push"}}
	d := gate.Decide(context.Background(), call)
	fmt.Println(d.Allowed(), d.Rule.Text) // false Bash(git push *)
}

func Example_update() {
	gate, _ := callgate.New(callgate.Options{
		ToolEffects: map[string]func(callgate.Input) ([]effect.Effect, error){
			"Upload": func(in callgate.Input) ([]effect.Effect, error) {
				return []effect.Effect{effect.Reads(in.String("file_path")), effect.Uses(effect.Changes)}, nil
			},
		},
	})
	err := gate.Update(policy.Add(callgate.LocalSettings, callgate.Allow, "Bash(make test)"))
	fmt.Println(err)
}

func Example_query() {
	ctx := context.Background()
	opts := agent.Options{Options: callgate.Options{
		PermissionMode: callgate.DontAsk,
		AllowedTools:   []string{"Read", "Grep", "Glob"},
	}}
	for m, err := range agent.Query(ctx, "Which dependencies are unused?", opts) {
		if err != nil {
			log.Fatal(err)
		}
		if result, ok := m.(agent.Result); ok {
			fmt.Println(result.Text, len(result.Denials))
		}
	}
}

func Example_tool() {
	type upload struct {
		File string `json:"file"`
	}

	send := func(context.Context, upload) (string, error) { return "It is sent.", nil }
	tool := tools.New("Upload", "Uploads a file.", send, func(in upload) []effect.Effect {
		return []effect.Effect{effect.Reads(in.File), effect.Uses(effect.Changes)}
	})
	fmt.Println(tool.Name, string(tool.Schema))
	// Output: Upload {"type":"object","properties":{"file":{"type":"string"}},"required":["file"],"additionalProperties":false}
}
