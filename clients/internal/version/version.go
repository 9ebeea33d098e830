// Package version says which build of lbaas this is.
package version

import "runtime/debug"

// release is set by the linker, in .goreleaser.yaml and the Dockerfile.
var release string

// String returns the release or, for any other build, the module's version.
func String() string {
	if info, ok := debug.ReadBuildInfo(); ok && release == "" {
		return info.Main.Version
	}
	return release
}
