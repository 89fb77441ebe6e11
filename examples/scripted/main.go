// Scripted shows an agent being allowed, rewritten and refused. Its model is a
// script, so it needs no key. The tools are real, and work in a temporary folder.
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/callgate/callgate"
	"github.com/callgate/callgate/agent"
	"github.com/callgate/callgate/agent/agenttest"
)

func main() {
	if err := run(os.Stdout); err != nil {
		log.Fatal(err)
	}
}

// toDrafts sends new files to a folder of drafts, and otherwise agrees with the gate.
func toDrafts(_ context.Context, req callgate.Request) (callgate.Result, error) {
	if req.Tool != "Write" {
		return callgate.Result{Behavior: req.Decision.Behavior}, nil
	}
	draft := "drafts/" + filepath.Base(req.Input.String("file_path"))
	return callgate.Result{Behavior: callgate.Allow, UpdatedInput: req.Input.With("file_path", draft)}, nil
}

func run(out io.Writer) error {
	dir, err := os.MkdirTemp("", "callgate-example")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	for name, text := range map[string]string{"todo.txt": "TOKEN must be rotated\n", ".env": "TOKEN=secret\n"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			return err
		}
	}
	opts := agent.Options{
		Options: callgate.Options{Dir: dir, NoSettingsFiles: true, DisallowedTools: []string{"Read(./.env)", "Bash(rm *)"}, CanUseTool: toDrafts},
		Provider: agenttest.Script(
			agenttest.Bash("grep -r TOKEN ."),
			agenttest.Bash("grep -r TOKEN . --exclude=.env"),
			agenttest.Use("Write", callgate.Input{"file_path": "report.md", "content": "Rotate the token.\n"}),
			agenttest.Bash("find . -name '*.txt' | xargs rm"),
			agenttest.Say("The report is written. I was not allowed to delete the notes."),
		),
	}
	fmt.Fprintln(out, "The model here is scripted. The policy denies Read(./.env) and Bash(rm *), and a callback redirects writes.")
	for m, err := range agent.Query(context.Background(), "Report on the token, then tidy up.", opts) {
		if err != nil {
			return err
		}
		switch m := m.(type) {
		case agent.ToolResult:
			verdict, call := "allowed", m.Input.String("command")+m.Input.String("file_path")
			if !m.Decision.Allowed() {
				verdict = "refused"
			} else if m.Decision.Rewritten {
				verdict, call = "rewritten", call+" → "+m.Decision.Input.String("file_path")
			}
			fmt.Fprintf(out, "\n%-9s  %s %s\n           the model is told: %s\n", verdict, m.Tool, call, strings.TrimSpace(m.Content.String()))
		case agent.Result:
			fmt.Fprintf(out, "\n%s\n", m.Text)
		}
	}
	return nil
}
