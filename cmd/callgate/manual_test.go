package main

import (
	"strings"
	"testing"

	"mvdan.cc/sh/v3/shell"

	"github.com/callgate/callgate/internal/fixture"
)

func words(t *testing.T, line string) []string {
	args, err := shell.Fields(line, func(string) string { return "x" })
	if err != nil {
		t.Fatalf("%s: %v", line, err)
	}
	return args
}

func TestTheManualsCommandsAreTaken(t *testing.T) {
	for line := range strings.Lines(strings.Join(fixture.Blocks(t, "sh"), "")) {
		rest, ours := strings.CutPrefix(line, "callgate ")
		if !ours {
			continue
		}
		cmd, args, err := rootCommand().Find(spreadLists(words(t, rest)))
		if err == nil {
			err = cmd.ParseFlags(args)
		}
		if err == nil {
			err = cmd.ValidateArgs(cmd.Flags().Args())
		}
		if err != nil || !cmd.Runnable() {
			t.Errorf("%s: %v", line, err)
		}
	}
}

func TestTheREADMEShowsWhatCheckPrints(t *testing.T) {
	f := fixture.New(t)
	f.WS = fixture.Root()
	line, want, _ := strings.Cut(strings.SplitN(fixture.Manual(t)[f.WS+"/README.md"], "$ go run ./cmd/callgate ", 2)[1], "\n")
	want, _, _ = strings.Cut(want, "```")
	fixture.Equal(t, f.Run(nil, "sh", "-c", f.Build()+"/callgate "+line+"; test $? = 2"), want)
}
