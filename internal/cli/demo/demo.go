// Package demo tells meshd's story with real nodes on loopback and scripted
// sessions that go through the real hook, and checks each step as it goes.
package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
)

// Command is one meshd command line, with a world of its own.
type Command struct {
	Args           []string
	Getenv         func(string) string
	Stdout, Stderr io.Writer
}

// Meshd runs a command to its end and returns the exit status. It is called
// from several goroutines at once, since the daemons run through it too.
type Meshd func(context.Context, Command) int

// Step is one part of the story.
type Step struct {
	Title  string  `json:"title"`
	Events []Event `json:"events"`
	OK     bool    `json:"ok"`
	Error  string  `json:"error,omitempty"`
}

// Event is something that a person typed or an agent tried, and what came back.
type Event struct {
	Machine string `json:"machine"`
	// Actor is person or agent.
	Actor   string `json:"actor"`
	Command string `json:"command"`
	// Outcome is what became of an agent's tool call.
	Outcome string `json:"outcome,omitempty"`
	Output  string `json:"output"`
}

const (
	person = "person"
	agent  = "agent"
)

// Run plays the story in a temporary folder under parent, or under the system's
// if that is empty, and hands each step to each. It stops at the first step that
// goes wrong, and leaves no file or daemon behind.
func Run(ctx context.Context, meshd Meshd, parent string, each func(Step)) (err error) {
	dir, err := os.MkdirTemp(parent, "meshd-demo-")
	if err != nil {
		return fmt.Errorf("cannot make the demo's folder: %w", err)
	}
	s := newStage(ctx, meshd, dir)
	defer func() {
		s.fail(errors.New("the demo is over"))
		s.background.Wait()
		err = errors.Join(err, os.RemoveAll(dir))
	}()
	for i, scene := range s.story() {
		s.events = []Event{}
		scene.play()
		step := Step{Title: scene.title, Events: s.events, OK: !s.failed()}
		if ctx.Err() != nil {
			return errors.New("the demo was interrupted")
		}
		if !step.OK {
			err = fmt.Errorf("step %d of the demo went wrong: %w", i+1, context.Cause(s.ctx))
			step.Error = context.Cause(s.ctx).Error()
		}
		if each(step); err != nil {
			return err
		}
	}
	return nil
}
