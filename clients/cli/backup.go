package cli

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/google/renameio/v2/maybe"
	"github.com/spf13/cobra"
	"google.golang.org/grpc"
	"google.golang.org/grpc/peer"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
)

func backupCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "backup FILE",
		Short: "Save a copy of a running server's store",
		Long: `Save a copy of a running server's store, for 'lbaas restore'. FILE is replaced
only by a whole copy. It does not hold server.key or admin.token.`,
		Args: oneArg("FILE"),
	}
	s := newSession(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		file := args[0]
		// The file is replaced by a rename, which would put an end to /dev/stdout.
		if info, err := os.Lstat(file); file == "-" || err == nil && !info.Mode().IsRegular() {
			return usagef("%s is not a regular file; name the file to write, such as lbaas.backup", file)
		} else if err == nil && info.Size() > 0 && !isGzip(file) {
			return usagef("%s exists and is not a backup; remove it, or name another file", file)
		}
		return s.run(cmd, func(ctx context.Context) error {
			data, err := s.download(ctx)
			if err != nil {
				return err
			}
			if err := checkWhole(data); err != nil {
				return fmt.Errorf("the copy arrived damaged or cut short (%w), and %s is as it was; try again", err, file)
			}
			if err := maybe.WriteFile(file, data, 0o600); err != nil {
				return fmt.Errorf("writing %s: %w", file, err)
			}
			s.notef("%s: saved %d bytes", file, len(data))
			return nil
		})
	}
	return cmd
}

func (s *session) download(ctx context.Context) (data []byte, err error) {
	if s.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, s.timeout)
		defer cancel()
	}
	var reached peer.Peer
	stream, err := s.Backup(ctx, &lbaasv1.BackupRequest{}, grpc.Peer(&reached))
	for err == nil {
		var part *lbaasv1.BackupResponse
		part, err = stream.Recv()
		data = append(data, part.GetData()...)
	}
	if !errors.Is(err, io.EOF) {
		return nil, s.explain(ctx, err, reached.Addr != nil)
	}
	header, _ := stream.Header() // the stream has ended well
	s.noteSandbox(header)
	return data, nil
}

// checkWhole has gzip compare a backup with the length and checksum at its end.
func checkWhole(data []byte) error {
	content, err := gzip.NewReader(bytes.NewReader(data))
	if err == nil {
		_, err = io.Copy(io.Discard, content)
	}
	return err
}

// isGzip keeps a slip of the hand from replacing a store or a key with a backup.
func isGzip(file string) bool {
	f, err := os.Open(file)
	if err != nil {
		return false
	}
	defer f.Close()
	_, err = gzip.NewReader(f)
	return err == nil
}
