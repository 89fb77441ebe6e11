package settings

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/callgate/callgate/effect"
)

// An Entry is one value below "sandbox". A list has one for each item.
type Entry struct {
	// Key is the path of names from "sandbox" down, joined by dots.
	Key, Value string
	effect.Position
	// Root is the folder that a relative path starts from.
	Root string
}

// String returns the entry and its place.
func (e Entry) String() string {
	return "sandbox." + e.Key + ": " + e.Value + " (" + e.Position.String() + ")"
}

// A sandboxKey says how a key is read, and who may set it.
type sandboxKey struct {
	form byte // l for a list, b for true or false, s for a string or number
	// tight is the value with which the key only restricts, and so needs no trust, or "*" for all values.
	tight string
	// from is the lowest rank that may loosen with it, if that is not any.
	from effect.Source
}

func sandboxKeyNamed(key string) sandboxKey {
	switch key {
	case "filesystem.denyRead", "filesystem.denyWrite", "network.deniedDomains", "credentials.files", "credentials.envVars":
		return sandboxKey{form: 'l', tight: "*"}
	case "filesystem.allowRead", "filesystem.allowWrite", "network.allowedDomains", "excludedCommands":
		return sandboxKey{form: 'l'}
	case "enabled", "failIfUnavailable", "network.strictAllowlist":
		return sandboxKey{form: 'b', tight: "true"}
	case "autoAllowBashIfSandboxed", "allowUnsandboxedCommands", "network.allowAllUnixSockets", "enableWeakerNestedSandbox":
		return sandboxKey{form: 'b', tight: "false"}
	case "filesystem.disabled", "allowNestedUserNamespaces":
		return sandboxKey{form: 'b', tight: "false", from: effect.UserSettings}
	case "network.allowManagedDomainsOnly", "filesystem.allowManagedReadPathsOnly":
		return sandboxKey{form: 'b', from: effect.ManagedSettings}
	case "network.httpProxyPort":
		return sandboxKey{form: 's'}
	case "bwrapPath":
		return sandboxKey{form: 's', from: effect.ManagedSettings}
	}
	return sandboxKey{}
}

// Loosens reports whether the entry can let a command do more.
func (e Entry) Loosens() bool {
	k := sandboxKeyNamed(e.Key)
	return k.form != 0 && k.tight != "*" && k.tight != e.Value
}

// sandbox reads an object of sandbox keys. As with rules, a restriction that cannot be read stops the load.
func (r *reader) sandbox(prefix string, object *hujson.Value) {
	if object.Value.Kind() != '{' {
		r.fail(object, "%s must be an object", strings.TrimSuffix("sandbox."+prefix, "."))
	}
	for name, v := range members(object) {
		key := prefix + name
		k := sandboxKeyNamed(key)
		complain := r.warn
		if k.tight != "" {
			complain = r.fail
		}
		switch list, isList := elements(v); {
		case isNull(v):
		case key == "filesystem" || key == "network" || key == "credentials":
			r.sandbox(key+".", v)
		case k.form == 'l' && !isList:
			complain(v, "sandbox.%s must be an array", key)
		case k.form == 'l':
			for i := range list {
				value, _ := text(cmp.Or(member(&list[i], "path"), member(&list[i], "name"), &list[i]))
				if value = strings.TrimSpace(value); value == "" || strings.Contains(value, "\x00") {
					complain(&list[i], "this item of sandbox.%s names nothing", key)
					continue
				}
				r.Sandbox = append(r.Sandbox, Entry{Key: key, Value: value, Position: r.position(&list[i])})
			}
		case k.form == 'b' && scalar(v) != "true" && scalar(v) != "false":
			complain(v, "sandbox.%s must be true or false", key)
		default:
			r.Sandbox = append(r.Sandbox, Entry{Key: key, Value: scalar(v), Position: r.position(v)})
		}
	}
}

// Sandbox is the "sandbox" of all the settings.
type Sandbox struct {
	// Entries are those that apply, from the highest rank to the lowest.
	Entries []Entry
	// Ignored says which do not, and why.
	Ignored []*effect.Problem
	// locked is set if the folder's own files may loosen nothing.
	locked bool
}

// List returns the entries of the keys.
func (s *Sandbox) List(keys ...string) []Entry {
	return slices.DeleteFunc(slices.Clone(s.Entries), func(e Entry) bool { return !slices.Contains(keys, e.Key) })
}

// Get returns a key's entry of the highest rank. Its Value is "" if there is none.
func (s *Sandbox) Get(key string) Entry {
	if i := slices.IndexFunc(s.Entries, func(e Entry) bool { return e.Key == key }); i >= 0 {
		return s.Entries[i]
	}
	return Entry{}
}

// Is reports whether a key is set to a value.
func (s *Sandbox) Is(key string, value bool) bool {
	return s.Get(key).Value == strconv.FormatBool(value)
}

// Admits reports whether a source may add to an allow list, by an entry or by a rule.
func (s *Sandbox) Admits(key string, source effect.Source) bool {
	return s.refusal(key, source) == ""
}

func (s *Sandbox) refusal(key string, source effect.Source) string {
	from, inFolder := sandboxKeyNamed(key).from, source == effect.ProjectSettings || source == effect.LocalSettings
	switch {
	case source == effect.ManagedSettings:
	case from == effect.ManagedSettings, key == "filesystem.allowRead" && s.Is("filesystem.allowManagedReadPathsOnly", true),
		(key == "network.allowedDomains" || key == "network.httpProxyPort") && s.Is("network.allowManagedDomainsOnly", true):
		return "only managed settings may set it"
	case inFolder && from != "":
		return "a project may not set it"
	case inFolder && s.locked:
		return "settings of a higher rank lock the sandbox"
	}
	return ""
}

// add takes in a file, after those of a higher rank.
func (s *Sandbox) add(f *File, believed bool) {
	for _, e := range f.Sandbox {
		why := ""
		switch {
		case sandboxKeyNamed(e.Key).form == 0:
			why = "callgate does not support it"
		case e.Loosens() && !believed:
			why = Untrusted
		case e.Loosens():
			why = s.refusal(e.Key, f.Source)
		}
		if why != "" {
			s.Ignored = append(s.Ignored, e.Problemf("sandbox.%s is ignored: %s", e.Key, why))
			continue
		}
		if e.Root = f.Root; f.InFolder() {
			e.Root = path.Dir(path.Dir(f.Name))
		}
		s.Entries = append(s.Entries, e)
	}
	if f.Source == effect.ManagedSettings || f.Source == effect.FlagSettings {
		s.locked = s.Is("allowUnsandboxedCommands", false) || s.Is("network.allowManagedDomainsOnly", true)
	}
}
