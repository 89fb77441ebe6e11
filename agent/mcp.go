package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/callgate/callgate"
	"github.com/callgate/callgate/agent/tools"
	"github.com/callgate/callgate/internal/mcpserver"
	"github.com/callgate/callgate/internal/paths"
	"github.com/callgate/callgate/internal/version"
	"github.com/callgate/callgate/model"
	"github.com/callgate/callgate/policy"
)

// An MCPServer says how to reach an MCP server. It has the JSON form of an entry in .mcp.json.
type MCPServer struct {
	// Type is "stdio", "http" or "sse". If empty, it is stdio for a Command and http for a URL.
	Type    string            `json:"type,omitempty"`
	Command string            `json:"command,omitempty"`
	Args    []string          `json:"args,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
	URL     string            `json:"url,omitempty"`
	Headers map[string]string `json:"headers,omitempty"`
	// Transport, if set, is used in place of all the above, as for a server in this process.
	Transport mcp.Transport `json:"-"`
}

// ReadMCPConfig reads a file like .mcp.json, or its JSON text. ${NAME} and
// ${NAME:-fallback} are expanded from env, which is the process's if nil.
func ReadMCPConfig(fileOrJSON string, env []string) (map[string]MCPServer, error) {
	configs, err := mcpserver.ReadConfig(fileOrJSON, env)
	servers := map[string]MCPServer{}
	for name, config := range configs {
		servers[name] = MCPServer(config)
	}
	return servers, err
}

const (
	startTimeout = time.Minute
	callTimeout  = 30 * time.Minute
)

type server struct {
	name    string
	link    *mcpserver.Link
	session *mcp.ClientSession
	tools   []tools.Tool
}

// startServers fails for a server in the options. One of .mcp.json is left out with a warning.
func (s *Session) startServers(ctx context.Context) error {
	configs := s.projectServers()
	maps.Copy(configs, s.opts.MCPServers)
	names := slices.Sorted(maps.Keys(configs))
	started, errs := make([]*server, len(names)), make([]error, len(names))
	var wg sync.WaitGroup
	for i, name := range names {
		config := configs[name]
		_, given := s.opts.MCPServers[name]
		if file := s.gate.ForbidsServer(name, append([]string{config.Command}, config.Args...), config.URL, !given); file != "" {
			s.warn(fmt.Errorf("the MCP server %s is left out, as %s says", name, file))
			continue
		}
		wg.Go(func() { started[i], errs[i] = s.startServer(ctx, name, config) })
	}
	wg.Wait()
	var failed error
	for i, name := range names {
		if _, given := s.opts.MCPServers[name]; errs[i] != nil && given {
			failed = errors.Join(failed, fmt.Errorf("the MCP server %s did not start: %w", name, errs[i]))
		} else if errs[i] != nil {
			s.warn(fmt.Errorf("the MCP server %s did not start, and is left out: %w", name, errs[i]))
		} else if started[i] != nil {
			s.addServer(started[i])
		}
	}
	return cmp.Or(context.Cause(ctx), failed)
}

func (s *Session) addServer(server *server) {
	s.servers = append(s.servers, server)
	for _, t := range server.tools {
		// Two tools under one name would share each other's rules.
		if !validName(t.Name) || slices.ContainsFunc(s.tools, func(other tools.Tool) bool { return other.Name == t.Name }) {
			s.warn(fmt.Errorf("the tool %s is left out: its name is too long, or another tool's", t.Name))
		} else {
			s.tools = append(s.tools, t)
		}
	}
}

func (s *Session) projectServers() map[string]MCPServer {
	ws := s.gate.Workspace()
	file := path.Join(ws.Dir, ".mcp.json")
	if s.opts.StrictMCPConfig || !slices.Contains(ws.Sources, callgate.ProjectSettings) || !paths.Exists(file) || paths.IsDir(file) { // a sandbox covers it with a folder
		return map[string]MCPServer{}
	}
	if !s.gate.Trusted() {
		s.warn(errors.New(".mcp.json is not used, as the folder is not trusted: see `callgate trust`, or pass --mcp-config"))
		return map[string]MCPServer{}
	}
	servers, err := ReadMCPConfig(file, ws.Env)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		s.warn(err)
	}
	return servers
}

func (s *Session) startServer(ctx context.Context, name string, config MCPServer) (*server, error) {
	ws := s.gate.Workspace()
	link, err := mcpserver.Dial(mcpserver.Config(config), ws.Dir, ws.Env)
	if err != nil {
		return nil, err
	}
	sv := &server{name: name, link: link}
	// The connection must outlive ctx, which only bounds the start.
	starting, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, func() { cancel(context.Cause(ctx)); link.Kill() })()
	defer time.AfterFunc(startTimeout, func() { cancel(errors.New("it did not answer within a minute")); link.Kill() }).Stop()

	client := mcp.NewClient(&mcp.Implementation{Name: "callgate", Version: version.String()}, &mcp.ClientOptions{Capabilities: &mcp.ClientCapabilities{}})
	if sv.session, err = client.Connect(starting, link.Transport, nil); err == nil && sv.session.InitializeResult().Capabilities.Tools != nil {
		for t, listErr := range sv.session.Tools(starting, nil) {
			if err = listErr; err != nil {
				break
			}
			sv.tools = append(sv.tools, sv.tool(t))
		}
	}
	if err != nil {
		sv.stop()
		return nil, link.Explain(cmp.Or(context.Cause(starting), err))
	}
	return sv, nil
}

func (sv *server) stop() {
	if sv.session != nil {
		_ = sv.session.Close() // how a server exits is of no use by now
	}
	sv.link.Kill()
}

func (sv *server) tool(t *mcp.Tool) tools.Tool {
	schema, constraints := apiSchema(t)
	return tools.Tool{
		Name: policy.MCPName(sv.name, t.Name), Description: t.Description + constraints, Schema: schema,
		Meta: callgate.Input(t.Meta), ReadOnly: t.Annotations != nil && t.Annotations.ReadOnlyHint,
		Run: func(ctx context.Context, use tools.Use) (model.Content, error) {
			ctx, cancel := context.WithTimeout(ctx, callTimeout)
			defer cancel()
			result, err := sv.session.CallTool(ctx, &mcp.CallToolParams{Name: t.Name, Arguments: use.Input.Clone(), Meta: mcp.Meta{"claudecode/toolUseId": use.ID}})
			if err != nil {
				return nil, fmt.Errorf("the MCP server %s failed: %w", sv.name, sv.link.Explain(err))
			}
			if result.IsError {
				return nil, errors.New(contentOf(result).String())
			}
			return contentOf(result), nil
		},
	}
}

// apiSchema moves into words what MCP permits at the top of a schema, and the Messages API refuses the whole request for.
func apiSchema(t *mcp.Tool) (schema json.RawMessage, constraints string) {
	var top map[string]json.RawMessage
	if schema, _ = json.Marshal(t.InputSchema); json.Unmarshal(schema, &top) != nil || top == nil { // it came as JSON
		return nil, ""
	}
	for _, key := range []string{"allOf", "anyOf", "oneOf"} {
		if top[key] != nil {
			constraints += "\nThe input must fit " + key + " these schemas: " + string(top[key])
			delete(top, key)
		}
	}
	top["type"] = json.RawMessage(`"object"`)
	schema, _ = json.Marshal(top)
	return schema, constraints
}

// contentOf keeps text and images, and passes other content on as JSON.
func contentOf(result *mcp.CallToolResult) (content model.Content) {
	var text []byte
	for _, item := range result.Content {
		if image, ok := item.(*mcp.ImageContent); ok {
			if block, err := tools.Image(image.Data); err == nil {
				content = append(content, block)
			} else {
				text = fmt.Appendf(text, "(An image is left out: %v.)\n", err)
			}
		} else if plain, ok := item.(*mcp.TextContent); ok {
			text = append(append(text, plain.Text...), '\n')
		} else if data, err := item.MarshalJSON(); err == nil {
			text = append(append(text, data...), '\n')
		}
	}
	if len(result.Content) == 0 && result.StructuredContent != nil {
		text, _ = json.Marshal(result.StructuredContent) // it came as JSON
		text = append(text, '\n')
	}
	if text == nil {
		return content
	}
	return append(model.Text(tools.Clip(string(text[:len(text)-1]))), content...)
}
