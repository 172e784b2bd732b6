package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/hack/bench/consolelab"
	"gatehouse.dev/gatehouse/internal/contract/consolepath"
	"gatehouse.dev/gatehouse/internal/contract/journal"
)

const (
	consoleRuns      = 10_000
	consoleApprovals = 1_000
	consoleSamples   = 5
	// settleTime is the pause between samples, in which an abandoned list ends and a stream becomes quiet.
	settleTime = 500 * time.Millisecond
)

// consoleList is a page of the console, and the API server's list behind it.
type consoleList struct {
	name, path, resource, fields string
	// partial is a text that a page has once it shows any objects, and whole is one that it has once it has them all.
	partial, whole string
	// wholeSamples is how often the whole list is read, which takes the API server seconds for the runs.
	wholeSamples int
}

// consoleSpeed measures the console against an API server of its own. It needs no cluster.
func consoleSpeed(ctx context.Context) (rows []row, err error) {
	lab, err := consolelab.Start(ctx)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, lab.Stop()) }()
	if err := lab.Seed(ctx, consoleRuns, consoleApprovals); err != nil {
		return nil, err
	}
	runs := consoleList{"10,000 runs", consolepath.Runs, "agentruns", "", "Find out why", "of 10,000", 1}
	inbox := consoleList{"1,000 Approvals", consolepath.Inbox, "approvals", "status.phase=Pending", "make test", "1,000", consoleSamples}
	for _, measure := range []func(context.Context, *consolelab.Lab) ([]row, error){runs.measure, inbox.measure, longRunPage, newApprovalShown} {
		measured, err := measure(ctx, lab)
		if err != nil {
			return nil, err
		}
		rows = append(rows, measured...)
	}
	return rows, nil
}

// stopwatch collects samples by name. After an error it does nothing more.
type stopwatch struct {
	samples map[string][]time.Duration
	start   time.Time
	err     error
}

func newStopwatch() *stopwatch { return &stopwatch{samples: map[string][]time.Duration{}} }

// time takes one sample of act.
func (s *stopwatch) time(name string, act func() error) {
	s.start = time.Now()
	s.lap(name, act)
}

// lap is time for a sample that began when the last one did.
func (s *stopwatch) lap(name string, act func() error) {
	if s.err == nil {
		s.err = act()
		s.samples[name] = append(s.samples[name], time.Since(s.start))
	}
}

func (s *stopwatch) row(name, value, baseline string, target float64) row {
	return medianRow(name, s.samples[value], s.samples[baseline], target)
}

// measure takes turns between the API server's list and a new session's.
func (l consoleList) measure(ctx context.Context, lab *consolelab.Lab) ([]row, error) {
	s := newStopwatch()
	for i := range consoleSamples {
		if err := l.visit(ctx, lab, s, i < l.wholeSamples); err != nil {
			return nil, err
		}
		time.Sleep(settleTime)
	}
	rows := []row{
		s.row(l.name+", first page, first visit / the API's first page", "first", "API page", 2),
		s.row(l.name+", first page, later visit / the API's first page", "later", "API page", 2),
		s.row(l.name+", until the list is whole / the API's whole list", "whole", "API list", 2),
	}
	if l.path == consolepath.Runs {
		rows = append(rows, s.row(l.name+", a search / the API's first page", "search", "API page", 2))
	}
	return rows, nil
}

// visit samples the first pages. With whole, it goes on to the whole lists, and to later visits.
func (l consoleList) visit(ctx context.Context, lab *consolelab.Lab, s *stopwatch, whole bool) error {
	var next string
	list := func() (err error) {
		next, err = lab.ListPage(ctx, l.resource, l.fields, next)
		return err
	}
	s.time("API page", list)
	if whole {
		s.lap("API list", func() (err error) {
			for next != "" && err == nil {
				err = list()
			}
			return err
		})
	}
	browser, err := lab.SignIn(ctx)
	if err != nil {
		return err
	}
	get := func(query, wanted string) func() error {
		return func() error {
			_, err := browser.Get(ctx, l.path+query, wanted)
			return err
		}
	}
	s.time("first", get("", l.partial))
	if whole {
		s.lap("whole", func() error { return browser.Follow(ctx, l.path, consolelab.IsWhole) })
		for range consoleSamples {
			s.time("later", get("", l.whole))
			if l.path == consolepath.Runs {
				s.time("search", get("?q=MEND+carol", l.whole))
			}
		}
	}
	return errors.Join(s.err, browser.SignOut(ctx))
}

