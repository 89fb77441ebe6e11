package sandbox

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/callgate/callgate/effect"
	"github.com/callgate/callgate/internal/hosts"
)

// A Host is an entry of the proxy's lists.
type Host struct {
	// Pattern is a name, "*.name" or an address. An empty Port stands for all.
	Pattern, Port string
	Allowed       bool
	// Why names the rule or setting.
	Why string
}

// A network is the way out of a sandbox that has one.
type network struct {
	hosts []Host
	// upstream is the port of the user's own proxy, which replaces the lists, or "".
	upstream string
}

// proxyAddress is on the sandbox's own loopback, above the ports that Linux hands out.
var proxyAddress = netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), 61080)

func (p *Plan) planNetwork() {
	listed := func(key string, allowed bool) {
		for _, e := range p.settings.List(key) {
			authority, _ := hosts.SplitURL(e.Value)
			if addr, err := netip.ParseAddr(e.Value); err == nil && addr.Is6() {
				authority = "[" + e.Value + "]"
			}
			_, port, _ := strings.Cut(authority[strings.LastIndexByte(authority, ']')+1:], ":")
			p.Hosts = append(p.Hosts, Host{hosts.Of(authority), strings.Trim(port, "*"), allowed, e.String()})
		}
	}
	ruled := func(behavior effect.Behavior) {
		for _, b := range p.policy.Bounds(behavior, effect.Fetch) {
			if allowed := behavior == effect.Allow; !allowed || p.settings.Admits("network.allowedDomains", b.Rule.Source) {
				p.Hosts = append(p.Hosts, Host{Pattern: b.Target, Allowed: allowed, Why: b.Rule.String()})
			}
		}
	}
	listed("network.deniedDomains", false)
	ruled(effect.Deny)
	ruled(effect.Ask) // there is nobody to ask
	listed("network.allowedDomains", true)
	ruled(effect.Allow)
	n := &network{hosts: p.Hosts}
	if own := p.settings.Get("network.httpProxyPort"); own.Value != "" {
		n.upstream, p.Hosts = own.Value, []Host{{Pattern: "*", Allowed: true, Why: "your own proxy decides, by " + own.String()}}
	}
	if slices.ContainsFunc(p.Hosts, func(h Host) bool { return h.Allowed }) {
		p.network = n
	}
}

// find returns the first entry for a host, so a denial before an approval.
func (n *network) find(host, port string) (Host, bool) {
	i := slices.IndexFunc(n.hosts, func(h Host) bool { return cmp.Or(h.Port, port) == port && hosts.Match(h.Pattern, host) })
	if i < 0 {
		return Host{}, false
	}
	return n.hosts[i], true
}

// A refusal says why a connection is not made.
type refusal string

func (r refusal) Error() string { return string(r) }

func (n *network) checkName(host, port string) error {
	switch h, listed := n.find(host, port); {
	case !listed:
		return refusal(fmt.Sprintf("%s, port %s, is not in sandbox.network.allowedDomains", host, port))
	case !h.Allowed:
		return refusal(host + " is refused by " + h.Why)
	}
	return nil
}

// checkAddress judges what a name really led to. Whoever owns a name can point it at this machine or its network.
func (n *network) checkAddress(host string, to netip.AddrPort) error {
	addr, port := to.Addr().Unmap().WithZone(""), strconv.Itoa(int(to.Port()))
	names := []string{addr.String()}
	if addr.IsLoopback() || addr.IsUnspecified() {
		names = append(names, "localhost")
	}
	for _, name := range names {
		if h, listed := n.find(name, port); listed && !h.Allowed {
			return refusal(host + " leads to " + addr.String() + ", which is refused by " + h.Why)
		}
	}
	if hosts.IsPublic(addr) || slices.ContainsFunc(n.hosts, func(h Host) bool {
		return h.Allowed && cmp.Or(h.Port, port) == port && (h.Pattern == names[0] || h.Pattern == host && slices.Contains(names, host))
	}) {
		return nil
	}
	return refusal(host + " leads to the private address " + addr.String() + ", which is not itself in sandbox.network.allowedDomains")
}

func (n *network) variables() (set []string) {
	if n == nil {
		return nil
	}
	// Loopback is the sandbox's own, unless the lists name the host's.
	own := slices.DeleteFunc([]string{"localhost", "127.0.0.1", "::1"}, func(name string) bool {
		return slices.ContainsFunc(n.hosts, func(h Host) bool { return h.Allowed && h.Pattern == name })
	})
	for _, name := range []string{"http_proxy", "https_proxy", "all_proxy", "no_proxy"} {
		value := "http://" + proxyAddress.String()
		if name == "no_proxy" {
			value = strings.Join(own, ",")
		}
		set = append(set, name+"="+value, strings.ToUpper(name)+"="+value)
	}
	return append(set, "NODE_USE_ENV_PROXY=1")
}
