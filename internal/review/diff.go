package review

import (
	"cmp"
	"slices"
	"strings"

	"github.com/callgate/callgate"
	"github.com/callgate/callgate/internal/builtin"
	"github.com/callgate/callgate/internal/paths"
	"github.com/callgate/callgate/internal/redact"
	"github.com/callgate/callgate/internal/settings"
	"github.com/callgate/callgate/policy"
)

// A Change is a difference between two policies.
type Change struct {
	// Wider is set if the new policy permits more. Without an Example, that could not be ruled out.
	Wider bool   `json:"wider"`
	What  string `json:"what"`
	// Example has the new verdict, and Was the old one.
	Example *Example          `json:"example,omitempty"`
	Was     callgate.Behavior `json:"was,omitempty"`
}

// Diff compares two policies, each of one file. It holds for every mode that they may be run in,
// and for auto mode, which sets wide rules aside, if they start in it.
func Diff(before, after *Subject) []Change {
	wider, narrower := loosenings(before, after, "added", "removed"), loosenings(after, before, "removed", "added")
	for i := range wider {
		wider[i].Wider = true
	}
	for _, c := range narrower {
		if c.Example != nil {
			c.Was, c.Example.Verdict = c.Example.Verdict, c.Was
		}
		if !slices.ContainsFunc(wider, func(w Change) bool { return w.What == c.What && c.Example == nil }) {
			wider = append(wider, c)
		}
	}
	return append(wider, opaqueChanges(before.files[0], after.files[0])...)
}

// A comparison looks for what loose permits and tight does not.
type comparison struct {
	tight, loose *Subject
	// gained and lost are the words for what only loose has, and what only tight has.
	gained, lost string
	changes      []Change
}

func loosenings(tight, loose *Subject, gained, lost string) []Change {
	c := &comparison{tight: tight, loose: loose, gained: gained, lost: lost}
	c.rules()
	c.mode()
	from, to := tight.files[0], loose.files[0]
	ws := tight.gate(tight.Mode).Workspace()
	places := settings.Places{Dir: ws.Dir, Home: ws.Home}
	for _, dir := range to.Directories {
		if !slices.ContainsFunc(append([]string{"."}, from.Directories...), func(old string) bool {
			return paths.Within(paths.Real(places.Abs(old)), paths.Real(places.Abs(dir)))
		}) {
			c.add("the directory "+dir+" is "+gained, []callgate.Call{builtin.Example("Read", strings.TrimSuffix(dir, "/")+"/example")})
		}
	}
	for _, name := range (from.Locks &^ to.Locks).Names() {
		var calls []callgate.Call
		if strings.Contains(name, "Reads") {
			calls = append(calls, builtin.Example("Read", "~/notes.txt"))
		}
		c.add(name+" is "+lost, calls)
	}
	for _, a := range from.Arguments {
		if !slices.Contains(to.Arguments, a) {
			c.add("the declaration of the argument "+a.Field+" of "+a.Tool+" is "+lost, nil)
		}
	}
	if to.Unsure == callgate.Allow && from.Unsure != callgate.Allow {
		c.add(`callgate.unsure "allow" is `+gained, nil)
	}
	return c.changes
}

// add records a change, with a call whose verdict it loosens if there is one.
func (c *comparison) add(what string, calls []callgate.Call) {
	change := Change{What: redact.Text(what)}
	for _, mode := range []callgate.Mode{c.loose.Mode, callgate.Default, callgate.DontAsk, callgate.BypassPermissions} {
		if c.witness(&change, mode, mode, calls) {
			break
		}
	}
	c.changes = append(c.changes, change)
}

func (c *comparison) witness(change *Change, tightMode, looseMode callgate.Mode, calls []callgate.Call) bool {
	for _, call := range calls {
		if was, now := c.tight.check(tightMode, call), c.loose.check(looseMode, call); strictness(now.Behavior) < strictness(was.Behavior) {
			change.Was, change.Example = was.Behavior, &Example{redact.Text(builtin.Format(call)), now.Mode, now.Behavior}
			return true
		}
	}
	return false
}

func isExemption(r policy.Rule) bool {
	return r.Behavior != callgate.Allow && strings.Contains(r.Text, "(!")
}

func (c *comparison) rules() {
	tight, loose := c.tight.policy(), c.loose.policy()
	// An exemption works by its place in a list, so where there is one, only an unchanged beginning of the list is known to hold.
	inTight, inLoose := texts(c.tight.rules), texts(c.loose.rules)
	exempts := slices.ContainsFunc(c.loose.rules, isExemption) && !sameExemptions(c.tight.rules, c.loose.rules)
	for _, r := range c.loose.rules {
		switch what := "the " + string(r.Behavior) + " rule " + shorten(r.Text) + " is "; {
		case isExemption(r) && exempts:
			r.Text = strings.Replace(r.Text, "(!", "(", 1)
			c.add(what+c.gained+" or moved", loose.Examples(r))
		case r.Behavior != callgate.Allow || inTight[key(r)] || loose.Examples(r) == nil:
		case cmp.Or(tight.Containing(callgate.Allow, r, func(wide *policy.Rule) bool {
			return c.tight.Mode != callgate.Auto || !tight.SetAside(*wide) || loose.SetAside(r)
		}), c.voided(r)) == nil:
			c.add(what+c.gained, loose.Examples(r))
		}
	}
	for _, r := range c.tight.rules {
		if r.Behavior != callgate.Allow && !isExemption(r) && !inLoose[key(r)] &&
			cmp.Or(loose.Containing(callgate.Deny, r, anyRule), loose.Containing(r.Behavior, r, anyRule)) == nil {
			c.add("the "+string(r.Behavior)+" rule "+shorten(r.Text)+" is "+c.lost, tight.Examples(r))
		}
	}
}

