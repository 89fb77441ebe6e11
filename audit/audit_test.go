package audit_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/callgate/callgate"
	"github.com/callgate/callgate/audit"
	"github.com/callgate/callgate/internal/fixture"
)

func readAll(t *testing.T, dir string) (records []audit.Record, damaged int) {
	t.Helper()
	for r, err := range (audit.Reader{Dir: dir}).Records(t.Context()) {
		switch {
		case errors.Is(err, audit.ErrDamaged):
			damaged++
		case err != nil:
			t.Fatal(err)
		default:
			r.Line = nil
			records = append(records, *r)
		}
	}
	return records, damaged
}

func TestARecord(t *testing.T) {
	f, dir := fixture.New(t), t.TempDir()+"/log"
	g := f.Gate(callgate.Options{Log: audit.NewHandler(dir, "test"), SessionID: "s1", Settings: `{"permissions": {"ask": ["Bash(make *)"]}}`,
		Prompter: func(context.Context, callgate.Request) (callgate.Result, error) {
			return callgate.Result{Behavior: callgate.Allow, UpdatedInput: callgate.Input{"command": "make -n"}}, nil
		}})
	child, _ := g.Child(callgate.Subagent{ID: "a1", Type: "builder"})
	child.Decide(t.Context(), callgate.Call{Tool: "Bash", ID: "u1", Input: callgate.Input{"command": "make"}})
	records, _ := readAll(t, dir)
	fixture.Equal(t, records, []audit.Record{{
		Version: 1, Time: records[0].Time, Host: "test", Run: "s1", AgentID: "a1", AgentType: "builder", Dir: f.WS, Mode: callgate.Default,
		ID: "u1", Tool: "Bash", Input: callgate.Input{"command": "make"}, Rewrite: callgate.Input{"command": "make -n"},
		Verdict: callgate.Allow, Step: "person", By: "person", Reason: "the user approves it", Rule: "Bash(make *)", Source: "flagSettings", At: "--settings:1",
	}})
	info, err := os.Stat(dir + "/" + records[0].Time.Format(time.DateOnly) + ".jsonl")
	if err != nil || info.Mode() != 0o600 {
		t.Error(info, err)
	}
}

// TestVersion1 reads what the first release wrote. Every later one must.
func TestVersion1(t *testing.T) {
	records, damaged := readAll(t, "testdata/v1")
	fixture.Equal(t, fmt.Sprint(len(records), damaged, records[0].Call(), records[0].Verdict, records[0].At),
		"1 0 {Bash map[command:git push] u1 /srv/app/src map[] false}deny/srv/app/.claude/settings.json:3")
}

