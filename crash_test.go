package callgate_test

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/callgate/callgate"
	"github.com/callgate/callgate/audit"
	"github.com/callgate/callgate/internal/fixture"
	"github.com/callgate/callgate/policy"
)

// saveAndLog goes on until it is killed, and prints each command once its rule is saved and its decision logged.
func saveAndLog(t *testing.T, name string) {
	g := must(callgate.New(options{ManagedDir: "no-managed", Log: audit.NewHandler("log", "test")}))
	for i := 0; ; i++ {
		command := fmt.Sprintf("job %s-%d", name, i)
		noError(t, g.Update(policy.Add(callgate.UserSettings, callgate.Allow, "Bash("+command+")")))
		g.Check(t.Context(), callgate.Call{Tool: "Bash", ID: command, Input: callgate.Input{"command": command + strings.Repeat(" long", 20_000)}})
		fmt.Println(command)
	}
}

func TestKillingLosesNothingThatWasDone(t *testing.T) {
	if name := os.Getenv("CALLGATE_TEST_CRASH"); name != "" {
		saveAndLog(t, name)
	}
	f := fixture.New(t)
	f.Write(userFile, "{\n  // mine\n  \"permissions\": {\"deny\": [\"Bash(rm *)\"]}\n}\n")
	var wg sync.WaitGroup
	done := make([][]string, 3)
	for worker := range done {
		wg.Go(func() {
			for round := range 12 {
				cmd := exec.CommandContext(t.Context(), must(os.Executable()), "-test.run=^"+t.Name()+"$")
				cmd.Dir, cmd.Env = f.WS, []string{"HOME=" + f.Home, fmt.Sprintf("CALLGATE_TEST_CRASH=%d-%d", worker, round)}
				lines := bufio.NewScanner(must(cmd.StdoutPipe()))
				noError(t, cmd.Start())
				for first := true; lines.Scan(); first = false {
					if done[worker] = append(done[worker], lines.Text()); first {
						time.AfterFunc(time.Duration(round)*1300*time.Microsecond, func() { _ = cmd.Process.Kill() })
					}
				}
				_ = cmd.Wait() // it was killed
			}
		})
	}
	wg.Wait()

	logged := map[string]bool{}
	for r, err := range (audit.Reader{Dir: f.Path("log")}).Records(t.Context()) {
		if err == nil {
			logged[r.ID] = true
		} else if !errors.Is(err, audit.ErrDamaged) {
			t.Fatal(err)
		}
	}
	g := f.Gate(options{})
	for _, command := range slices.Concat(done...) {
		expect(t, "allow", g.Check(t.Context(), f.Call(command)), command)
		fixture.Equal(t, logged[command], true)
	}
	fixture.Contains(t, f.Read(userFile), "// mine", "Bash(rm *)")
}
