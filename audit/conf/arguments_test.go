package conf

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"redisops/internal/redistest"
)

// trickyArguments are given to each real server, and in a Compose file to Read.
// A | parts them, and CONF is a file that says "save 900 1" and "maxmemory 1gb".
var trickyArguments = []string{
	"--appendonly|yes|--maxmemory|256mb|--requirepass|secret", "--MaxMemory|1GB|--maxmemory|2gb",
	"--save||--appendonly|no", "--save|--appendonly|yes", "--hz|5|--save", "--save|60|1", "--save|60|1|300|10", "--save|60 1",
	"--save|60|1|--save|300|10", "--save 60 1", `--save ""`, `--save|""`, "--save||--save|5|5", "--save|no",
	"--maxmemory 256mb|--hz|5", "--maxmemory 256mb --hz 5", "--maxmemory=256mb", "--maxmemory|", "--maxmemory|1|gb", "--hz|5\n", "--hz 5\n",
	"--appendonly", "--appendonly|--hz|5", "--appendonly|true", "--dbfilename|--odd", "--dbfilename|a b\"c'\\é", "--nosuch|1", "-hz|5",
	"--hz|5|#|note", "--requirepass|", "--requirepass|--hz|5", "--client-output-buffer-limit|replica|1gb|1m|5",
	"--client-output-buffer-limit|replica 1gb 1m 5", "--rename-command|KEYS|", "--user|default|on|>secret|~*|+@all",
	"--user default on >secret ~* +@all", "--requirepass|secret|--user|default|on|nopass|~*|+@all",
	"CONF", "CONF|--maxmemory|2gb|--save|60|1", "CONF|--save|", "--hz|5|CONF", "--include|CONF|--save|1|1|--save|2|2", "--maxmemory|2gb|--include|CONF",
}

func TestArgumentsAgreeWithServers(t *testing.T) {
	t.Parallel()
	redistest.EachBuild(t, func(t *testing.T, build redistest.Build) {
		for _, joined := range trickyArguments {
			path := writeFiles(t, "save 900 1\nmaxmemory 1gb\n")
			dir, arguments := filepath.Dir(path), strings.Split(strings.ReplaceAll(joined, "CONF", path), "|")
			list, _ := json.Marshal(slices.Insert(slices.Clone(arguments), 0, "redis-server"))
			compose := filepath.Join(dir, "compose.yaml")
			text := "services:\n  r:\n    image: own/build\n    volumes: ['.:" + dir + "']\n    command: " + string(list)
			if err := os.WriteFile(compose, []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
			compareWithServer(t, build, joined, compose, arguments...)
		}
	})
}
