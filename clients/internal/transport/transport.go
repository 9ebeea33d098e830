// Package transport holds the flags by which a command chooses TLS or plaintext.
package transport

import (
	"github.com/spf13/pflag"

	"github.com/lbaas-project/lbaas/clients"
)

// Flags says how to reach a server. With none set, the client decides by the address.
type Flags struct {
	Plaintext, TLS bool
	CAFile         string
}

// Add defines the flags.
func (t *Flags) Add(f *pflag.FlagSet) {
	f.BoolVar(&t.Plaintext, "plaintext", false, "send the token without TLS to a server that is not on loopback")
	f.BoolVar(&t.TLS, "tls", false, "use TLS on loopback too; wins over --plaintext")
	f.StringVar(&t.CAFile, "ca-file", "", "use TLS, and trust the authorities in this PEM `FILE` in place of the system's")
}

// Options adds what the flags ask for to other options.
func (t Flags) Options(more ...clients.Option) []clients.Option {
	switch {
	case t.CAFile != "":
		return append(more, clients.WithCAFile(t.CAFile))
	case t.TLS:
		return append(more, clients.WithTLS(nil))
	case t.Plaintext:
		return append(more, clients.WithPlaintext())
	}
	return more
}
