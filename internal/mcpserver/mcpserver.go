// Package mcpserver reads the configuration of MCP servers, and reaches them.
package mcpserver

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/callgate/callgate/internal/proc"
	"github.com/callgate/callgate/internal/settings"
)

// Config is an entry of .mcp.json.
type Config struct {
	Type      string
	Command   string
	Args      []string
	Env       map[string]string
	URL       string
	Headers   map[string]string
	Transport mcp.Transport `json:"-"`
}

// ReadConfig reads a file like .mcp.json, or its text, and expands variables. One that is not set stays as written.
func ReadConfig(fileOrJSON string, env []string) (map[string]Config, error) {
	data, err := settings.ReadJSON(fileOrJSON, "--mcp-config")
	if err != nil {
		return nil, err
	}
	if env == nil {
		env = os.Environ()
	}
	variable := regexp.MustCompile(`\$\{(\w+)(:-([^}"]*))?\}`)
	data = variable.ReplaceAllFunc(data, func(text []byte) []byte {
		parts := variable.FindSubmatch(text)
		value, set := proc.Getenv(env, string(parts[1]))
		switch quoted := settings.Quote(value); {
		case value == "" && parts[2] != nil:
			return parts[3]
		case set:
			return []byte(quoted[1 : len(quoted)-1])
		}
		return text
	})
	var file struct{ MCPServers map[string]Config }
	if err = json.Unmarshal(data, &file); err == nil && file.MCPServers == nil {
		err = errors.New(`it has no "mcpServers"`)
	}
	if err != nil && !settings.IsInline(fileOrJSON) {
		return nil, fmt.Errorf("%s: %w", fileOrJSON, err)
	} else if err != nil {
		return nil, fmt.Errorf("--mcp-config: %w", err)
	}
	return file.MCPServers, nil
}

// A Link is the way to one server.
type Link struct {
	Transport mcp.Transport

	mu     sync.Mutex
	cmd    *exec.Cmd
	stderr []byte

	version atomic.Pointer[string]
}

const versionHeader = "MCP-Protocol-Version"

// SetVersion gives the protocol version for later HTTP requests, where no client of the SDK's knows it.
func (l *Link) SetVersion(version string) { l.version.Store(&version) }

// Dial prepares the way to a server, and starts its process if it has one. That does not inherit the model's key.
func Dial(c Config, dir string, env []string) (*Link, error) {
	l := &Link{Transport: c.Transport}
	switch {
	case c.Transport != nil:
	case c.Command != "" && (c.Type == "" || c.Type == "stdio"):
		return l, l.start(c, dir, env)
	case c.URL == "":
		return nil, fmt.Errorf("it needs a command or a url, and has the type %q", cmp.Or(c.Type, "stdio"))
	case c.Type == "" || c.Type == "http" || c.Type == "streamable-http":
		l.Transport = &mcp.StreamableClientTransport{Endpoint: c.URL, HTTPClient: &http.Client{Transport: withHeaders{c, l}}}
	case c.Type == "sse":
		l.Transport = &mcp.SSEClientTransport{Endpoint: c.URL, HTTPClient: &http.Client{Transport: withHeaders{c, l}}}
	default:
		return nil, fmt.Errorf("servers of the type %q are not supported", c.Type)
	}
	return l, nil
}

func (l *Link) start(c Config, dir string, env []string) error {
	cmd := exec.Command(c.Command, c.Args...)
	cmd.Dir, cmd.Env, cmd.Stderr, cmd.WaitDelay = dir, proc.WithoutKeys(env), (*stderrTail)(l), 200*time.Millisecond
	for name, value := range c.Env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	proc.Isolate(cmd)
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err == nil {
		l.cmd, l.Transport = cmd, &mcp.IOTransport{Reader: stdout, Writer: stdin}
	}
	return err
}

// Kill ends the server's process and its children. It has a moment to exit by itself once its input is closed.
func (l *Link) Kill() {
	l.mu.Lock()
	cmd := l.cmd
	l.cmd = nil
	l.mu.Unlock()
	if cmd == nil {
		return
	}
	_ = l.Transport.(*mcp.IOTransport).Writer.Close() // it may be closed already
	force := time.AfterFunc(time.Second, func() { _ = proc.KillGroup(cmd) })
	_ = cmd.Wait() // how it exits is of no use by now
	if force.Stop(); proc.GroupLives(cmd) {
		_ = proc.KillGroup(cmd)
	}
}

// Explain adds the last that the server said to an error.
func (l *Link) Explain(err error) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if said := strings.TrimSpace(strings.ToValidUTF8(string(l.stderr), "")); said != "" {
		return fmt.Errorf("%w; it last said: %s", err, said)
	}
	return err
}

type stderrTail Link

func (t *stderrTail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.stderr = append(t.stderr, p...)
	t.stderr = t.stderr[max(0, len(t.stderr)-500):]
	return len(p), nil
}

type withHeaders struct {
	Config
	link *Link
}

// RoundTrip keeps the headers, which may hold a token, from any host that the server redirects to.
func (c withHeaders) RoundTrip(req *http.Request) (*http.Response, error) {
	if own, err := url.Parse(c.URL); err == nil && own.Host == req.URL.Host && own.Scheme == req.URL.Scheme {
		req = req.Clone(req.Context())
		for name, value := range c.Headers {
			req.Header.Set(name, value)
		}
		if version := c.link.version.Load(); version != nil && req.Header.Get(versionHeader) == "" {
			req.Header.Set(versionHeader, *version)
		}
	}
	return http.DefaultTransport.RoundTrip(req)
}
