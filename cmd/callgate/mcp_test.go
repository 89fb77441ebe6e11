package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/callgate/callgate"
	"github.com/callgate/callgate/internal/fixture"
)

func TestProxyOverHTTPWithAPagedAndChangingList(t *testing.T) {
	server := mcp.NewServer(&mcp.Implementation{Name: "db"}, &mcp.ServerOptions{PageSize: 1})
	add := func(name string) {
		mcp.AddTool(server, &mcp.Tool{Name: name}, func(context.Context, *mcp.CallToolRequest, map[string]any) (*mcp.CallToolResult, any, error) {
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "ran"}}}, nil, nil
		})
	}
	web := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil))
	defer web.Close()
	add("count")
	add("drop_table")
	add("shell")

	f := fixture.New(t)
	cmd := exec.Command(f.Build()+"/callgate", "mcp", "--name", "db", "--url", web.URL, "--allowedTools=mcp__db", "--disallowedTools=mcp__db__drop_*,Bash(git push *)",
		"--settings", `{"callgate": {"arguments": {"mcp__db__shell": {"line": "command"}}}}`)
	cmd.Dir, cmd.Env = f.WS, f.Options(callgate.Options{}).Env
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), &mcp.CommandTransport{Command: cmd}, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close()
	list := func() string {
		var names []string
		for tool, err := range session.Tools(t.Context(), nil) {
			if err != nil {
				t.Fatal(err)
			}
			names = append(names, tool.Name)
		}
		return strings.Join(names, " ")
	}
	fixture.Equal(t, list(), "count shell")
	add("drop_all")
	add("sum")
	fixture.Equal(t, list(), "count shell sum")

	for _, c := range []struct {
		tool  string
		input callgate.Input
		want  string
	}{
		{"count", nil, "ran"},
		{"drop_all", nil, "is not available"},
		{"shell", callgate.Input{"line": "git status"}, "ran"},
		{"shell", callgate.Input{"Line": "git -C src push"}, "Bash(git push *)"},
		{"shell", callgate.Input{"line": []string{"git", "push"}}, "must be"},
	} {
		result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: c.tool, Arguments: c.input})
		if err != nil {
			t.Fatal(err)
		}
		fixture.Contains(t, result.Content[0].(*mcp.TextContent).Text, c.want)
	}
}

func TestProxyStatesTheAgreedVersion(t *testing.T) {
	versions := make(chan string, 1)
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		w.Header().Set("Content-Type", "application/json")
		if strings.Contains(string(body), "initialize") {
			fmt.Fprint(w, `{"jsonrpc": "2.0", "id": 1, "result": {"protocolVersion": "2025-06-18"}}`)
			return
		}
		versions <- r.Header.Get("MCP-Protocol-Version")
		fmt.Fprint(w, `{"jsonrpc": "2.0", "id": 2, "result": {}}`)
	}))
	defer web.Close()
	f := fixture.New(t)
	cmd := exec.Command(f.Build()+"/callgate", "mcp", "--name", "db", "--url", web.URL)
	cmd.Dir, cmd.Env = f.WS, f.Options(callgate.Options{}).Env
	conn, err := (&mcp.CommandTransport{Command: cmd}).Connect(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	for i, method := range []string{"initialize", "ping"} {
		id, _ := jsonrpc.MakeID(float64(i + 1))
		fixture.Equal(t, conn.Write(t.Context(), &jsonrpc.Request{ID: id, Method: method}), nil)
		_, err := conn.Read(t.Context())
		fixture.Equal(t, err, nil)
	}
	fixture.Equal(t, <-versions, "2025-06-18")
}
