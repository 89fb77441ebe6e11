package settings

import (
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/callgate/callgate/effect"
	"github.com/callgate/callgate/internal/paths"
)

// Servers is what a file says about which MCP servers may be used.
type Servers struct {
	// Allowed is nil if the file has no such list.
	Allowed, Denied []Server
	// Disabled names servers of .mcp.json.
	Disabled    []string
	ManagedOnly bool
}

// A Server is an MCP server, or an entry that matches some by one of its fields.
type Server struct {
	Name, URL string
	Command   []string
}

func (r *reader) servers(key string, v *hujson.Value) {
	switch key {
	case "allowedMcpServers":
		r.Servers.Allowed = r.serverList(key, v)
	case "deniedMcpServers":
		r.Servers.Denied = append(r.Servers.Denied, r.serverList(key, v)...)
	case "disabledMcpjsonServers":
		r.Servers.Disabled = r.strings(key, v)
	case "allowManagedMcpServersOnly":
		r.Servers.ManagedOnly = r.Source == effect.ManagedSettings && scalar(v) != "false"
	}
}

func (r *reader) serverList(key string, v *hujson.Value) []Server {
	list, ok := elements(v)
	if !ok {
		r.warn(v, "%s must be an array", key)
	}
	servers := make([]Server, len(list))
	for i := range list {
		name, isName := text(&list[i])
		if !isName {
			name = scalar(member(&list[i], "serverName"))
		}
		servers[i] = Server{Name: name, URL: scalar(member(&list[i], "serverUrl"))}
		if command := member(&list[i], "serverCommand"); command != nil {
			servers[i].Command = r.strings("serverCommand", command)
		}
	}
	return servers
}

func (entry Server) matches(s Server) bool {
	flat := strings.NewReplacer("/", "\x01", "?", "\x02") // so that only "*" is special
	return entry.Name != "" && entry.Name == s.Name || entry.Command != nil && slices.Equal(entry.Command, s.Command) ||
		entry.URL != "" && s.URL != "" && paths.MatchName(flat.Replace(entry.URL), flat.Replace(s.URL))
}

// ForbidsServer returns the file that keeps a server from being used, or "". A
// server must be on the managed allow list if there is one, and else on any other.
func ForbidsServer(files []*File, s Server, fromProject bool) string {
	matches := func(entry Server) bool { return entry.matches(s) }
	restricted, listed, managed := "", false, false
	for _, f := range files {
		if slices.ContainsFunc(f.Servers.Denied, matches) || fromProject && slices.Contains(f.Servers.Disabled, s.Name) {
			return f.Name
		}
		isManaged := f.Source == effect.ManagedSettings
		managed = managed || f.Servers.ManagedOnly || isManaged && f.Servers.Allowed != nil
		if f.Servers.Allowed != nil && (isManaged || !managed) {
			restricted, listed = f.Name, listed || slices.ContainsFunc(f.Servers.Allowed, matches)
		}
	}
	if listed {
		return ""
	}
	return restricted
}
