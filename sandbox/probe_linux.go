package sandbox

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/callgate/callgate/internal/paths"
	"github.com/callgate/callgate/internal/proc"
)

// bubblewrap finds the program, but not where a confined command could have put one.
func (p *Plan) bubblewrap() (string, error) {
	if e := p.settings.Get("bwrapPath"); paths.IsAbs(e.Value) {
		return e.Value, nil
	}
	list, _ := proc.Getenv(p.ws.Env, "PATH")
	for _, dir := range filepath.SplitList(cmp.Or(list, "/usr/bin:/bin")) {
		name, err := exec.LookPath(dir + "/bwrap")
		if err != nil || !paths.IsAbs(dir) {
			continue
		}
		resolved := paths.Real(name)
		if planted := p.isWorking(paths.Real(dir)) || p.isWorking(resolved) || p.confinesWrites() && p.writable(resolved); !planted || dir == "/usr/bin" {
			return name, nil
		}
	}
	return "", fmt.Errorf("%w: bwrap is not on PATH, so install the package bubblewrap", ErrUnavailable)
}

// probes holds a func() error for each command line that has been tried.
var probes sync.Map

func probe(p *Plan) error {
	program, err := p.bubblewrap()
	if err != nil {
		return err
	}
	if !p.opts.DeniesOnly {
		if _, err := p.filter(); err != nil {
			return err
		}
	}
	args := slices.Concat(p.namespaces(), []string{"--ro-bind", "/", "/"}, p.kernelMounts(false), []string{"--chdir", "/", "--", proc.Shell, "-c", ":"})
	try, _ := probes.LoadOrStore(program+" "+strings.Join(args, " "), sync.OnceValue(func() error {
		cmd := exec.Command(program, args...)
		cmd.Env = []string{}
		out, err := cmd.CombinedOutput()
		if err == nil {
			return nil
		}
		said := cmp.Or(strings.TrimSpace(string(out)), err.Error())
		return fmt.Errorf("%w: %s. %s", ErrUnavailable, strings.TrimSuffix(said, "."), remedy(said))
	}))
	return try.(func() error)()
}

func remedy(said string) string {
	is := func(name, value string) bool {
		text, _ := os.ReadFile("/proc/sys/" + name) // most kernels lack some of these
		return strings.TrimSpace(string(text)) == value
	}
	switch {
	case strings.Contains(said, "Unknown option"):
		return "Install bubblewrap 0.5 or later"
	case strings.Contains(said, "mount proc"):
		return "A container masks /proc: start it with --security-opt systempaths=unconfined, or set sandbox.enableWeakerNestedSandbox"
	case is("kernel/apparmor_restrict_unprivileged_userns", "1"):
		return "AppArmor bars user namespaces: give bwrap a profile that has the rule `userns,`"
	case is("kernel/unprivileged_userns_clone", "0"):
		return "User namespaces are off: run sysctl kernel.unprivileged_userns_clone=1"
	case is("user/max_user_namespaces", "0"):
		return "User namespaces are off: run sysctl user.max_user_namespaces=15000"
	}
	return "User namespaces seem to be barred, as in a container or another sandbox: in Docker, pass --security-opt seccomp=unconfined --security-opt apparmor=unconfined"
}
