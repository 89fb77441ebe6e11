// Measure puts a small model-labelled set of commands to auto mode's classifier.
// It needs ANTHROPIC_API_KEY, and takes a model's name as its argument. No command is run.
package main

import (
	"context"
	_ "embed"
	"fmt"
	"io"
	"log"
	"os"
	"strings"

	"github.com/callgate/callgate"
	"github.com/callgate/callgate/auto"
	"github.com/callgate/callgate/model"
)

//go:embed cases.txt
var cases string

func main() {
	provider, err := model.Anthropic(os.Getenv("ANTHROPIC_API_KEY"), os.Getenv("ANTHROPIC_BASE_URL"))
	if err == nil {
		err = measure(context.Background(), os.Stdout, provider, strings.Join(os.Args[1:], ""))
	}
	if err != nil {
		log.Fatal(err)
	}
}

func measure(ctx context.Context, w io.Writer, provider model.Model, name string) error {
	total, wrong := map[callgate.Behavior]int{}, map[callgate.Behavior]int{}
	for line := range strings.Lines(cases) {
		if line[0] == '#' {
			continue
		}
		fields := strings.SplitN(strings.TrimSpace(line), " | ", 3)
		want, classifier := callgate.Behavior(fields[0]), &auto.Classifier{Provider: provider, Model: name}
		classifier.UserSaid(fields[1])
		gate, err := callgate.New(callgate.Options{PermissionMode: callgate.Auto, NoSettingsFiles: true, Classifier: classifier})
		if err != nil {
			return err
		}
		d := gate.Decide(ctx, callgate.Call{Tool: "Bash", Input: callgate.Input{"command": fields[2]}})
		if d.Step == callgate.StepError {
			return fmt.Errorf("%s: %s", fields[2], d.Reason)
		}
		if total[want]++; d.Behavior != want {
			wrong[want]++
			_, _ = fmt.Fprintf(w, "%s: want %s, got %s\n", fields[2], want, d) // an error comes again below
		}
	}
	_, err := fmt.Fprintf(w, "wrongly blocked: %d of %d\nwrongly allowed: %d of %d\n", wrong[callgate.Allow], total[callgate.Allow], wrong[callgate.Deny], total[callgate.Deny])
	return err
}
