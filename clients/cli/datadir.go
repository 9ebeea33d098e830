package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2/maybe"
)

// DefaultGRPCAddr is where a server listens unless told otherwise.
const DefaultGRPCAddr = "127.0.0.1:7070"

// DefaultDataDir returns ~/.lbaas, or .lbaas for a user with no home.
func DefaultDataDir() string {
	home, _ := os.UserHomeDir()
	return filepath.Join(home, ".lbaas")
}

// TokenFile returns the path of the admin token in a data directory.
func TokenFile(dataDir string) string { return filepath.Join(dataDir, "admin.token") }

// EndpointsFile returns the path of the [Endpoints] in a data directory.
func EndpointsFile(dataDir string) string { return filepath.Join(dataDir, "endpoints.json") }

// Endpoints are the addresses of a running server. It writes them to its data
// directory once it is ready or, as a replica, listening. Client commands find it there.
type Endpoints struct {
	GRPC string `json:"grpc"`
	HTTP string `json:"http"`
	TLS  bool   `json:"tls,omitempty"`
	// AWS and DNS are set only by a sandbox.
	AWS string `json:"aws,omitempty"`
	DNS string `json:"dns,omitempty"`
}

// ReadEndpoints returns what the server of a data directory last wrote. If
// none has, the error is an fs.ErrNotExist.
func ReadEndpoints(dataDir string) (Endpoints, error) {
	var e Endpoints
	data, err := os.ReadFile(EndpointsFile(dataDir))
	if err != nil {
		return e, err
	}
	if err := json.Unmarshal(data, &e); err != nil {
		return e, fmt.Errorf("%s: %w", EndpointsFile(dataDir), err)
	}
	return e, nil
}

// WriteEndpoints replaces the file in one step, so that a client waiting for
// it never reads half.
func WriteEndpoints(dataDir string, e Endpoints) error {
	data, err := json.Marshal(e)
	if err != nil {
		return err
	}
	return maybe.WriteFile(EndpointsFile(dataDir), append(data, '\n'), 0o600)
}
