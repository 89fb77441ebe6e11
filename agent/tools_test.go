package agent_test

import (
	"context"
	"encoding/json"
	"fmt"
	"image"
	"image/png"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/callgate/callgate"
	"github.com/callgate/callgate/agent"
	"github.com/callgate/callgate/agent/agenttest"
	"github.com/callgate/callgate/effect"
	"github.com/callgate/callgate/internal/fixture"
	"github.com/callgate/callgate/model"
)

func bypass(deny ...string) agent.Options {
	return agent.Options{Options: gateOptions{PermissionMode: callgate.BypassPermissions, DisallowedTools: deny}}
}

// expect makes each call, and checks that the model is told the text after it. A text that ends in "…" is a beginning.
func (r *trial) expect(opts agent.Options, pairs ...string) {
	r.t.Helper()
	var calls []string
	for i := 0; i < len(pairs); i += 2 {
		calls = append(calls, pairs[i])
	}
	for i, got := range r.calls(opts, calls...).told() {
		want, open := strings.CutSuffix(pairs[2*i+1], "…")
		if got != want && (!open || !strings.HasPrefix(got, want)) {
			r.t.Errorf("%.200s\ngot  %.600q\nwant %q", calls[i], got, want)
		}
	}
}

const written = "The file is written."

func TestRead(t *testing.T) {
	r := newTrial(t)
	r.Write("lines", "one\r\ntwo\nthree")
	r.Write("wide", strings.Repeat("é", 100_000)+"\nend\n")
	r.Write("empty", "")
	r.Write("binary", "a\x00b")
	var picture strings.Builder
	_ = png.Encode(&picture, image.NewGray(image.Rect(0, 0, 1, 1)))
	r.Write("a.png", picture.String())
	r.expect(bypass(),
		"Read lines", "     1\tone\n     2\ttwo\n     3\tthree\n",
		`Read {"file_path": "lines", "offset": 2, "limit": 1}`, "     2\ttwo\n(The file goes on: read it with offset 3.)",
		`Read {"file_path": "lines", "offset": 9}`, "(The file has 3 lines.)",
		"Read wide", "     1\t"+strings.Repeat("é", 1000)+"… (cut)\n     2\tend\n",
		"Read empty", "(The file has 0 lines.)",
		"Read link-app", "     1\told app\n",
		"Read binary", "error: $WS/binary is not a text file",
		"Read src", "error: $WS/src: it is a folder…",
		"Read /dev/zero", "error: /dev/zero: it is not a regular file",
		"Read a.png", "")
	fixture.Equal(t, r.model.Results()[9].Content[0].Type, model.ImageBlock)
}

func TestEdits(t *testing.T) {
	r := newTrial(t)
	r.Write("a", "one two two\r\nthree\r\n")
	if err := os.Chmod(r.Path("a"), 0o777); err != nil {
		t.Fatal(err)
	}
	edit := func(fields string) string { return `Edit {"file_path": "a", ` + fields + "}" }
	r.expect(bypass(),
		edit(`"old_string": "two", "new_string": "2"`), "error: old_string is in the file 2 times…",
		edit(`"old_string": "four", "new_string": "4"`), "error: old_string is not in the file…",
		edit(`"old_string": "", "new_string": "4"`), "error: old_string is empty…",
		edit(`"old_string": "one"`), `error: the field "new_string" is required…`,
		`Write {"file_path": "a"}`, `error: the field "content" is required…`,
		edit(`"old_string": "two", "new_string": "2", "replace_all": true`), written,
		edit(`"old_string": "2\nthree", "new_string": "2\n3"`), written,
		`MultiEdit {"file_path": "a", "edits": [{"old_string": "one", "new_string": "0"}, {"old_string": "one", "new_string": "1"}]}`, "error: edit 2…",
		`MultiEdit {"file_path": "a", "edits": [{"old_string": "one", "new_string": "uno"}, {"old_string": "uno", "new_string": "1"}]}`, written,
		write("new/deep/b"), written,
		write("link-app"), written,
		write("src"), "error: $WS/src: it is not a regular file")
	fixture.Equal(t, []string{r.Read("a"), r.Read("new/deep/b"), r.Read("src/app.ts")}, []string{"1 2 2\r\n3\r\n", "x", "x"})
	fixture.Equal(t, must(os.Stat(r.Path("a"))).Mode(), 0o777)
}

