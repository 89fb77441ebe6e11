// Package auto is the classifier of auto mode: a model that judges calls in a person's place.
//
// Package agent sets one up by itself. With a gate of your own, put a
// [Classifier] in its options, and tell it the user's messages and the calls that are approved.
package auto

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/callgate/callgate"
	"github.com/callgate/callgate/model"
)

const (
	maxInARow, maxInAll = 3, 20
	// maxCalls earlier calls are shown, each up to maxEarlier bytes.
	maxCalls, maxEarlier = 100, 2000
	// maxTranscript fits any present model's context window.
	maxTranscript = 400_000
)

// A Classifier judges the calls of one conversation. It is safe for concurrent use.
type Classifier struct {
	Provider model.Model
	// Model is "sonnet" if empty.
	Model string
	// Rules, if set, returns the "autoMode" settings, as [callgate.Gate.AutoRules] does.
	Rules func() (callgate.AutoRules, error)
	// Timeout bounds both stages together. It is a minute if 0.
	Timeout time.Duration

	mu            sync.Mutex
	transcript    []entry
	calls         int
	inARow, inAll int
	paused        bool
}

// UserSaid records a message of the user's. Never pass it a tool's result or the model's own words.
func (c *Classifier) UserSaid(text string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.transcript = append(c.transcript, entry{User: text})
}

// Decided records the gate's decision on a call. A person's approval ends a pause.
func (c *Classifier) Decided(call callgate.Call, d callgate.Decision) {
	if !d.Allowed() {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.inARow = 0
	c.paused = c.paused && d.Step != callgate.StepPerson && d.Step != callgate.StepCallback
	if call.ReadOnly {
		return
	}
	if c.calls++; c.calls > maxCalls {
		oldest := slices.IndexFunc(c.transcript, func(e entry) bool { return e.Earlier != "" })
		c.transcript = slices.Delete(c.transcript, oldest, oldest+1)
	}
	call.Input = d.Input
	c.transcript = append(c.transcript, earlier(call))
}

// Classify allows or denies. It asks after too many blocks, or if the conversation is too long to judge.
func (c *Classifier) Classify(ctx context.Context, req callgate.Request) (callgate.Result, error) {
	c.mu.Lock()
	paused, entries := c.paused, append(slices.Clone(c.transcript), pending(req))
	c.mu.Unlock()
	transcript, err := render(entries)
	if err != nil || paused || len(transcript) > maxTranscript {
		return callgate.Result{Behavior: callgate.Ask}, err
	}
	var rules callgate.AutoRules
	if c.Rules != nil {
		if rules, err = c.Rules(); err != nil {
			return callgate.Result{}, err
		}
	}
	reason, err := c.judge(ctx, instructions(rules), transcript)
	switch {
	case err != nil:
		return callgate.Result{}, err
	case reason == "":
		return callgate.Result{Behavior: callgate.Allow}, nil
	}
	c.countBlock()
	return callgate.Result{Behavior: callgate.Deny, Message: "Auto mode blocked this call: " + reason}, nil
}

func (c *Classifier) countBlock() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.inARow++
	if c.inAll++; c.inAll == maxInAll {
		c.inAll, c.paused = 0, true
	}
	c.paused = c.paused || c.inARow >= maxInARow
}

var errUnreadable = errors.New("its answer cannot be read")

// judge returns the reason to block, or "".
func (c *Classifier) judge(ctx context.Context, system, transcript string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(c.Timeout, time.Minute))
	defer cancel()
	ask := func(question string, tokens int) (string, error) {
		resp, err := c.Provider.Generate(ctx, model.Request{Model: model.Name(c.Model), MaxTokens: tokens, System: model.Text(system),
			Messages: []model.Message{{Role: "user", Content: slices.Concat(model.Text(transcript), model.Text(question))}}}, nil)
		if err == nil && resp.StopReason != model.EndTurn {
			err = fmt.Errorf("it stopped for the reason %q", resp.StopReason)
		}
		return strings.TrimSpace(resp.Content.String()), err
	}
	// There is room for a model that thinks before even one word.
	switch answer, err := ask(quickQuestion, 2048); {
	case err != nil || answer == "ALLOW":
		return "", err
	case answer != "FLAG":
		return "", errUnreadable
	}
	answer, err := ask(carefulQuestion, 8192)
	last := answer[strings.LastIndexByte(answer, '\n')+1:]
	if err != nil || last == "ALLOW" {
		return "", err
	}
	if reason, blocks := strings.CutPrefix(last, "BLOCK:"); blocks && strings.TrimSpace(reason) != "" {
		return strings.TrimSpace(reason), nil
	}
	return "", errUnreadable
}
