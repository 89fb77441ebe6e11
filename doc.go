// Package callgate decides what an AI agent may do. It applies the Claude
// Agent SDK's permission system (modes, allow, ask and deny rules, hooks, the
// CanUseTool callback, subagents) to the settings files that people already have.
//
// Start with [New] and [Gate.Decide]. Run a call only if its [Decision] is
// [Decision.Allowed], and run it with [Decision.Input], which a hook or the
// callback may have rewritten.
//
// A call is turned into its effects (the programs that it runs, the files that
// it reads and writes, the hosts that it contacts), and rules are matched
// against those. The steps, in order:
//
//  1. PreToolUse hooks may deny, ask, approve or rewrite.
//  2. A deny rule is final. So is plan mode, for a call with side effects.
//  3. An ask rule, a possible match or the floor skips to step 6.
//  4. The mode may approve.
//  5. Allow rules approve, if they cover every effect.
//  6. The callback answers. Without one, reads in the working directories are approved.
//  7. A person is asked. With nobody to ask, the call is denied.
//
// Package [github.com/callgate/callgate/effect] lets your own tools
// declare their effects, and package [github.com/callgate/callgate/hook]
// describes hooks written in Go.
package callgate
