// Package credential reads tokens and secrets.
package credential

import (
	"errors"
	"io"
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
