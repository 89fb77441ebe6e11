package shell

import (
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/callgate/callgate/effect"
)

// Names of variables, by what setting or showing them can do. A name may begin or end with "*".
const (
	// inertVariables choose among a program's ordinary behaviours.
	inertVariables = "NODE_ENV RAILS_ENV RACK_ENV MIX_ENV APP_ENV FLASK_ENV LANG LANGUAGE LC_* TZ TERM COLORTERM COLUMNS LINES " +
		"NO_COLOR FORCE_COLOR CLICOLOR CLICOLOR_FORCE CI DEBUG VERBOSE LOG_LEVEL IFS TIMEFORMAT TIME_STYLE " +
		"GOOS GOARCH GOARM GOAMD64 CGO_ENABLED GO111MODULE GOMAXPROCS GOEXPERIMENT GOTRACEBACK " +
		"RUST_BACKTRACE RUST_LOG CARGO_TERM_COLOR NODE_NO_WARNINGS " +
		"PYTHONUNBUFFERED PYTHONDONTWRITEBYTECODE PYTHONHASHSEED PYTHONIOENCODING PYTHONUTF8 PYTEST_DISABLE_PLUGIN_AUTOLOAD " +
		"GIT_TERMINAL_PROMPT GIT_OPTIONAL_LOCKS GIT_AUTHOR_* GIT_COMMITTER_* GH_NO_UPDATE_NOTIFIER GH_PROMPT_DISABLED DEBIAN_FRONTEND"
	// steeringVariables make the shell or a program run other code, or use other files.
	steeringVariables = "*PATH HOME ENV SHELL SHELLOPTS BASHOPTS BASH_* PS4 PROMPT_COMMAND GLOBIGNORE EXECIGNORE POSIXLY_CORRECT ZDOTDIR " +
		"LD_* DYLD_* GIT_* XDG_* *_OPTIONS *_OPTS *OPT *FLAGS *_CONFIG *_HOME *_PROXY *_proxy *PAGER *EDITOR VISUAL BROWSER LESS* " +
		"PYTHON* PERL5* RUBYLIB NPM_CONFIG_* npm_config_* DOCKER_* KUBECONFIG CC CXX RUSTC* GOROOT GOENV GOTOOLCHAIN GOPROXY"
	// commandVariables hold a command line.
	commandVariables = "*PAGER *EDITOR VISUAL BROWSER *_COMMAND *ASKPASS GIT_SSH GIT_EXTERNAL_DIFF"
	// publicVariables hold nothing secret.
	publicVariables = "PATH USER LOGNAME SHELL HOSTNAME OSTYPE HOSTTYPE MACHTYPE TMPDIR OLDPWD BASH_VERSION BASH_SOURCE BASH_REMATCH " +
		"ZSH_VERSION VIRTUAL_ENV CONDA_DEFAULT_ENV GOPATH GOROOT JAVA_HOME PYTHONPATH EDITOR CLAUDE_PROJECT_DIR " + inertVariables
	numericVariables = "? $ ! RANDOM SRANDOM SECONDS LINENO PPID BASHPID UID EUID PIPESTATUS EPOCHSECONDS SHLVL"
)

// listed reports whether a name is in a list of words.
func listed(list, name string) bool {
	for word := range strings.SplitSeq(list, " ") {
		switch {
		case word == name:
		case len(word) > 1 && word[0] == '*' && strings.HasSuffix(name, word[1:]):
		case len(word) > 1 && word[len(word)-1] == '*' && strings.HasPrefix(name, word[:len(word)-1]):
		default:
			continue
		}
		return true
	}
	return false
}

func inert(name, value string) bool {
	return listed(inertVariables, name) || listed(commandVariables, name) && listed("cat true :", value)
}

// steers reports whether setting a variable, even without export, can change what later programs do.
func (a *analyzer) steers(name, value string) bool {
	return (a.env.Exported[name] || listed(steeringVariables, name)) && !inert(name, value)
}

func (a *analyzer) bind(b binding) {
	if a.spend(1+len(a.st.vars)/32+len(b.values)/32, 0) {
		a.st = a.st.with(b)
	}
}

// assign sets a shell variable.
func (a *analyzer) assign(name string, values ...string) {
	if !syntax.ValidName(name) {
		a.evaluated(name) // a subscript can run code
		a.unknown("it sets a variable by a computed name", name)
		if name, _, _ = strings.Cut(name, "["); !syntax.ValidName(name) {
			a.bind(binding{name: untracked})
			return
		}
		values = unknownValue
	}
	if a.st.get(constantPrefix+name) != nil {
		values = unknownValue // the assignment fails
	}
	b := binding{name: name, values: values, exported: a.env.Exported[name]}
	if old := a.st.get(name); old != nil {
		b.exported = old.exported
	}
	value := strings.Join(values, " ")
	if len(value) > maxLength {
		a.limit("a value is longer than 1 MiB")
	}
	if b.risky = a.steers(name, value) || b.exported && !inert(name, value); b.risky && !b.exported || name == "PATH" {
		a.unknown("it sets "+name+", which changes what programs do", name+"="+effect.FillGaps(value, "…"))
	}
	a.bind(b)
}

