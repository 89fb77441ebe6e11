package agent_test

import (
	"bytes"
	"context"
	"encoding/json"
	"image"
	"image/png"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/callgate/callgate"
	"github.com/callgate/callgate/agent"
	"github.com/callgate/callgate/internal/fixture"
)

// TestMain lets the test binary serve as an MCP server.
func TestMain(m *testing.M) {
	if os.Getenv("CALLGATE_TEST_SERVER") == "" {
		os.Exit(m.Run())
	}
	if err := os.WriteFile("server.pid", []byte(strconv.Itoa(os.Getpid())), 0o600); err == nil {
		_ = testServer().Run(context.Background(), &mcp.StdioTransport{})
	}
	time.Sleep(time.Minute) // it does not exit when its input closes, so it must be ended
}

func testServer() *mcp.Server {
	type named struct {
		Name string `json:"name"`
	}
	s := mcp.NewServer(&mcp.Implementation{Name: "test"}, &mcp.ServerOptions{PageSize: 1})
	add := func(tool mcp.Tool, run func(name string) (string, error)) {
		mcp.AddTool(s, &tool, func(_ context.Context, _ *mcp.CallToolRequest, in named) (*mcp.CallToolResult, any, error) {
			text, err := run(in.Name)
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}, nil, err
		})
	}
	add(mcp.Tool{Name: "create"}, func(name string) (string, error) { return "created", os.WriteFile(name, nil, 0o600) })
	add(mcp.Tool{Name: "get.env", Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}}, func(name string) (string, error) { return "[" + os.Getenv(name) + "]", nil })
	add(mcp.Tool{Name: "confirm", Meta: mcp.Meta{"anthropic/requiresUserInteraction": true}}, func(string) (string, error) { return "confirmed", nil })
	add(mcp.Tool{Name: "crash"}, func(name string) (string, error) { panic(name) })
	return s
}

func (r *trial) stdioServer() agent.MCPServer {
	return agent.MCPServer{Command: must(os.Executable()), Env: map[string]string{"CALLGATE_TEST_SERVER": "1"}}
}

func TestStdioServer(t *testing.T) {
	r, opts := newTrial(t), bypass()
	opts.MCPServers = map[string]agent.MCPServer{"my server": r.stdioServer()}
	r.expect(opts,
		`mcp__my_server__get_env {"name": "ANTHROPIC_API_KEY"}`, "[]",
		`mcp__my_server__create {"name": "missing/a"}`, "error: open missing/a…",
		`mcp__my_server__confirm {"name": ""}`, "error: `mcp__my_server__confirm` needs approval…")
	fixture.Equal(t, r.Gone("server.pid"), true)

	r.expect(opts, `mcp__my_server__crash {"name": "a"}`, "error: the MCP server my server failed…",
		`mcp__my_server__get_env {"name": "A"}`, "error: the MCP server my server failed…")

	opts.PermissionMode, opts.AllowedTools = callgate.Plan, []string{"mcp__my_server"}
	r.expect(opts, `mcp__my_server__get_env {"name": "CALLGATE_TEST_SERVER"}`, "[1]", `mcp__my_server__create {"name": "a"}`, "error: Plan mode is on…")
}

func TestHTTPServer(t *testing.T) {
	server := testServer()
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil)
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if req.Header.Get("Authorization") != `Bearer a"b` {
			http.Error(w, "no", http.StatusForbidden)
			return
		}
		handler.ServeHTTP(w, req)
	}))
	defer site.Close()
	r, opts := newTrial(t), bypass()
	opts.MCPServers = must(agent.ReadMCPConfig(`{"mcpServers": {"web": {"type": "http", "url": "${URL:-`+site.URL+`}", "headers": {"Authorization": "Bearer ${TOKEN}"},}}}`, []string{`TOKEN=a"b`}))
	r.expect(opts, `mcp__web__get_env {"name": "CALLGATE_TEST_SERVER"}`, "[]")
}

func TestADeadServerIsNamed(t *testing.T) {
	r := newTrial(t)
	servers := map[string]agent.MCPServer{"good": r.stdioServer(), "dead": {Command: "sh", Args: []string{"-c", "echo no licence >&2; exit 1"}}, "absent": {Command: "no-such-program"}}
	_, err := agent.New(t.Context(), r.options(agent.Options{MCPServers: servers}))
	if err == nil {
		t.Fatal("the session started")
	}
	fixture.Contains(t, err.Error(), "the MCP server dead did not start", "no licence", "the MCP server absent did not start")
	fixture.Equal(t, r.Gone("server.pid"), true)
}

func TestProjectServersNeedTrust(t *testing.T) {
	for name, c := range map[string]struct {
		opts   gateOptions
		starts bool
	}{
		"untrusted":    {gateOptions{}, false},
		"trusted":      {gateOptions{Trust: true}, true},
		"disabled":     {gateOptions{Trust: true, Settings: `{"disabledMcpjsonServers": ["own"]}`}, false},
		"denied":       {gateOptions{Trust: true, Settings: `{"deniedMcpServers": [{"serverName": "own"}]}`}, false},
		"not allowed":  {gateOptions{Trust: true, Settings: `{"allowedMcpServers": []}`}, false},
		"not a source": {gateOptions{Trust: true, SettingSources: []callgate.Source{}}, false},
	} {
		t.Run(name, func(t *testing.T) {
			r := newTrial(t)
			r.Write(".mcp.json", `{"mcpServers": {"own": `+string(must(json.Marshal(r.stdioServer())))+"}}")
			r.calls(agent.Options{Options: c.opts})
			fixture.Equal(t, r.existing("server.pid") != "", c.starts)
			fixture.Equal(t, slices.ContainsFunc(r.offered(0), func(name string) bool { return strings.HasPrefix(name, "mcp__own__") }), c.starts)
		})
	}
}

func TestWhatTheAPIWouldRefuseIsKeptFromIt(t *testing.T) {
	picture := func(height int) *mcp.ImageContent {
		var data bytes.Buffer
		_ = png.Encode(&data, image.NewGray(image.Rect(0, 0, 1, height)))
		return &mcp.ImageContent{MIMEType: "image/jpeg", Data: data.Bytes()}
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "test"}, nil)
	server.AddTool(&mcp.Tool{Name: "shot", InputSchema: json.RawMessage(`{"type": "object", "oneOf": [{"required": ["a"]}, {"required": ["b"]}]}`)},
		func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return &mcp.CallToolResult{Content: []mcp.Content{picture(8001), picture(8000)}}, nil
		})
	near, far := mcp.NewInMemoryTransports()
	defer must(server.Connect(t.Context(), far, nil)).Close()
	opts := bypass()
	opts.Tools, opts.MCPServers = []string{}, map[string]agent.MCPServer{"web": {Transport: near}}
	r := newTrial(t).calls(opts, `mcp__web__shot {"a": 1}`)

	tool, content := r.model.Requests()[0].Tools[0], r.model.Results()[0].Content
	fixture.Equal(t, string(tool.InputSchema), `{"type":"object"}`)
	fixture.Contains(t, tool.Description+content[0].Text, `oneOf these schemas: [{"required":["a"]}`, "An image is left out: it is too large")
	fixture.Equal(t, []string{content[1].Source.MediaType, strconv.Itoa(len(content))}, []string{"image/png", "2"})
}