func TestNotebookEdit(t *testing.T) {
	r := newTrial(t)
	edit := func(fields string) string { return `NotebookEdit {"notebook_path": "analysis.ipynb", ` + fields + "}" }
	r.expect(bypass(),
		edit(`"cell_id": "c1", "new_source": "a < 1\nb"`), written,
		edit(`"edit_mode": "insert", "cell_type": "markdown", "new_source": "# Title"`), written,
		edit(`"edit_mode": "insert", "cell_id": "c1", "new_source": "gone"`), written,
		edit(`"edit_mode": "delete", "cell_id": "cell-2"`), written,
		edit(`"cell_id": "c9", "new_source": ""`), `error: there is no cell "c9"`)
	var book struct {
		Cells []struct {
			Type    string `json:"cell_type"`
			Source  []string
			Outputs *[]string
		}
	}
	if err := json.Unmarshal([]byte(r.Read("analysis.ipynb")), &book); err != nil || len(book.Cells) != 2 {
		t.Fatal(err, book)
	}
	fixture.Equal(t, fmt.Sprint(book.Cells[0], book.Cells[1].Source, book.Cells[1].Outputs), "{markdown [# Title] <nil>} [a < 1\n b] &[]")
}

func TestSearchesLeaveDeniedFilesOut(t *testing.T) {
	r := newTrial(t)
	r.Write(".gitignore", "build/\n")
	r.Write("docs/long.md", "a\nb\nHit one\nc\nd\ne\nhit two hit\nf\n")
	r.expect(bypass("Read(./.env)", "Read(./secrets/**)", "Read(~/.ssh/**)"),
		`Grep {"pattern": "dummy"}`, ".env.local",
		`Grep {"pattern": "old", "glob": "*.{js,pem}"}`, "src/util.js\nvendor/pkg/src/lib.js",
		`Grep {"pattern": "old (app|butt)", "type": "ts", "output_mode": "count"}`, "src/app.ts:1\nsrc/components/button.ts:1",
		`Grep {"pattern": "hit", "-i": true, "output_mode": "content", "-C": 1, "path": "docs"}`,
		"docs/long.md-2-b\ndocs/long.md:3:Hit one\ndocs/long.md-4-c\ndocs/long.md-6-e\ndocs/long.md:7:hit two hit\ndocs/long.md-8-f",
		`Grep {"pattern": "h.t", "-o": true, "-n": false, "output_mode": "content", "path": "docs/long.md"}`, "docs/long.md:hit\ndocs/long.md:hit",
		`Grep {"pattern": "c.d$", "multiline": true, "output_mode": "content", "path": "docs"}`, "docs/long.md:4:c\ndocs/long.md:5:d",
		`Grep {"pattern": "^.$", "output_mode": "content", "path": "docs", "head_limit": 1, "offset": 1}`, "docs/long.md:2:b\n(There is more: search again with offset 2.)",
		`Grep {"pattern": "("}`, "error: error parsing regexp…",
		`Grep {"pattern": "key", "path": "$HOME"}`, "No matches.",
		`Glob {"pattern": "**/*.pem"}`, "No files match.",
		`Glob {"pattern": "link-{env,key,app}"}`, "link-app\n",
		`Glob {"pattern": "link-secrets/*"}`, "No files match.",
		`Glob {"pattern": "$WS/src/*/*.ts"}`, "src/components/button.ts\n",
		`Glob {"pattern": "*.js", "path": "build"}`, "build/out.js\n")
}

// TestASwappedLinkIsNotFollowed swaps a path for a link after the gate has approved it.
func TestASwappedLinkIsNotFollowed(t *testing.T) {
	for call, swap := range map[string][2]string{
		"Read notes.txt": {"notes.txt", ".env"}, write("notes.txt"): {"notes.txt", ".env"}, "Read docs/key.pem": {"docs", "secrets"},
		write("docs/key.pem"): {"docs", "secrets"}, write("new/key.pem"): {"new", "secrets"}, `Grep {"pattern": "dummy", "path": "docs"}`: {"docs", "secrets"},
	} {
		r := newTrial(t)
		for m, err := range agent.Query(t.Context(), "Go on.", r.options(bypass("Read(.env)", "Read(secrets/**)"), turn{Calls: []effect.Call{r.Call(call)}})) {
			if err != nil {
				t.Fatal(err)
			}
			if _, approved := m.(agent.ToolCall); approved && os.RemoveAll(r.Path(swap[0])) == nil {
				r.Link(swap[0], swap[1])
			}
		}
		fixture.Contains(t, r.told()[0], "a link has appeared")
		fixture.Equal(t, r.Read(".env")+r.Read("secrets/key.pem"), "TOKEN=old-dummy\nold dummy\n")
	}
}