// withFirst returns the values of a variable once it is given one: an array keeps its other items.
func (a *analyzer) withFirst(name, value string) []string {
	if b := a.st.get(name); b != nil && len(b.values) > 1 {
		return slices.Concat([]string{value}, b.values[1:])
	}
	return []string{value}
}

func (a *analyzer) assignFirst(name, value string) { a.assign(name, a.withFirst(name, value)...) }

// export puts a variable into the environment of the programs that follow.
func (a *analyzer) export(name, value string, risky bool) {
	a.bind(binding{name: name, values: a.withFirst(name, loosen(value)), exported: true, risky: risky})
	if risky && listed(commandVariables, name) {
		a.guessing(func() { a.code(value, only(&state{dir: a.st.dir})) })
	}
}

// riskyVariables returns the settings in force that can change what a program does.
func (a *analyzer) riskyVariables() (set []string) {
	for _, b := range a.st.vars {
		if b.risky {
			set = append(set, b.name+"="+strings.Join(b.values, " "))
		}
	}
	return set
}

// assignment follows NAME=value, NAME+=value, NAME[i]=value and NAME=(…).
func (a *analyzer) assignment(x *syntax.Assign) { a.store(x, a.rightSide(x)) }

func (a *analyzer) rightSide(x *syntax.Assign) []string {
	switch {
	case x.Array != nil:
		return a.array(x.Array)
	case x.Index != nil:
		a.arithmetic(x.Index)
		a.expandValue(x.Value)
		return unknownValue
	}
	return []string{a.expandValue(x.Value)}
}

// store reads the old value only now, since expanding the right side can set it.
func (a *analyzer) store(x *syntax.Assign, values []string) {
	name := x.Name.Value
	var old []string
	if b := a.st.get(name); b != nil {
		old = b.values
	} else if x.Append && x.Array == nil {
		old = a.parameter(name)
	}
	switch {
	case len(old) == 0 || x.Index != nil:
	case x.Array == nil && x.Append:
		values = a.withFirst(name, old[0]+values[0])
	case x.Array == nil:
		values = a.withFirst(name, values[0])
	case x.Append && !slices.ContainsFunc(x.Array.Elems, func(e *syntax.ArrayElem) bool { return e.Index != nil }):
		values = slices.Concat(old, values)
	}
	a.assign(name, values...)
}

func (a *analyzer) array(x *syntax.ArrayExpr) (values []string) {
	sparse := false
	for _, elem := range x.Elems {
		if elem.Index != nil {
			a.arithmetic(elem.Index)
			sparse = true
		}
		if elem.Value != nil {
			for _, field := range a.expandFields([]*syntax.Word{elem.Value}) {
				values = append(values, loosen(field))
			}
		}
	}
	if sparse {
		return unknownValue
	}
	return values
}

// parameter returns the values of a variable: none if it is unset, several for an array.
func (a *analyzer) parameter(name string) []string {
	if tag, ok := strings.CutPrefix(name, gapVariable); ok {
		if n, err := strconv.ParseUint(tag, 10, 7); err == nil {
			return []string{"\x00" + string(rune(n))}
		}
	}
	if b := a.st.get(name); b != nil {
		if a.st.get(untracked) != nil {
			return unknownValue
		}
		return b.values
	}
	switch {
	case name == "HOME" && a.env.Home != "":
		return []string{a.env.Home}
	case name == "PWD":
		return []string{a.st.dir}
	case name == "IFS":
		return []string{" \t\n"}
	case name == "*":
		return a.parameter(positional)
	case name == "#" || listed(numericVariables, name):
		return []string{effect.GapNumber}
	case isDigits(name) && name != scriptName:
		return element(a.parameter(positional), name, 1)
	case syntax.ValidName(name) && !listed(publicVariables, name) && !a.notes.testing:
		a.emit(effect.Effect{Kind: effect.Env, Target: name, Text: "$" + name})
	}
	return unknownValue
}

// element returns the item at an index, counted from first.
func element(values []string, index string, first int) []string {
	i, err := strconv.Atoi(index)
	i -= first
	// An unknown item may be several, which moves those after it.
	before := values[:max(0, min(i, len(values)))]
	switch {
	case err != nil || i < 0 || slices.ContainsFunc(before, mayBeSeveral):
		return unknownValue
	case i >= len(values):
		return nil
	}
	return values[i : i+1]
}

func mayBeSeveral(word string) bool { return strings.Contains(word, effect.GapWords) || isFound(word) }