// voided returns a rule that leaves a new allow rule nothing to approve. A rule
// for a path is not followed so far: it may still let a file be listed or read.
func (c *comparison) voided(r policy.Rule) *policy.Rule {
	name, _, scoped := strings.Cut(r.Text, "(")
	if tool, _ := builtin.Lookup(strings.TrimSpace(name)); scoped && tool.Kind.IsPath() {
		return nil
	}
	return c.loose.policy().Containing(callgate.Deny, r, anyRule)
}

func key(r policy.Rule) string { return string(r.Behavior) + r.Text }

func texts(rules []policy.Rule) map[string]bool {
	set := make(map[string]bool, len(rules))
	for _, r := range rules {
		set[key(r)] = true
	}
	return set
}

// sameExemptions reports whether each exemption of loose is in tight too, and there follows all that it follows in loose.
func sameExemptions(tight, loose []policy.Rule) bool {
	inTight := texts(tight)
	for i, exemption := range loose {
		if !isExemption(exemption) {
			continue
		}
		at := slices.IndexFunc(tight, func(r policy.Rule) bool { return key(r) == key(exemption) })
		if at < 0 {
			return false
		}
		after := texts(tight[at:])
		if slices.ContainsFunc(loose[:i], func(r policy.Rule) bool {
			return r.Behavior == exemption.Behavior && inTight[key(r)] && after[key(r)] && !isExemption(r)
		}) {
			return false
		}
	}
	return true
}

func (c *comparison) mode() {
	from, to := c.tight.Mode, c.loose.Mode
	// plan and dontAsk each approve something that the other does not.
	order := []callgate.Mode{callgate.Default, callgate.AcceptEdits, callgate.Auto, callgate.BypassPermissions}
	if a, b := slices.Index(order, from), slices.Index(order, to); from == to || b < a && (from != callgate.Auto || !slices.ContainsFunc(c.loose.rules, c.loose.policy().SetAside)) {
		return
	}
	change := Change{What: "the mode changes from " + string(from) + " to " + string(to)}
	if c.gained == "removed" {
		change.What = "the mode changes from " + string(to) + " to " + string(from)
	}
	calls := append(bash("./script", "touch example", "ls"), builtin.Example("Write", "example"), builtin.Example("Read", "README.md"))
	for _, r := range c.loose.rules {
		calls = append(calls, c.loose.policy().Examples(r)...)
	}
	c.witness(&change, from, to, calls)
	c.changes = append(c.changes, change)
}

// opaqueKeys are settings whose effect cannot be worked out: most of them run code.
const opaqueKeys = "hooks disableAllHooks env sandbox autoMode plansDirectory apiKeyHelper awsAuthRefresh awsCredentialExport otelHeadersHelper policyHelper statusLine " +
	"fileSuggestion agent enabledPlugins extraKnownMarketplaces enableAllProjectMcpServers enabledMcpjsonServers disabledMcpjsonServers allowedMcpServers " +
	"deniedMcpServers allowManagedMcpServersOnly mcpServers"

func opaqueChanges(before, after *settings.File) (changes []Change) {
	for name := range strings.FieldsSeq(opaqueKeys) {
		if valueOf(before, name) != valueOf(after, name) {
			changes = append(changes, Change{Wider: true, What: `"` + name + `" is changed` + changedHooks(name, before, after)})
		}
	}
	if !slices.Equal(before.ReadExempt, after.ReadExempt) {
		changes = append(changes, Change{Wider: true, What: "blockReadsExemptPaths is changed"})
	}
	if after.Lenient != nil && before.Lenient == nil {
		changes = append(changes, Change{Wider: true, What: "a comment or trailing comma is added, for which Claude Code drops the whole file"})
	}
	for _, w := range after.Warnings {
		if dropsFile(w) && !slices.ContainsFunc(before.Warnings, dropsFile) {
			changes = append(changes, Change{Wider: true, What: "Claude Code would drop the whole file: " + w.Message})
		}
	}
	return changes
}

func changedHooks(name string, before, after *settings.File) (text string) {
	for i, files := range [][2]*settings.File{{after, before}, {before, after}} {
		for _, h := range files[0].Hooks {
			if name == "hooks" && !slices.ContainsFunc(files[1].Hooks, func(g settings.Hook) bool {
				return g.Event == h.Event && g.Matcher == h.Matcher && g.Command == h.Command
			}) {
				text += "; a " + h.Event + " hook is " + []string{"added", "removed"}[i] + ": " + shorten(redact.Text(h.Command))
			}
		}
	}
	return text
}
