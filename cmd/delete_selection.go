package cmd

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"redisops/internal/keylist"
	"redisops/internal/keyspace"
	"redisops/lazydelete"
)

// check refuses a command line that could be read in two ways.
func (f *deleteFlags) check(command *cobra.Command, keys []string) error {
	given := command.Flags().Changed
	for _, name := range []string{"from", "members", "backup", "run", "journal-dir"} {
		if given(name) && command.Flag(name).Value.String() == "" {
			return fmt.Errorf("--%s is empty, perhaps from an unset variable", name)
		}
	}
	byPattern := given("match") || given("pattern")
	choosing := slices.IndexFunc(planningFlags, given)
	switch {
	case f.resume && len(keys) > 0:
		return errors.New("--resume finishes plans that were confirmed before, so it takes no keys")
	case f.resume && choosing >= 0:
		return fmt.Errorf("--resume finishes plans that were confirmed before, so it takes no --%s", planningFlags[choosing])
	case !f.resume && (f.abandon || given("run")):
		return errors.New("--abandon and --run go with --resume")
	case f.abandon && given("backup"):
		return errors.New("--abandon puts unsaved keys back and --backup saves and removes them: choose one")
	case !f.resume && len(keys) == 0 && !byPattern && !given("from"):
		return usageError(command, errors.New("name the keys to delete, or give --match, --pattern, --from or --resume"))
	case len(keys) > 0 && (byPattern || given("from")):
		return errors.New("give keys by name, or else with --match, --pattern or --from; if the shell expanded a glob, put it in single quotes")
	case f.backup == "-":
		return errors.New("--backup must be a file, which is synced before anything is removed")
	case f.backup != "" && slices.ContainsFunc(f.writing.output.paths, func(path string) bool { return samePlace(path, f.backup) }):
		return errors.New("--output would replace the backup: give them different names")
	}
	return nil
}

// planningFlags choose keys or methods.
var planningFlags = []string{"from", "match", "pattern", "type", "min-size", "with-ttl", "without-ttl", "all", "members", "method", "in-place"}

// samePlace compares the paths of files that need not exist yet.
func samePlace(a, b string) bool {
	if target, err := os.Readlink(a); err == nil {
		if a = filepath.Join(filepath.Dir(a), target); filepath.IsAbs(target) {
			a = target
		}
	}
	return strings.EqualFold(filepath.Base(a), filepath.Base(b)) && sameFile(filepath.Dir(a), filepath.Dir(b))
}

// selectKeys fills in which keys and members the request is for.
func (f *deleteFlags) selectKeys(ctx context.Context, s *streams, keys []string, request *lazydelete.Request) error {
	members, err := keyspace.ParseName(f.members)
	if err != nil {
		return fmt.Errorf("--members: %w", err)
	}
	request.Members = string(members)
	byName := keyspace.Filter{Match: request.Filter.Match, Name: request.Filter.Name}
	switch {
	case f.members != "" && len(members) == 0, byName.Match != nil && byName.Match.String() == "":
		return errors.New(`an empty pattern is refused; the key with the empty name is deleted as '""'`)
	case f.members != "" && !f.all && matchesEverything(keyspace.NewGlob(request.Members).Matches):
		return errors.New("--members matches every member: drop it to delete whole keys, or add --all")
	case len(keys) > 0:
		return listArguments(keys, request)
	case f.from != "":
		request.Names = func(take func(keylist.Row) error) error { return readKeyList(ctx, s, f.from, take) }
	case !f.all && matchesEverything(func(name []byte) bool { return byName.KeepsName(0, name) }):
		return errors.New("this pattern matches every key: if that is meant, add --all")
	}
	return nil
}

// matchesEverything tries a test on names that have no byte in common, and so
// sees through any spelling of "*", such as "?*" or "[^]*".
func matchesEverything(matches func(name []byte) bool) bool {
	for c := range 256 {
		if !matches(bytes.Repeat([]byte{byte(c)}, 64)) {
			return false
		}
	}
	return true
}

func listArguments(keys []string, request *lazydelete.Request) error {
	rows := make([]keylist.Row, len(keys))
	for i, key := range keys {
		if key == "" {
			return errors.New(`a key is empty, perhaps from an unset variable; the key with the empty name is written '""'`)
		}
		var err error
		if rows[i].Name, err = keyspace.ParseName(key); err != nil {
			return err
		}
	}
	request.Names = func(take func(keylist.Row) error) (err error) {
		for i := 0; i < len(rows) && err == nil; i++ {
			err = take(rows[i])
		}
		return err
	}
	return nil
}

// readKeyList returns at Ctrl-C, even if the list is a pipe that nothing comes from.
func readKeyList(ctx context.Context, s *streams, path string, take func(keylist.Row) error) error {
	list, feed := io.Pipe()
	defer list.Close()
	defer context.AfterFunc(ctx, func() { feed.CloseWithError(ctx.Err()) })()
	go func() {
		var err error
		source := io.NopCloser(s.in)
		if path != "-" {
			source, err = os.Open(path)
		}
		if err == nil {
			defer source.Close()
			_, err = io.Copy(feed, source)
		}
		feed.CloseWithError(err)
	}()
	if err := keylist.Read(list, take); err != nil {
		return fmt.Errorf("--from %s: %w", path, err)
	}
	return nil
}
