package sandbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"

	landlock "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
)

// machineRights are what a process has outside the image, the workspace and scratch, where these exist.
var machineRights = map[string]rights{
	"/proc": readRights, self: readRights, "/dev/shm": writeRights,
	"/dev/null": fileRights, "/dev/zero": fileRights, "/dev/full": fileRights, "/dev/random": readRights, "/dev/urandom": readRights,
}

// layout has the real names of what bubblewrap would mount under names of its own.
type layout struct {
	workspace, scratch string
	// sharedTmp is every call's, and tmp is this call's TMPDIR.
	home, sharedTmp, tmp string
	// call holds the script and the authorities.
	call string
	// outbox may be empty.
	outbox string
}

func (at layout) script() string { return filepath.Join(at.call, "script") }

func (s *Sandbox) runLandlock(ctx context.Context, l *launch, cmd Command) (int, error) {
	if err := checkABI(landlock.LandlockGetABIVersion()); err != nil {
		return 0, err
	}
	call, err := s.newScratchDir("call")
	if err != nil {
		return 0, err
	}
	defer func() { _ = os.RemoveAll(call) }()
	tree, root, err := s.openWorkspace(ctx, l, cmd)
	if err != nil {
		return 0, err
	}
	at, err := s.layOut(root, call, cmd)
	if err != nil {
		return 0, err
	}
	rules, err := newRuleset(landlock.RulesetAttr{
		HandledAccessFS:  uint64(allRights),
		HandledAccessNet: landlock.AccessNetBindTCP | landlock.AccessNetConnectTCP,
		Scoped:           landlock.ScopeSignal | landlock.ScopeAbstractUnixSocket,
	})
	if err != nil {
		return 0, err
	}
	l.own(rules.File)
	b := &broker{proxy: newProxy(cmd.Proxy)}
	if err := errors.Join(grantImage(l, rules, at, &b.places), grantOwn(rules, at, &b.places)); err != nil {
		return 0, err
	}
	m := mounter{launch: l, root: root, placeholders: s.placeholders}
	g := granter{rules: rules, top: at.workspace, open: m.open, places: &b.places}
	if _, err := g.grant(tree, source{root, fs.ModeDir}, tree.own); err != nil {
		return 0, err
	}
	if note := g.note(); note != "" && cmd.Note != nil {
		cmd.Note(note)
	}
	if wrapper := gitWrapper(tree, at.workspace, cmd); wrapper != "" {
		bin := filepath.Join(at.call, "bin")
		// Without the wrapper, the process still runs, and can free a full volume.
		if s.reserve.spendOn(func() error { return writeProgram(bin, "git", wrapper) }) == nil {
			cmd = cmd.withFirstInPath(bin)
		}
	}
	o, err := at.orders(cmd)
	if err != nil {
		return 0, err
	}
	o.Listings = len(b.listable) > 0
	return l.runKeeper(ctx, cmd, at.workspace, rules, o, b)
}

// layOut finds the call's directories, and writes its files.
func (s *Sandbox) layOut(root *os.File, call string, cmd Command) (at layout, err error) {
	if at.workspace, err = os.Readlink(descriptorPath(root)); err != nil {
		return at, fmt.Errorf("finding the workspace: %w", err)
	}
	if at.call, err = filepath.EvalSymlinks(call); err != nil {
		return at, err
	}
	at.scratch = filepath.Dir(at.call)
	if at.sharedTmp, err = s.sharedTmp(at); err != nil {
		return at, err
	}
	at.home, at.tmp = filepath.Join(at.scratch, homeDir), at.sharedTmp
	if cmd.Approved {
		at.home, at.tmp = filepath.Join(at.scratch, approvedHomeDir), filepath.Join(at.scratch, approvedTmpDir)
	}
	if cmd.Outbox != nil {
		at.outbox = filepath.Join(at.scratch, filepath.Base(cmd.Outbox.dir.Name()))
	}
	return at, s.reserve.spendOn(func() error {
		err := os.WriteFile(at.script(), []byte(cmd.Script), 0o600)
		for name, authorities := range cmd.trustFiles() {
			err = errors.Join(err, os.WriteFile(filepath.Join(at.call, name), []byte(authorities), 0o600))
		}
		return err
	})
}

func (s *Sandbox) sharedTmp(at layout) (string, error) {
	apart := func(dir string) bool {
		return !workspace.Within(at.workspace, dir) && !workspace.Within(at.scratch, dir)
	}
	if s.config.Tmp == "" {
		if own, _ := mountinfo.Mounted("/tmp"); own && apart("/tmp") && unix.Access("/tmp", unix.W_OK) == nil {
			return "/tmp", nil
		}
		return filepath.Join(at.scratch, tmpDir), nil
	}
	dir, err := filepath.EvalSymlinks(s.config.Tmp)
	if err != nil || !filepath.IsAbs(dir) || dir == "/" || !apart(dir) {
		return "", fmt.Errorf("%q cannot be for temporary files; give the absolute name of a directory that holds neither the workspace nor scratch", s.config.Tmp)
	}
	return dir, nil
}

