package policy_test

import (
	"strings"
	"testing"

	"github.com/callgate/callgate/policy"
)

func TestWhichRulesRunAnyCode(t *testing.T) {
	for want, patterns := range map[string]string{
		"any": "*, * --version, python *, python*, python3:*, python3 -c *, python3 -m *, .venv/bin/python *, python3 -, node *, node -e *, bash *, sh -c *, bash, " +
			"sudo *, env *, xargs *, timeout 5 *, sudo bash *, npx *, uv run *, uv run python *, PYTHONPATH=. python *, docker run *, awk *, eval *, source *, " +
			"git *, git:*, git config *, npm *, docker *, go run *, rtk git *, ssh *",
		"other":  "python3 tools/report.py *, python3 -m mypkg *, bash scripts/*, npm run *, rm *, sed *, git rebase *, git push *, gh api *, curl *, ./deploy.sh *, gh pr create *",
		"modest": "go test *, go build *, npm test *, npm run lint *, pytest *, python3 -m pytest *, git add *, git commit *, gh pr view *, make lint *, uv run pytest *, mytool status *",
	} {
		for pattern := range strings.SplitSeq(patterns, ", ") {
			rule, got := "Bash("+pattern+")", "other"
			if policy.RunsAnyCode(rule) {
				got = "any"
			} else if policy.Modest(rule) {
				got = "modest"
			}
			if got != want {
				t.Errorf("%s: got %s, want %s", rule, got, want)
			}
		}
	}
}
