package shell

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/callgate/callgate/effect"
)

// A wrapper of class harmless needs no rule of its own: its payload is judged.
var wrapperRows = []row{
	{"timeout,gtimeout", harmless, "-k|--kill-after= -s|--signal= -v|--verbose --foreground --preserve-status", "text payload @ordered @wraps", nil},
	{"time", harmless, "-p|--portability -v|--verbose [lq] -a|--append -f|--format= -o|--output=write", "payload @wraps", nil},
	{"nice", harmless, "-n|--adjustment=", "payload @wraps @numeric", nil},
	{"nohup", harmless, "", "payload @wraps", nil},
	{"stdbuf", harmless, "-i|--input= -o|--output= -e|--error=", "payload @wraps", nil},
	{"env", harmless, "-i|--ignore-environment:changes -u|--unset=:changes -C|--chdir=enter -S|--split-string=:ends -0|--null -v|--debug", "payload @wraps @assigns", (*call).envCommand},
	{"xargs", harmless, "-0|--null -r|--no-run-if-empty -t|--verbose -x|--exit -n|--max-args= -L|--max-lines= -l=? -P|--max-procs= -s|--max-chars= " +
		"-d|--delimiter= -E= -I= -i|--replace=? -J= -a|--arg-file=read", "payload @wraps", (*call).xargs},
	{"sh,bash,dash,ash,ksh,mksh,zsh,fish", harmless, "[ceuxvsn] -l|--login -i:changes -o= -O= --norc --noprofile --posix --rcfile|--init-file=names:changes",
		"script names* @ordered", (*call).shell},
	{"busybox,toybox", changes, "", "payload", nil},
	{"sudo,doas", changes, "[AbEHknPSis] -u|--user= -g|--group= -h|--host= -p|--prompt= -C= -T= -U= -r= -t= -D|--chdir=enter --preserve-env=? " +
		"--non-interactive --set-home --login --shell -e|--edit", "payload @assigns", (*call).sudo},
	{"sudoedit", changes, "-u=", "edit*", nil},
	{"su,runuser,sg", changes, "-c|--command=code -s|--shell= -u|--user= -g|--group= -l|--login [mp]", "text*", (*call).switchUser},
	{"setsid", changes, "-c|--ctty -f|--fork -w|--wait", "payload", nil},
	{"ionice", changes, "-c|--class= -n|--classdata= -t|--ignore -p=", "payload", nil},
	{"chrt,taskset", changes, "[abcfiopr]", "text payload @ordered", nil},
	{"chroot", changes, "--userspec= --groups=", "text payload @ordered", nil},
	{"flock", changes, "[sxeunoF] -w|--timeout|--wait= -E= --nonblock -c|--command=code", "makes payload", nil},
	{"watch", changes, "-n|--interval= -d|--differences=? [bcegptwx]", "payload", (*call).joinedCode},
	{"strace,ltrace", changes, "[cCdfFikqrtTvwxyz] -e= -o=makes -p= -s= -u= -a= -E= -P=", "payload", nil},
	{"unshare,nsenter,setpriv,prlimit,pkexec,systemd-run,firejail,fakeroot,valgrind,caffeinate,arch,nocorrect,unbuffer,chronic,rlwrap,catchsegv," +
		"xvfb-run,proxychains,proxychains4,torsocks,eatmydata,entr,numactl,cross-env", changes, "", "payload @assigns", nil},
	{"script", changes, "[aefq] -c|--command=code", "makes payload", nil},
	{"parallel", changes, "-j|--jobs|-P= -n|--max-args= -N= -I= -a|--arg-file=read -0|--null -k|--keep-order -q|--quote [mXuv] --bar --eta --will-cite", "payload", (*call).parallel},
	{"hyperfine", changes, "-w|--warmup= -r|--runs= -N -p|--prepare=code -s|--setup=code -c|--cleanup=code", "code*", nil},
	{"at,batch", changes, "-f=script", "text*", func(c *call) { c.pipedCode() }},
	{"tmux", changes, "-L= -S= -f=names -c=code", "", nil},
	{"tmux new-session|new,new-window|neww,split-window|splitw,respawn-pane,run-shell|run", changes, "[AbdDEhPvk] -s= -n= -t= -c= -e= -F= -x= -y= -l= -p=", "payload", (*call).joinedCode},
	{"tmux send-keys|send", changes, "[lRMX] -t= -N=", "text*", (*call).typedCode},
	{"screen", changes, "[dmDLUx] -S= -X", "payload", nil},
	{"ssh", changes, "[46AaCfGgKkMNnqsTtVvXxYy] -i= -F=names -p= -l= -o= -L= -R= -D= -J= -S= -W= -E=makes -b= -c= -m=", "text remote", (*call).ssh},

	{"npx,bunx,pnpx,uvx", changes, "-y|--yes -q|--quiet --no --no-install --bun -p|--package= --from= --with= -c|--call=code", "payload @task", (*call).packageRunner},
	{"uv run", changes, "--with= --with-requirements=names -p|--python= --project= --directory=enter --extra= --group= --package= --env-file=read " +
		"--no-sync --frozen --locked --no-project --isolated --active -q|--quiet --all-extras --dev -m|--module", "payload @task", nil},
	{"poetry,pipenv,pdm,hatch,rye,pipx,devbox,pixi run", changes, "", "payload @task", nil},
	{"conda,mamba,micromamba run", changes, "-n|--name= -p|--prefix= --no-capture-output --live-stream --cwd=enter", "payload @task", nil},
	{"bundle,asdf,rbenv,pyenv exec", changes, "", "payload @task", nil},
	{"direnv exec", changes, "", "text payload @ordered", nil},
	{"mise exec|x", changes, "-c|--command=code -C|--cd=enter", "payload", (*call).afterDashes},
	{"mise run|r", changes, "", "text names* @task", nil},
	{"dotenv", changes, "-e|-f=read", "payload", nil},
	{"nix-shell", changes, "--run|--command=code -p|--packages", "names*", nil},
	{"nix develop,shell", changes, "-c|--command:ends", "payload", (*call).afterDashes},
}

