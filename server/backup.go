package server

import (
	"bytes"
	"slices"

	"google.golang.org/grpc"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/lbengine/model"
	"github.com/lbaas-project/lbaas/store/backup"
)

// Backup reads the store rather than the engine, so the copy holds every change
// that has been acknowledged, and none that a crash could still undo.
func (s *service) Backup(_ *lbaasv1.BackupRequest, stream grpc.ServerStreamingServer[lbaasv1.BackupResponse]) error {
	records, err := s.store.Load(stream.Context())
	if err != nil {
		return model.Problemf(model.Unavailable, "", "reading the store: %v", err)
	}
	var file bytes.Buffer
	if err := backup.Write(&file, records); err != nil {
		return err
	}
	for part := range slices.Chunk(file.Bytes(), 256<<10) {
		if err := stream.Send(&lbaasv1.BackupResponse{Data: part}); err != nil {
			return err
		}
	}
	return nil
}
