package policy

import (
	"errors"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/idna"

	"github.com/callgate/callgate/effect"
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
	authority, rest := splitURL(spec)
	if strings.Count(authority, ":") > 1 && !strings.HasPrefix(authority, "[") {
		authority = "[" + authority + "]"
	}
	h := hostRule{host: hostOf(authority), rule: r}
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
	authority, rest := splitURL(address)
	host := hostOf(authority)
	if host == "" || !effect.Known(host) {
		return nil
	}
	h := x.find(reverse(host), func(h *hostRule) bool { return matchHost(h.host, host) && (h.path == "" || h.path.match(rest)) })
	if h == nil {
		return nil
	}
	return h.rule
}

func matchHost(pattern, host string) bool {
	if pattern == "*" {
		return true
	}
	pattern, deep := strings.CutPrefix(pattern, "*.")
	want, have := strings.Split(pattern, "."), strings.Split(host, ".")
	if extra := len(have) - len(want); deep && extra > 0 {
		have = have[extra:]
	} else if deep {
		return false
	}
	return slices.EqualFunc(want, have, func(want, have string) bool { return globOf(want).match(have) })
}

// splitURL reads a URL as browsers do, which is more leniently than net/url.
func splitURL(address string) (authority, rest string) {
	address = strings.Map(func(r rune) rune {
		switch r {
		case '\t', '\n', '\r':
			return -1
		case '\\':
			return '/'
		}
		return r
	}, strings.TrimSpace(address))
	scheme, after, ok := strings.Cut(address, ":")
	if ok && (strings.HasPrefix(after, "/") && !strings.Contains(scheme, "/") || slices.Contains([]string{"http", "https", "ws", "wss"}, strings.ToLower(scheme))) {
		address = after
	}
	address = strings.TrimLeft(address, "/")
	end := strings.IndexAny(address+"/", "/?#")
	return address[:end], address[end:]
}

// hostOf returns one spelling for all those of a host.
func hostOf(authority string) string {
	host := authority[strings.LastIndexByte(authority, '@')+1:]
	if inner, ok := strings.CutPrefix(host, "["); ok {
		inner, _, _ = strings.Cut(inner, "]")
		if addr, err := netip.ParseAddr(inner); err == nil {
			return addr.WithZone("").Unmap().String()
		}
		return ""
	}
	host, _, _ = strings.Cut(host, ":")
	if plain, err := url.PathUnescape(host); err == nil {
		host = plain
	}
	if strings.ContainsFunc(host, func(r rune) bool { return r >= 0x80 }) {
		host, _ = idna.Lookup.ToASCII(host) // it does its best even with a wildcard
	}
	host = strings.TrimRight(strings.ToLower(host), ".")
	if addr, ok := parseIPv4(host); ok {
		return addr.String()
	}
	return host
}

// parseIPv4 also reads the short, octal and hexadecimal forms, such as 127.1 and 0x7f000001.
func parseIPv4(host string) (netip.Addr, bool) {
	if host == "" || host[0] < '0' || host[0] > '9' || strings.ContainsAny(host, "_o") {
		return netip.Addr{}, false
	}
	parts := strings.Split(host, ".")
	var n uint64
	for i, part := range parts {
		bits := 8
		if i == len(parts)-1 {
			bits = 32 - 8*i
		}
		value, err := strconv.ParseUint(part, 0, bits)
		if err != nil || i > 3 {
			return netip.Addr{}, false
		}
		n = n<<bits | value
	}
	return netip.AddrFrom4([4]byte{byte(n >> 24), byte(n >> 16), byte(n >> 8), byte(n)}), true
}

// NamesHost reports whether an allow rule names the host of a URL, other than by "*" alone.
func (p *Policy) NamesHost(address string) bool {
	authority, _ := splitURL(address)
	host := hostOf(authority)
	return p.allow.hosts.find(reverse(host), func(h *hostRule) bool { return strings.Trim(h.host, "*.") != "" && matchHost(h.host, host) }) != nil
}