func TestRedaction(t *testing.T) {
	f := fixture.New(t)
	for call, want := range map[string]string{
		"API_KEY=hunter2 DEBUG=1 make":                                       "API_KEY=REDACTED DEBUG=1 make",
		`export DB_PASSWORD="hunter2 b"; ls`:                                 `export DB_PASSWORD="REDACTED"; ls`,
		"grep 'Bash(gh auth:*)' a":                                           "grep 'Bash(gh auth:*)' a",
		`curl -H "Authorization: Bearer hunter2" -u me:hunter2 a.test`:       `curl -H "Authorization: Bearer REDACTED" -u me:REDACTED a.test`,
		`curl -H 'X-Api-Key: hunter2' -d '{"password":"hunter2"}' a.b`:       `curl -H 'X-Api-Key: REDACTED' -d '{"password":"REDACTED"}' a.b`,
		`curl -d "{\"token\": \"hunter2\"}" a.test`:                          `curl -d "{\"token\": \"REDACTED\"}" a.test`,
		"psql postgres://me:hunter2@db/a":                                    "psql postgres://me:REDACTED@db/a",
		"mysql -u root -phunter2 && mkdir -pv a":                             "mysql -u root -pREDACTED && mkdir -pv a",
		"tool --password hunter2 --token=hunter2":                            "tool --password REDACTED --token=REDACTED",
		"echo ghp_" + strings.Repeat("hunter2", 5) + " | gh auth login":      "echo REDACTED | gh auth login",
		"echo '-----BEGIN RSA PRIVATE KEY-----\nhunter2\n-----END' > k":      "echo 'REDACTED-----END' > k",
		"cat > a <<'EOF'\nhunter2\nEOF\nls":                                  "cat > a <<'EOF'\n[8 bytes, sha256 ",
		"WebFetch https://a.test/?access_token=hunter2&page=2":               "https://a.test/?access_token=REDACTED&page=2",
		`Write {"file_path": "a", "content": "hunter2"}`:                     "[7 bytes, sha256 f52fbd32b2b3b86ff88ef6c490628285f482af15ddcb29541f94bcf526a3f6c7]",
		`MultiEdit {"file_path": "a", "edits": [{"new_string": "hunter2"}]}`: "[7 bytes",
		`mcp__a__login {"user": "me", "auth": {"apiKey": "hunter2"}}`:        "apiKey:REDACTED",

		`TOKEN=$(gh auth token) grep -r "TOKEN=" src --max-tokens 5`: `TOKEN=$(gh auth token) grep -r "TOKEN=" src --max-tokens 5`,
		"cd $PWD && git checkout sk-learn-pipeline-refactor":         "cd $PWD && git checkout sk-learn-pipeline-refactor",
		"cat > a <<EOF\n$(rm x)\nEOF":                                "$(rm x)",
	} {
		var seen strings.Builder
		dir := t.TempDir()
		handler := slog.NewMultiHandler(slog.NewTextHandler(&seen, nil), audit.NewHandler(dir, "test"))
		f.Gate(callgate.Options{Log: handler}).Decide(t.Context(), f.Call(call))
		records, _ := readAll(t, dir)
		if fixture.Contains(t, fmt.Sprint(records[0].Input), want); strings.Contains(seen.String(), "hunter2") {
			t.Errorf("a handler saw the secret: %s", &seen)
		}
	}
}

func TestWhatCannotBeLoggedIsDenied(t *testing.T) {
	f := fixture.New(t)
	d := f.Gate(callgate.Options{Log: audit.NewHandler(f.Path("notes.txt/log"), "test")}).Decide(t.Context(), f.Call("ls"))
	fixture.Contains(t, d.String(), "deny: the decision cannot be logged")
}

func TestManyWritersAndACrash(t *testing.T) {
	f, dir := fixture.New(t), t.TempDir()
	file := filepath.Join(dir, time.Now().UTC().Format(time.DateOnly)+".jsonl")
	f.Write(file, `{"time":"2027-01-01T00:00:00Z","v":1,"to`)
	var wg sync.WaitGroup
	for i := range 20 { // each opens the file for itself, as a process would
		g := f.Gate(callgate.Options{Log: audit.NewHandler(dir, "test")})
		wg.Go(func() {
			for range 50 {
				g.Check(t.Context(), callgate.Call{Tool: "mcp__a__b", Input: callgate.Input{"text": strings.Repeat("a ", i*1000)}})
			}
		})
	}
	wg.Wait()
	records, damaged := readAll(t, dir)
	fixture.Equal(t, [2]int{len(records), damaged}, [2]int{1000, 1})
}

func TestFollow(t *testing.T) {
	f, dir := fixture.New(t), t.TempDir()
	line := func(id string) string { return `{"v":1,"id":"` + id + `"}` + "\n" }
	f.Write(dir+"/2027-01-01.jsonl", line("a")+line("b")[:9])
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	got := ""
	for r, err := range (audit.Reader{Dir: dir, Follow: true}).Records(ctx) {
		if err != nil {
			t.Fatal(err)
		}
		switch got += r.ID; r.ID {
		case "a":
			f.Write(dir+"/2027-01-01.jsonl", line("a")+line("b"))
		case "b":
			f.Write(dir+"/2027-01-02.jsonl", line("c"))
		default:
			cancel()
		}
	}
	fixture.Equal(t, got, "abc")
}