// grantImage lets a process read the image, but nothing that is mounted into it.
func grantImage(l *launch, rules ruleset, at layout, places *places) error {
	mounts, err := mountinfo.GetMounts(nil)
	if err != nil {
		return fmt.Errorf("listing the mounts: %w", err)
	}
	foreign := []string{at.workspace, at.scratch}
	for _, mount := range mounts {
		foreign = append(foreign, mount.Mountpoint)
	}
	// In this order a directory comes after what it holds, and hiding it drops that.
	slices.Sort(foreign)
	slices.Reverse(foreign)
	tree := &region{path: ".", own: workspace.Hidden}
	for _, dir := range imageDirs() {
		if workspace.Within(dir, at.workspace) || workspace.Within(dir, at.scratch) {
			continue
		}
		node, _ := tree.reach(dir[1:])
		node.own = workspace.ReadOnly
		for _, name := range foreign {
			if strings.HasPrefix(name, dir+"/") {
				tree.hide(name[1:])
			}
		}
	}
	root, err := os.OpenFile("/", unix.O_PATH, 0)
	if err != nil {
		return err
	}
	l.own(root)
	g := granter{rules: rules, top: "/", places: places, open: func(name string, _ bool) (source, error) {
		src, err := asSource(openBeneath(root, name, unix.O_PATH))
		if err == nil {
			l.own(src.File)
		}
		return src, err
	}}
	_, err = g.grant(tree, source{root, fs.ModeDir}, tree.own)
	return err
}

// grantOwn gives a process its devices and its directories in scratch.
func grantOwn(rules ruleset, at layout, places *places) error {
	own := maps.Clone(machineRights)
	own[at.call] = readRights
	for _, dir := range []string{at.home, at.sharedTmp, at.tmp, at.outbox} {
		own[dir] = writeRights
	}
	for name, granted := range own {
		switch err := rules.allowPath(name, granted); {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return err
		case granted == writeRights:
			places.writable = append(places.writable, name)
		}
	}
	return nil
}

// orders translates cmd to the real names.
func (at layout) orders(cmd Command) (orders, error) {
	added, err := cmd.variables(ownDirs{home: at.home, tmp: at.tmp, trust: at.call})
	if err != nil {
		return orders{}, err
	}
	o := orders{Env: maps.Clone(baseEnvironment())}
	for name, value := range added {
		if at.outbox != "" && workspace.Within(value, OutboxPath) {
			value = at.outbox + strings.TrimPrefix(value, OutboxPath)
		}
		o.Env[name] = value
	}
	o.Env["HOME"], o.Env["TMPDIR"], o.Env["PWD"] = at.home, at.tmp, at.workspace
	// Java would dial the proxy on an IPv6 socket, which the broker does not answer.
	o.Env[javaVariable] += " -Djava.net.preferIPv4Stack=true"
	if cmd.Approved {
		o.Env["GIT_CEILING_DIRECTORIES"] = at.sharedTmp
	}
	for _, arg := range cmd.Argv {
		o.Argv = append(o.Argv, strings.ReplaceAll(arg, ScriptPath, at.script()))
	}
	return o, nil
}

func (l *launch) runKeeper(ctx context.Context, cmd Command, dir string, rules ruleset, o orders, b *broker) (int, error) {
	encoded, err := json.Marshal(o)
	if err != nil {
		return 0, err
	}
	ordersFile, err := l.memoryFile(string(encoded))
	if err != nil {
		return 0, err
	}
	control, finish, err := l.attend(ctx, b.serve)
	if err != nil {
		return 0, err
	}
	keeper := exec.CommandContext(ctx, self, helperArgv(keepRole)[1:]...)
	keeper.Dir, keeper.Env = dir, []string{}
	keeper.ExtraFiles = []*os.File{control, rules.File, ordersFile}
	keeper.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Pdeathsig: unix.SIGTERM}
	keeper.Cancel = func() error { return keeper.Process.Signal(unix.SIGTERM) }
	closeStreams, err := connectStreams(keeper, cmd)
	if err != nil {
		return 0, errors.Join(err, finish())
	}

	// The parent whose death is signalled is the thread, so that must stay ours.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err = keeper.Start(); err == nil {
		l.closeFiles()
		err = keeper.Wait()
	}
	closeStreams()
	switch failure := errors.Join(finish(), ctx.Err()); {
	case failure != nil:
		return 0, failure
	case keeper.ProcessState == nil || !keeper.ProcessState.Exited():
		return 0, fmt.Errorf("running the call's keeper: %w", err)
	}
	return keeper.ProcessState.ExitCode(), nil
}
