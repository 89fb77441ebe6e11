package policy

import (
	"errors"
	"slices"
	"strings"

	"github.com/callgate/callgate/effect"
	"github.com/callgate/callgate/internal/hosts"
)

// hostRules are WebFetch rules, indexed by the end of the host, reversed.
type hostRules struct{ index[hostRule] }

type hostRule struct {
	host string
	// path, if set, narrows a deny or ask rule that was written as a URL.
	path glob
	rule *Rule
}

func (x *hostRules) put(spec string, r *Rule, strict bool) error {
	spec, isDomain := strings.CutPrefix(spec, "domain:")
	if !isDomain && !strict {
		return errors.New("write WebFetch(domain:example.com)")
	}
	spec = strings.TrimSpace(spec)
	authority, rest := hosts.SplitURL(spec)
	if strings.Count(authority, ":") > 1 && !strings.HasPrefix(authority, "[") {
		authority = "[" + authority + "]"
	}
	h := hostRule{host: hosts.Of(authority), rule: r}
	switch {
	case h.host == "":
		return errors.New("it names no host")
	case !strict && (rest != "" || strings.Contains(authority[strings.LastIndexByte(authority, ']')+1:], ":")):
		return errors.New("a domain has no port or path")
	case strings.Trim(rest, "/*") != "":
		h.path = globOf(strings.TrimSuffix(rest, "*") + "*")
	}
	x.add(reverse(h.host[strings.LastIndexByte(h.host, '*')+1:]), h)
	return nil
}

func reverse(s string) string {
	b := []byte(s)
	slices.Reverse(b)
	return string(b)
}

func (x *hostRules) match(address string) *Rule {
	if len(x.entries) == 0 {
		return nil
	}
	authority, rest := hosts.SplitURL(address)
	host := hosts.Of(authority)
	if host == "" || !effect.Known(host) {
		return nil
	}
	h := x.find(reverse(host), func(h *hostRule) bool { return hosts.Match(h.host, host) && (h.path == "" || h.path.match(rest)) })
	if h == nil {
		return nil
	}
	return h.rule
}

// NamesHost reports whether an allow rule names the host of a URL, other than by "*" alone.
func (p *Policy) NamesHost(address string) bool {
	authority, _ := hosts.SplitURL(address)
	host := hosts.Of(authority)
	return p.allow.hosts.find(reverse(host), func(h *hostRule) bool { return strings.Trim(h.host, "*.") != "" && hosts.Match(h.host, host) }) != nil
}