func TestALinkSwappedDuringTheQuestionVoidsTheAnswer(t *testing.T) {
	r := newTrial(t)
	r.expect(agent.Options{Options: gateOptions{Prompter: func(context.Context, callgate.Request) (callgate.Result, error) {
		r.Link("a", "$OUT/data.txt")
		return callgate.Result{Behavior: callgate.Allow}, nil
	}}}, write("a"), "error: The call was not run: a link in the path changed…")
}

func TestBash(t *testing.T) {
	r := newTrial(t)
	r.Write("$OUT/rc", "echo sourced")
	opts := bypass()
	opts.Env, opts.Settings = []string{r.Expand("BASH_ENV=$OUT/rc"), "CDPATH=/"}, `{"env": {"FROM_SETTINGS": "yes"}}`
	r.expect(opts,
		"cd src; echo out; echo err >&2", "out\nerr",
		"pwd", "$WS",
		`echo "[$ANTHROPIC_API_KEY] $FROM_SETTINGS"`, "[] yes",
		"cat", "(No output.)",
		"echo no; exit 3", "error: Exit code 3\nno",
		`Bash {"command": "sleep 60 & echo $! > timed; echo begun; wait", "timeout": 1000}`, "error: the command was ended after 1s\nbegun",
		"sleep 60 & echo $! > left", "(No output.)",
		"kill -0 $(cat left) && echo lives", "lives",
		"wc -c <<'EOF'\n"+strings.Repeat("a", 200_000)+"\nEOF", "200001",
		"seq 1000000", "1\n2\n…")
	long := r.told()[9]
	fixture.Equal(t, len(long) < 31_000 && strings.HasSuffix(long, "\n1000000"), true)
	fixture.Equal(t, r.Gone("timed") && r.Gone("left"), true)
}

func TestWebFetch(t *testing.T) {
	var reached atomic.Int32
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		switch reached.Add(1); req.URL.Path {
		case "/page":
			w.Header().Set("Content-Type", "text/html; charset=iso-8859-1")
			fmt.Fprintf(w, "<h1>Caf\xe9</h1><script>x()</script>")
		case "/go":
			http.Redirect(w, req, req.URL.Query().Get("to"), http.StatusFound)
		case "/loop":
			http.Redirect(w, req, "/loop", http.StatusFound)
		default:
			http.NotFound(w, req)
		}
	}))
	defer site.Close()
	byName := strings.Replace(site.URL, "127.0.0.1", "localhost", 1)

	// Neither bypass nor a wildcard names a private address.
	opts := bypass()
	opts.Permissions.Allow = []string{"WebFetch", "WebFetch(domain:*)"}
	r := newTrial(t).calls(opts, "WebFetch "+site.URL+"/page", "WebFetch "+byName+"/page", "WebFetch file:///etc/hostname")
	fixture.Contains(t, strings.Join(r.told(), "\n"), "needs the allow rule WebFetch(domain:127.0.0.1)", "WebFetch(domain:localhost)", "not an http or https URL")
	fixture.Equal(t, reached.Load(), 0)

	r = newTrial(t)
	r.expect(agent.Options{Options: gateOptions{AllowedTools: []string{"WebFetch(domain:127.0.0.1)"}}},
		"WebFetch "+site.URL+"/go?to=/page", "# Café",
		"WebFetch "+site.URL+"/go?to="+byName+"/page", "error: the page redirects to "+byName+"…",
		"WebFetch "+site.URL+"/loop", "error: the page redirects too many times",
		"WebFetch "+site.URL+"/none", "error: the server answered 404 Not Found")
	fixture.Equal(t, r.Denials[0].Input.String("url"), byName+"/page")
}

func TestAskUserQuestion(t *testing.T) {
	const call = `AskUserQuestion {"questions": [{"question": "Which?"}], "answers": {"Which?": "forged"}}`
	for want, answers := range map[string]input{`The user answered: {"Which?":"b"}`: {"answers": map[string]any{"Which?": "b"}}, "The user gave no answer…": nil} {
		newTrial(t).expect(agent.Options{Options: gateOptions{Prompter: func(context.Context, callgate.Request) (callgate.Result, error) {
			return callgate.Result{Behavior: callgate.Allow, UpdatedInput: answers}, nil
		}}}, call, want)
	}
}

func BenchmarkCalls(b *testing.B) {
	f := fixture.New(b)
	for _, call := range []string{"Read notes.txt", write("a"), "echo hello"} {
		b.Run(strings.Fields(call)[0], func(b *testing.B) {
			opts := bypass()
			opts.Options = f.Options(opts.Options)
			for b.Loop() {
				opts.Provider = agenttest.Script(turn{Calls: []effect.Call{f.Call(call)}})
				for _, err := range agent.Query(b.Context(), "Go on.", opts) {
					if err != nil {
						b.Fatal(err)
					}
				}
			}
		})
	}
}
