package run

import "runtime/debug"

// release is the newest version in CHANGELOG.md.
const release = "0.2.0"

// Version adds the commit to the release where the build recorded one.
func Version() string {
	info, ok := debug.ReadBuildInfo()
	if !ok || info.Main.Version == "v"+release {
		return release
	}
	var commit, changed string
	for _, setting := range info.Settings {
		switch {
		case setting.Key == "vcs.revision":
			commit = "+" + setting.Value[:min(12, len(setting.Value))]
		case setting.Key == "vcs.modified" && setting.Value == "true":
			changed = ".modified"
		}
	}
	return release + commit + changed
}