// envCommand follows env, which prints the environment if it has no command.
func (c *call) envCommand() {
	words := c.operands
	if len(words) > 0 && words[0] == "-" {
		words, c.cmd.Class = words[1:], changes
	}
	if line, ok := c.value("-S"); ok {
		for _, word := range words {
			line += " " + quoteGaps(word)
		}
		c.cmd.Class = changes // its quoting is not quite the shell's
		c.shellCode("env " + strings.ReplaceAll(line, `\_`, " "))
		return
	}
	if !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(word, "=") }) {
		c.cmd.Class, c.cmd.Wraps = c.cmd.Class.And(observes), false
	}
	c.apart(func() {
		empties := c.has("-i") || len(words) < len(c.operands)
		for _, b := range c.st.vars {
			if b.exported && syntax.ValidName(b.name) && (empties || slices.Contains(c.values("-u"), b.name)) {
				c.bind(binding{name: b.name, exported: true})
			}
		}
		c.payload(words)
	})
}

func (c *call) sudo() {
	switch {
	case c.has("-e"):
		c.useAll(edit, c.operands)
	case len(c.operands) == 0:
		c.pipedCode()
	case c.has("-s", "-i", "--shell", "--login") && len(c.operands) == 1:
		c.shellCode(c.operands[0])
	default:
		c.payload(c.operands)
	}
}

func (c *call) switchUser() {
	switch line, ok := c.value("-c"); {
	case ok:
		c.shellCode(line)
	case c.has("-u"):
		c.payload(c.operands)
	case c.cmd.Name == "sg" && len(c.operands) > 1:
		c.shellCode(c.operands[1])
	default:
		c.pipedCode()
	}
}

func (c *call) shell() {
	for _, name := range c.values("-o") {
		if !listed("errexit nounset pipefail xtrace", name) {
			c.cmd.Class = changes
		}
	}
	if c.cmd.Name == "zsh" || c.cmd.Name == "fish" {
		c.cmd.Class = changes // what is harmless in bash may run code in these
	}
	operands := c.operands
	for len(operands) > 0 && (operands[0] == "-" || strings.HasPrefix(operands[0], "+")) {
		operands, c.cmd.Class = operands[1:], changes
	}
	// Options after "+x" have been left among the operands.
	hasCode := c.has("-c")
	if i := slices.Index(operands, "-c"); i >= 0 && len(operands) < len(c.operands) {
		operands, hasCode = operands[i+1:], true
	}
	c.apart(func() {
		for _, name := range c.values("-O") {
			c.bind(binding{name: optionPrefix + name, exported: true})
			c.cmd.Class = changes
		}
		c.shellInput(hasCode, operands)
	})
}

