// Package credential reads tokens and secrets, alike for the server and its clients.
package credential

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Read reads a token or a secret as an editor or a shell saved it.
func Read(r io.Reader) (string, error) {
	const limit = 64 << 10
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), limit+1))
	text := strings.TrimSpace(string(data))
	switch {
	case err != nil:
		return "", err
	case text == "":
		return "", errors.New("it is empty")
	case len(data) > limit || strings.Contains(text, "\n"):
		return "", errors.New("it must be one line, of 64 KiB at most")
	}
	return text, nil
}

// ReadFile is Read for a file. Its errors leave out the path, which may be the
// credential itself, given by mistake.
func ReadFile(path string) (string, error) {
	var text string
	file, err := os.Open(path)
	if err == nil {
		defer file.Close()
		text, err = Read(file)
	}
	if onPath, ok := errors.AsType[*fs.PathError](err); ok {
		return "", onPath.Err
	}
	return text, err
}

// Bearer returns the token in an Authorization header, or "".
func Bearer(authorization string) string {
	if scheme, token, _ := strings.Cut(strings.TrimSpace(authorization), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	return ""
}
