package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lbaas-project/lbaas/clients/internal/envflag"
	"github.com/lbaas-project/lbaas/clients/manifest"
)

func fileFlag(cmd *cobra.Command) *[]string {
	paths := cmd.Flags().StringArrayP("file", "f", nil, "a manifest `FILE`, a directory of them, or - for stdin; repeatable")
	envflag.Scope(cmd, "file")
	return paths
}

// readServices returns the LoadBalancer Services under paths, in order, or
// every fault in any of the files. It notes what it skips.
func readServices(cmd *cobra.Command, paths []string) ([]manifest.Entry, error) {
	files, err := expand(paths)
	errs := []error{err}
	var services []manifest.Entry
	seen := map[string]string{}
	for _, path := range files {
		file, err := readFile(cmd, path)
		errs = append(errs, err)
		for _, svc := range file.Services {
			if svc.Namespace, err = prefer(cmd, "namespace", svc.Namespace); err != nil {
				errs = append(errs, fmt.Errorf("%s: %s %w", svc.Position, svc.Name, err))
			}
			if first, ok := seen[svc.Key()]; ok {
				errs = append(errs, fmt.Errorf("%s: %s is also at %s; keep one", svc.Position, svc.Key(), first))
			}
			seen[svc.Key()] = svc.Position
			services = append(services, svc)
		}
	}
	if err := errors.Join(errs...); err != nil {
		return nil, exitError{exitUsage, err}
	}
	if len(services) == 0 {
		return nil, usagef("found no Service of type LoadBalancer for lbaas in %s", strings.Join(paths, ", "))
	}
	return services, nil
}

// expand replaces each directory by the manifests directly in it.
func expand(paths []string) ([]string, error) {
	var files []string
	var errs []error
	for _, path := range paths {
		if info, err := os.Stat(path); path == "-" || err != nil || !info.IsDir() {
			files = append(files, path)
			continue
		}
		entries, err := os.ReadDir(path)
		errs = append(errs, err)
		for _, entry := range entries {
			// Names with a leading dot are editors' locks and tools' settings.
			name := strings.ToLower(entry.Name())
			if !entry.IsDir() && name[0] != '.' && slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(name)) {
				files = append(files, filepath.Join(path, entry.Name()))
			}
		}
	}
	return files, errors.Join(errs...)
}

func readFile(cmd *cobra.Command, path string) (manifest.File, error) {
	var r io.Reader
	name := path
	if path == "-" {
		name, r = "stdin", input(cmd)
	} else {
		f, err := os.Open(path)
		if err != nil {
			return manifest.File{}, err
		}
		defer f.Close()
		r = f
	}
	file, err := manifest.Read(name, r)

	// An all-in-one manifest has dozens of other objects: they get one line.
	kinds := map[string]int{}
	for _, skip := range file.Skipped {
		if skip.Reason != "" {
			printLine(cmd.ErrOrStderr(), "%s: skipped a Service: %s", skip.Position, skip.Reason)
		} else {
			kinds[cmp.Or(skip.Kind, "document with no kind")]++
		}
	}
	var others []string
	for _, kind := range slices.Sorted(maps.Keys(kinds)) {
		others = append(others, fmt.Sprint(kinds[kind], " ", kind))
	}
	if len(others) > 0 {
		printLine(cmd.ErrOrStderr(), "%s: skipped what is not a Service: %s", name, strings.Join(others, ", "))
	}
	return file, err
}
