package callgate

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/callgate/callgate/effect"
	"github.com/callgate/callgate/internal/paths"
	"github.com/callgate/callgate/internal/settings"
	"github.com/callgate/callgate/policy"
)

// Update changes rules, directories or the mode, for the life of the gate or in
// a settings file. All updates are checked before any is made. Rules and
// directories reach the whole family of gates; a mode is this gate's own.
//
// A file is locked, read anew, changed only where it must be, and replaced in
// one step. One that does not parse is left alone.
func (g *Gate) Update(updates ...PermissionUpdate) error {
	g.changing.Lock()
	defer g.changing.Unlock()
	for _, u := range updates {
		if err := g.checkUpdate(u); err != nil {
			return err
		}
	}
	s := g.state.Load()
	given, saved := s.given, false
	for _, u := range updates {
		file := g.places.Path(u.Destination)
		if file != "" {
			if err := g.save(file, u); err != nil {
				return err
			}
			saved = true
		}
		switch {
		case u.Destination == effect.CLIArg:
			given.flags = updated(given.flags, u)
		case file == "" || !g.obeys(u.Destination):
			// What a person has just approved holds for the run, even where its file does not.
			given.session = updated(given.session, u)
		}
	}
	next, err := g.compile(given, s.files, s.trusted)
	if saved {
		next, err = g.load(given)
	}
	if err != nil {
		return err
	}
	g.state.Store(next)
	for _, u := range updates {
		if u.Type == policy.SetMode {
			err = errors.Join(err, g.SetMode(u.Mode))
		}
	}
	return err
}

// obeys reports whether all that a source's file says is in force.
func (c *core) obeys(source Source) bool {
	return slices.Contains(c.sources(), source) && (source == UserSettings || c.isTrusted())
}

func ruleTexts(u PermissionUpdate) []string {
	texts := make([]string, len(u.Rules))
	for i, r := range u.Rules {
		texts[i] = r.String()
	}
	return texts
}

func (g *Gate) checkUpdate(u PermissionUpdate) error {
	file := g.places.Path(u.Destination)
	switch {
	case file == "" && u.Destination != Session && u.Destination != effect.CLIArg:
		return fmt.Errorf("permissions cannot be saved to %q", u.Destination)
	case file != "" && g.opts.NoSettingsFiles:
		return errors.New("this gate uses no settings files: update the session instead")
	case file != "" && u.Destination != UserSettings && !paths.Within(paths.Real(g.env.Dir), paths.Real(file)) && !g.obeys(u.Destination):
		return fmt.Errorf("%s leads out of a folder that is not trusted", file)
	}
	switch u.Type {
	case policy.SetMode:
		_, err := g.checkMode(u.Mode)
		return err
	case policy.AddDirectories, policy.RemoveDirectories:
		return nil
	case policy.RemoveRules, policy.AddRules, policy.ReplaceRules:
	default:
		return fmt.Errorf("unknown permission update %q", u.Type)
	}
	if u.Behavior != Allow && u.Behavior != Ask && u.Behavior != Deny {
		return fmt.Errorf("an update of rules needs the behavior allow, ask or deny, not %q", u.Behavior)
	}
	if u.Type == policy.RemoveRules {
		return nil
	}
	rules := appendRules(nil, &settings.Merged{}, &settings.File{Rules: rulesFrom("update", u.Behavior, ruleTexts(u))})
	p, err := policy.Compile(policy.Config{Dir: g.env.Dir, Home: g.env.Home, Rules: rules})
	if err == nil && u.Behavior == Allow && len(p.Warnings()) > 0 {
		return p.Warnings()[0]
	}
	return err
}

// updated returns f with an update applied. The file itself may be in use.
func updated(f settings.File, u PermissionUpdate) settings.File {
	texts := ruleTexts(u)
	f.Directories = slices.DeleteFunc(slices.Clone(f.Directories), func(dir string) bool { return slices.Contains(u.Directories, dir) })
	f.Rules = slices.DeleteFunc(slices.Clone(f.Rules), func(r settings.Rule) bool {
		return r.Behavior == u.Behavior && (u.Type == policy.ReplaceRules || slices.Contains(texts, r.Text))
	})
	switch u.Type {
	case policy.AddRules, policy.ReplaceRules:
		f.Rules = append(f.Rules, rulesFrom("this run", u.Behavior, texts)...)
	case policy.AddDirectories:
		f.Directories = append(f.Directories, u.Directories...)
	}
	return f
}

func (c *core) save(file string, u PermissionUpdate) error {
	if u.Mode == BypassPermissions {
		return nil // it never outlasts the run
	}
	// A file that would not load is as broken as one that does not parse.
	if _, err := settings.Read(file, u.Destination); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	key, items := []string{"permissions", string(u.Behavior)}, ruleTexts(u)
	if u.Type == policy.AddDirectories || u.Type == policy.RemoveDirectories {
		key[1], items = "additionalDirectories", u.Directories
	}
	return settings.Save(file, 0o644, func(e *settings.Editor) {
		listed := func(item string) bool { return slices.Contains(items, strings.TrimSpace(item)) }
		switch u.Type {
		case policy.SetMode:
			e.Set([]string{"permissions", "defaultMode"}, settings.Quote(string(u.Mode)))
		case policy.RemoveRules, policy.RemoveDirectories:
			e.Remove(key, listed)
		case policy.ReplaceRules:
			e.Remove(key, func(item string) bool { return !listed(item) })
			e.Add(key, items...)
		default:
			e.Add(key, items...)
		}
	})
}
