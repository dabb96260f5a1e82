package run

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"redisops/internal/keylist"
	"redisops/internal/keyspace"
	"redisops/lazydelete"
)

// chooseKeys fills in which keys and members the request is for.
func (j *job) chooseKeys(options *ChangeOptions, request *lazydelete.Request) error {
	members, err := keyspace.ParseName(options.Members)
	if err != nil {
		return fmt.Errorf("--members: %w", err)
	}
	request.Members = string(members)
	byName := keyspace.Filter{Match: request.Filter.Match, Name: request.Filter.Name}
	switch {
	case options.Members != "" && len(members) == 0, byName.Match != nil && byName.Match.String() == "":
		return errors.New(`an empty pattern is refused; the key with the empty name is deleted as '""'`)
	case options.Members != "" && !options.All && matchesEverything(keyspace.NewGlob(request.Members).Matches):
		return errors.New("--members matches every member: leave it out to delete whole keys, or add --all")
	case len(options.Keys) > 0:
		return listArguments(options.Keys, request)
	case options.From != "":
		request.Names = func(take func(keylist.Row) error) error { return readKeyList(j.ctx, j.Stdin, options.From, take) }
	case !options.All && matchesEverything(func(name []byte) bool { return byName.KeepsName(0, name) }):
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
func readKeyList(ctx context.Context, stdin io.Reader, path string, take func(keylist.Row) error) error {
	list, feed := io.Pipe()
	defer list.Close()
	defer context.AfterFunc(ctx, func() { feed.CloseWithError(ctx.Err()) })()
	go func() {
		var err error
		source := io.NopCloser(stdin)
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

// mixUps explains why no key was selected, if a glob and a row of `memory` seem
// to have changed places. Either could be meant literally, so neither is refused.
func mixUps(selection keyspace.Selection) (notes []string) {
	if strings.Contains(selection.Pattern, "*") {
		notes = append(notes, "--pattern takes a pattern from `redisops memory`, not a glob. For a glob, use --match.")
	}
	if strings.Contains(selection.Match, "{") && !strings.Contains(selection.Match, "*") {
		notes = append(notes, "--match takes a glob. For a pattern from `redisops memory`, use --pattern.")
	}
	return notes
}
