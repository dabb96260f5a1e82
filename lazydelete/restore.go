package lazydelete

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"redisops/internal/conn"
	"redisops/internal/keyspace"
	"redisops/internal/value"
)

// RestoreRequest says how a file of commands is put back.
type RestoreRequest struct {
	// File was written by `delete --backup` or `export --format resp`.
	File string
	// DB, if set, restores only the file's keys of that database.
	DB *int
	// IntoDB, if set, is where the keys go instead of their own database.
	IntoDB *int
	// Replace overwrites keys that exist.
	Replace bool
	// KeepExpired restores without a TTL the keys and fields whose TTL has passed.
	KeepExpired bool
	// DryRun only counts.
	DryRun bool
}

// Restore is a file that has been found whole, and where its keys are to go. Close it when done.
type Restore struct {
	// Summary describes all of the file.
	Summary value.Summary
	// Server names the deployment, without credentials.
	Server string

	request    RestoreRequest
	deployment *conn.Deployment
	options    *Options
	file       *os.File
	// databases are those of the file that are restored.
	databases []int
	// run comes from the file's contents, so a restore that is run again builds
	// under the same temporary names, and clears what the last one left there.
	run string
}

// OpenRestore reads the file to its end, and refuses it unless it is whole. It
// changes nothing.
func OpenRestore(ctx context.Context, deployment *conn.Deployment, request RestoreRequest, options *Options) (*Restore, error) {
	servers, err := surveyServers(ctx, deployment)
	if err != nil {
		return nil, err
	}
	if request.DB, err = namedDatabase(deployment, request.DB); err != nil {
		return nil, err
	}
	// Checked before opening, which would wait for a pipe's writer.
	if info, err := os.Stat(request.File); request.File == "-" || err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file: restore checks all of a file before it writes, so save a stream to a file first", request.File)
	}
	if err := checkNotReserved(request.File); err != nil {
		return nil, err
	}
	file, err := os.Open(request.File)
	if err != nil {
		return nil, err
	}
	r := &Restore{Server: servers.name, request: request, deployment: deployment, options: options, file: file}
	if err = r.verify(ctx); err == nil {
		err = r.chooseDatabases()
	}
	if err != nil {
		r.Close()
		return nil, fmt.Errorf("%s: %w", request.File, err)
	}
	return r, nil
}

// Close closes the file.
func (r *Restore) Close() { _ = r.file.Close() }

// contents reads the file from its start, moving the progress bar, until ctx ends.
func (r *Restore) contents(ctx context.Context) (io.Reader, error) {
	info, err := r.file.Stat()
	if err != nil {
		return nil, err
	}
	r.options.startPhase(info.Size())
	return &meteredReader{ctx, io.NewSectionReader(r.file, 0, info.Size()), r.options.Progress}, nil
}

type meteredReader struct {
	ctx      context.Context
	from     io.Reader
	progress *keyspace.Progress
}

func (m *meteredReader) Read(p []byte) (int, error) {
	if err := m.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := m.from.Read(p)
	m.progress.Done.Add(int64(n))
	return n, err
}

func (r *Restore) verify(ctx context.Context) error {
	contents, err := r.contents(ctx)
	if err != nil {
		return err
	}
	sum := xxhash.New()
	r.Summary, err = value.Verify(io.TeeReader(contents, sum))
	r.run = sumText(sum)[:keyspace.RunIDLength]
	return err
}

func (r *Restore) chooseDatabases() error {
	r.databases = r.Summary.Databases
	switch named, into := r.request.DB, r.request.IntoDB; {
	case len(r.databases) == 0:
	case named != nil && slices.Contains(r.databases, *named):
		r.databases = []int{*named}
	case named != nil && (into == nil || *into != *named):
		return fmt.Errorf("it has no keys of database %d, only of %s: name none to restore them where they were, or add --into-db %[1]d", *named, listOf(r.databases))
	}
	if r.request.IntoDB != nil && len(r.databases) > 1 {
		return fmt.Errorf("it has keys of databases %s, whose names could clash in one: choose among them with --db", listOf(r.databases))
	}
	return nil
}

// Execute puts the keys back. With an error the result tells how far it came,
// and is nil if nothing was written. Running it again is always safe.
func (r *Restore) Execute(ctx context.Context) (*Restoration, error) {
	start := time.Now()
	done := &Restoration{
		Server: r.Server, File: r.request.File, DryRun: r.request.DryRun, KeptExpired: r.request.KeepExpired,
		Databases: append([]int{}, r.databases...), Left: []LeftKey{},
	}
	if r.request.IntoDB != nil {
		done.Databases = []int{*r.request.IntoDB}
	}
	if !r.request.DryRun && liveRuns(ctx, r.deployment)[r.run] {
		return nil, errors.New("another restore of this file is at work on the server: wait for it to end")
	}

	// Every database is tried first, so that one which the server lacks stops nothing half-way.
	builders := map[int]*builder{}
	for i, db := range r.databases {
		b := newBuilder(r, done.Databases[i], done)
		defer b.link.close()
		if err := b.begin(ctx); err != nil {
			return nil, err
		}
		builders[db] = b
	}
	err := r.load(ctx, builders)

	changed := false
	for _, b := range builders {
		b.clearUp(ctx)
		changed = changed || b.changed
		done.LongestCommandMS = max(done.LongestCommandMS, milliseconds(b.link.longest))
	}
	if err != nil && !changed {
		return nil, err
	}
	done.Seconds = time.Since(start).Round(time.Millisecond).Seconds()
	return done, err
}

func (r *Restore) load(ctx context.Context, builders map[int]*builder) error {
	contents, err := r.contents(ctx)
	if err != nil {
		return err
	}
	saved := value.NewReader(contents)
	var current *builder
	for {
		key, err := saved.NextKey()
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		if current != nil && (key == nil || builders[key.DB] != current) {
			if err := current.flush(ctx); err != nil {
				return err
			}
		}
		if key == nil {
			return nil
		}
		if current = builders[key.DB]; current != nil {
			if err := current.add(ctx, key, saved); err != nil {
				return err
			}
		}
	}
}
