package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/callgate/callgate"
	"github.com/callgate/callgate/agent/agenttest"
	"github.com/callgate/callgate/internal/host"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"callgate": func() {
		managedDir = filepath.Join(os.Getenv("WORK"), "managed")
		main()
	}, "callgate-hook": func() { // the real one is in its own folder, and has its own tests
		payload, _ := io.ReadAll(os.Stdin)
		h := host.Hook{Host: host.Claude, Options: callgate.Options{ManagedDir: filepath.Join(os.Getenv("WORK"), "managed")}}
		if i := slices.Index(os.Args, "--host"); i >= 0 {
			h.Host = host.Host(os.Args[i+1])
		}
		fmt.Println(h.Answer(context.Background(), payload))
	}})
}

func TestScripts(t *testing.T) {
	examples, err := filepath.Abs("../../examples")
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			env.Setenv("HOME", filepath.Join(env.WorkDir, "home"))
			env.Setenv("EXAMPLES", examples)
			env.Values[modelKey{}] = new(*agenttest.Model)
			env.Cd = filepath.Join(env.WorkDir, "ws")
			return os.MkdirAll(env.Cd, 0o755)
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"status": status, "model": serveModel, "requests": requests, "await": await},
	})
}

// status runs a command, given after the exit status that it must have.
func status(ts *testscript.TestScript, _ bool, args []string) {
	got := 0
	if err, ok := ts.Exec(args[1], args[2:]...).(interface{ ExitCode() int }); ok {
		got = err.ExitCode()
	}
	if strconv.Itoa(got) != args[0] {
		ts.Fatalf("the exit status is %d, not %s", got, args[0])
	}
}

type modelKey struct{}

// serveModel starts a scripted model on loopback. Its file has one turn on each line, as JSON.
func serveModel(ts *testscript.TestScript, _ bool, args []string) {
	var turns []agenttest.Turn
	for line := range strings.Lines(ts.ReadFile(args[0])) {
		turns = append(turns, agenttest.Turn{})
		ts.Check(json.Unmarshal([]byte(line), &turns[len(turns)-1]))
	}
	model := agenttest.Script(turns...)
	server := model.Serve()
	ts.Defer(server.Close)
	*ts.Value(modelKey{}).(**agenttest.Model) = model
	ts.Setenv("ANTHROPIC_BASE_URL", server.URL)
	ts.Setenv("ANTHROPIC_API_KEY", "dummy")
}

// requests prints what the model was sent.
func requests(ts *testscript.TestScript, _ bool, _ []string) {
	ts.Check(json.NewEncoder(ts.Stdout()).Encode((*ts.Value(modelKey{}).(**agenttest.Model)).Requests()))
}

// await waits for a file that is not empty.
func await(ts *testscript.TestScript, _ bool, args []string) {
	for range 2000 {
		if info, err := os.Stat(ts.MkAbs(args[0])); err == nil && info.Size() > 0 {
			return
		}
		time.Sleep(10 * time.Millisecond)
	}
	ts.Fatalf("%s did not appear", args[0])
}