func (c *call) shellInput(hasCode bool, operands []string) {
	switch {
	case hasCode && len(operands) > 0:
		c.cmd.Wraps, c.printed = true, true
		c.shellCode(operands[0], operands[1:]...)
	case len(operands) > 0 && !c.has("-s"):
		c.cmd.Class = changes
		if text, ok := c.contents(c.dir, operands[0]); ok {
			c.shellCode(text, operands...)
			return
		}
		if effect.Opaque(operands[0]) && !isFound(operands[0]) && len(operands) > 1 {
			c.guessCommand(operands[1:]) // it may be "-c"
		}
		c.use(script, operands[0])
		c.useAll(names, operands[1:])
		c.runsScript(operands)
	case len(c.rest) != 1 || c.rest[0] != "--version":
		c.cmd.Class = changes
		c.pipedCode(operands...)
	}
}

// pipedCode follows standard input as shell code. A file there is a script like any other.
func (c *call) pipedCode(args ...string) {
	if in := c.stdin; in.kind == pipedInput {
		c.apart(func() {
			c.stdin = input{fileInput, effect.GapWords}
			c.shellCode(in.text, slices.Concat([]string{c.cmd.Name}, args)...)
		})
	}
	c.cmd.Stem = -1
}

// joinedCode follows operands that are joined with spaces and given to a shell.
func (c *call) joinedCode() {
	if len(c.operands) > 1 {
		c.guessCommand(c.operands)
	}
	if c.has("-x") && c.cmd.Name == "watch" {
		c.payload(c.operands)
	} else if len(c.operands) > 0 {
		c.shellCode(strings.Join(c.operands, " "))
	}
}

// typedCode follows keys that are sent to a terminal, which may hold a shell.
func (c *call) typedCode() {
	keys := slices.DeleteFunc(slices.Clone(c.operands), func(key string) bool { return key == "Enter" || key == "C-m" })
	c.guessing(func() { c.code(strings.Join(keys, " "), only(c.st)) })
}

func (c *call) ssh() {
	for _, setting := range c.values("-o") {
		if name, line, _ := strings.Cut(setting, "="); strings.HasSuffix(strings.ToLower(name), "command") {
			c.shellCode(line)
		}
	}
	if len(c.operands) == 0 {
		return
	}
	c.guessing(func() {
		c.elsewhere = true
		if len(c.operands) == 1 {
			c.pipedCode()
		} else {
			c.code(strings.Join(c.operands[1:], " "), only(c.st))
		}
	})
}

// packageRunner follows "npx tool@1.2 …".
func (c *call) packageRunner() {
	for _, line := range c.values("-c") {
		c.shellCode(line)
	}
	if len(c.operands) > 0 {
		words := slices.Clone(c.operands)
		if at := strings.LastIndexByte(words[0], '@'); at > 0 {
			words[0] = words[0][:at]
		}
		c.payload(words)
	}
}

func (c *call) afterDashes() {
	c.cmd.Stem = 0
	if i := slices.IndexFunc(c.rest, func(word string) bool { return listed("-- -c --command", word) }); i >= 0 {
		if words := c.rest[i+1:]; len(words) == 1 && c.rest[i] != "--" {
			c.shellCode(words[0])
		} else {
			c.payload(words)
		}
	}
}

// runWritten follows a script whose text the line itself shows.
func (c *call) runWritten(file, interpreter string) {
	text, ok := c.written[path.Clean(locate(c.dir, file))]
	if !ok {
		return
	}
	if first, _, _ := strings.Cut(text, "\n"); interpreter == "" && (!strings.HasPrefix(first, "#!") || strings.HasSuffix(first, "sh")) {
		interpreter = "sh"
	}
	if strings.HasSuffix(interpreter, "sh") {
		stem := c.cmd.Stem
		c.guessing(func() { c.shellCode(text, file, effect.GapWords) })
		c.cmd.Stem = stem
	} else {
		c.scanCode(text)
	}
}

// runsScript lets a deny rule for "./deploy.sh" hold for "bash deploy.sh".
func (c *call) runsScript(args []string) {
	if cmd := Describe(args); effect.Known(cmd.Name) {
		cmd.Parent, cmd.Seq, cmd.Pipeline = &c.cmd, c.cmd.Seq, c.cmd.Pipeline
		c.emit(effect.Effect{Kind: effect.Run, Implied: true, Command: cmd})
	}
}
