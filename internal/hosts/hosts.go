// Package hosts spells and matches the hosts of URLs.
package hosts

import (
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/idna"

	"github.com/callgate/callgate/internal/paths"
)

// Match reports whether a host fits a pattern. A leading "*." stands for one name or more.
func Match(pattern, host string) bool {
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
	return slices.EqualFunc(want, have, paths.MatchName)
}

// SplitURL reads a URL as browsers do, which is more leniently than net/url.
func SplitURL(address string) (authority, rest string) {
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

// Of returns one spelling for all those of a host.
func Of(authority string) string {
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

// IsPublic reports whether an address is on the internet. It also rules out shared, reserved and translated ranges.
func IsPublic(addr netip.Addr) bool {
	addr = addr.Unmap().WithZone("")
	return addr.IsGlobalUnicast() && !addr.IsPrivate() && !slices.ContainsFunc([]string{
		"0.0.0.0/8", "100.64.0.0/10", "192.0.0.0/24", "198.18.0.0/15", "240.0.0.0/4", "::/96", "64:ff9b::/96", "64:ff9b:1::/48", "2001::/32", "2002::/16", "fec0::/10",
	}, func(block string) bool { return netip.MustParsePrefix(block).Contains(addr) })
}
