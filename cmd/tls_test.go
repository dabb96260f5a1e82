package cmd

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"redisops/internal/redistest"
)

func TestTLSFlags(t *testing.T) {
	t.Parallel()
	authority, server := redistest.NewAuthority(t), redistest.Start(t)
	addr := server.RestartWithTLS(authority, []string{"cache.test"})
	cert, key := authority.Issue("client")

	// One file with both halves, as an editor on Windows would save it.
	both := []byte("\ufeff")
	for _, path := range []string{cert, key} {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		both = append(both, bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n"))...)
	}
	bundle := filepath.Join(t.TempDir(), "both.pem")
	if err := os.WriteFile(bundle, both, 0o600); err != nil {
		t.Fatal(err)
	}

	nameless := redistest.Start(t).RestartWithTLS(authority, nil, "--tls-auth-clients", "no")

	const read = `"complete": true`
	for _, c := range []struct {
		want string
		args []string
	}{
		{read, []string{"rediss://" + addr, "--cacert", authority.File, "--cert", cert, "--key", key, "--sni", "cache.test"}},
		{read, []string{addr, "--insecure", "--cert", bundle}},
		{"add --any-name", []string{nameless, "--cacert", authority.File}},
		{"add --any-name", []string{nameless, "--cacert", authority.File, "--sni", "test"}},
		{read, []string{nameless, "--cacert", authority.File, "--any-name"}},
		{read, []string{nameless, "--cacert", authority.File, "--any-name", "--sni", "test"}},
		{"unknown authority", []string{nameless, "--cacert", redistest.NewAuthority(t).File, "--any-name"}},
		{"add --cacert", []string{nameless, "--any-name"}},
		{"--cacert", []string{"valkeys://" + addr}},
		{"holds no certificate", []string{addr, "--cacert", key}},
		{"add --cert", []string{addr, "--key", key}},
		{"unencrypted key", []string{addr, "--cert", cert}},
	} {
		out, _ := exec.Command("redisops", append([]string{"bigkeys", "--format", "json"}, c.args...)...).CombinedOutput()
		if !strings.Contains(string(out), c.want) {
			t.Errorf("%v: got %s, want %q", c.args, out, c.want)
		}
	}
}