// longRunPage compares the page of a long run with that of a short one, and with reading the long run's journal.
func longRunPage(ctx context.Context, lab *consolelab.Lab) ([]row, error) {
	short, err := lab.SeedFinishedRun(ctx, 20)
	if err != nil {
		return nil, err
	}
	long, err := lab.SeedFinishedRun(ctx, 2000)
	if err != nil {
		return nil, err
	}
	s, sizes := newStopwatch(), map[*v1alpha1.AgentRun]float64{}
	for range consoleSamples {
		browser, err := lab.SignIn(ctx)
		if err != nil {
			return nil, err
		}
		get := func(run *v1alpha1.AgentRun) func() error {
			return func() error {
				page, err := browser.Get(ctx, consolepath.Run(run.Namespace, run.Name), consolelab.LastWords)
				sizes[run] = float64(len(page))
				return err
			}
		}
		s.time("short", get(short))
		s.time("long", get(long))
		s.time("short again", get(short))
		s.time("long again", get(long))
		s.time("journal", func() error { return lab.Client.Journal(ctx, long, func(journal.Entry) error { return nil }) })
		if err := errors.Join(s.err, browser.SignOut(ctx)); err != nil {
			return nil, err
		}
		time.Sleep(settleTime)
	}
	return []row{
		{Name: "a 2,000-turn run's page / a 20-turn run's", Unit: inBytes, Value: sizes[long], Baseline: sizes[short], Ratio: sizes[long] / sizes[short], Target: 2},
		s.row("a 2,000-turn run's page, first visit / a 20-turn run's", "long", "short", 2),
		s.row("a 2,000-turn run's page, later visit / a 20-turn run's", "long again", "short again", 2),
		s.row("a 2,000-turn run's page, first visit / reading its journal", "long", "journal", 1),
	}, nil
}

// newApprovalShown times new Approvals from the request that creates each to an open inbox's page that has it.
func newApprovalShown(ctx context.Context, lab *consolelab.Lab) ([]row, error) {
	browser, err := lab.SignIn(ctx)
	if err != nil {
		return nil, err
	}
	var shown, watched []time.Duration
	for i := range consoleSamples {
		onPage, onWatch, err := timeApproval(ctx, lab, browser, fmt.Sprint("new-", i))
		if err != nil {
			return nil, err
		}
		shown, watched = append(shown, onPage), append(watched, onWatch)
	}
	r := durationRow("a new Approval on an open inbox / one second", median(shown), time.Second, 1)
	r.Note = fmt.Sprintf("%.1f times a plain watch's %s", float64(median(shown))/float64(median(watched)), seconds.format(median(watched).Seconds()))
	return []row{r}, browser.SignOut(ctx)
}

func timeApproval(ctx context.Context, lab *consolelab.Lab, browser *consolelab.Browser, name string) (onPage, onWatch time.Duration, err error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	if err := browser.Follow(ctx, consolepath.Inbox, consolelab.IsWhole); err != nil {
		return 0, 0, err
	}
	plain, err := lab.Client.Watch(ctx, "approvals", metav1.ListOptions{FieldSelector: "metadata.name=" + name, ResourceVersion: "0"})
	if err != nil {
		return 0, 0, err
	}
	defer plain.Stop()
	var group errgroup.Group
	var shown, watched time.Time
	group.Go(func() error {
		defer func() { shown = time.Now() }()
		return browser.Follow(ctx, consolepath.Inbox, func(page []byte) bool { return bytes.Contains(page, []byte(name)) })
	})
	group.Go(func() error {
		_, err := nextMatch(plain, func(*v1alpha1.Approval) bool { return true })
		watched = time.Now()
		return err
	})
	time.Sleep(settleTime)
	sent := time.Now()
	err = errors.Join(lab.Ask(ctx, name), group.Wait())
	return shown.Sub(sent), watched.Sub(sent), err
}
