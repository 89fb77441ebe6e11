package agent

import (
	"context"
	"sync"

	"github.com/callgate/callgate/model"
)

// A run is the answering of one prompt, by the main agent and its subagents.
type run struct {
	cancel   context.CancelCauseFunc
	messages chan delivery
	ended    <-chan struct{}

	mu     sync.Mutex
	result Result
	// late are the messages since the run was cancelled. They are not waited
	// for, so that the loop's body can close the session.
	late []Message
}

type delivery struct {
	Message
	handled chan struct{}
}

// emit waits until a message has been handled, so that a question never overtakes the text before it.
func (r *run) emit(m Message) {
	d := delivery{m, make(chan struct{})}
	r.mu.Lock()
	if call, ok := m.(ToolCall); ok && !call.Decision.Allowed() {
		r.result.Denials = append(r.result.Denials, call)
	}
	messages := r.messages
	if r.late != nil {
		messages = nil
	}
	r.mu.Unlock()
	select {
	case messages <- d:
		select {
		case <-d.handled:
		case <-r.ended:
		}
	case <-r.ended:
		r.mu.Lock()
		r.late = append(r.late, m)
		r.mu.Unlock()
	}
}

func (r *run) count(usage model.Usage) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.result.Usage.Add(usage)
}

// deliver yields the messages in the caller's goroutine, until done is closed.
func (r *run) deliver(done <-chan struct{}, yield func(Message, error) bool) {
	defer func() {
		r.cancel(ErrInterrupted)
		<-done
	}()
	for {
		select {
		case d := <-r.messages:
			if !yield(d.Message, nil) {
				return
			}
			close(d.handled)
		case <-done:
			for _, m := range r.late {
				if !yield(m, nil) {
					return
				}
			}
			yield(r.result, r.result.Err)
			return
		}
	}
}
