package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lbaas-project/lbaas/clients/cli"
	storev1 "github.com/lbaas-project/lbaas/gen/lbaas/store/v1"
	"github.com/lbaas-project/lbaas/store/backup"
	"github.com/lbaas-project/lbaas/store/bolt"
	"github.com/lbaas-project/lbaas/store/etcd"
)

func restoreCommand() *cobra.Command {
	var to storage
	cmd := &cobra.Command{
		Use:   "restore FILE",
		Short: "Fill an empty store from a backup",
		Long: `Fill an empty store from a file that 'lbaas backup' wrote: the one in --data-dir,
or with --etcd the prefix of the backup's deployment. Run it before the first
'lbaas serve' there. It calls no AWS API, and never overwrites.`,
		Args:    cobra.ExactArgs(1),
		PreRunE: func(*cobra.Command, []string) error { return to.check() },
		RunE: func(cmd *cobra.Command, args []string) error {
			return restore(cmd.Context(), args[0], to, cmd.OutOrStdout())
		},
	}
	f := cmd.Flags()
	f.StringVar(&to.dataDir, "data-dir", cli.DefaultDataDir(), "`folder` for the store")
	f.BoolVar(&to.sandbox, "sandbox", false, "restore the store of that folder's sandbox")
	to.etcd.addFlags(f)
	return cmd
}

func restore(ctx context.Context, file string, to storage, stdout io.Writer) error {
	f, err := os.Open(file)
	if err != nil {
		return err
	}
	defer f.Close()
	records, err := backup.Read(f)
	if err != nil {
		return fmt.Errorf("%s: %w", file, err)
	}
	deployment := backup.Deployment(records)
	fill, place := to.fillFile, to.storeFile()
	if to.etcd.used() {
		fill, place = to.fillEtcd, "etcd prefix "+to.etcd.prefix(deployment)
	}
	summary, err := fill(ctx, records)
	if errors.Is(err, backup.ErrNotEmpty) {
		return fmt.Errorf("%s: %w; stop its servers and move it away, or restore somewhere else", place, err)
	} else if err != nil {
		return err
	}

	fmt.Fprintf(stdout, "Restored deployment %s to %s.\nClusters: %d. Claims: %d. LBs: %d. Tokens: %d.\n",
		deployment, place, summary.Clusters, summary.Claims, summary.LBs, summary.Tokens)
	if summary.Dropped != nil {
		fmt.Fprintf(stdout, "Left out, as they were being deleted: %s. See 'lbaas elb unclaimed'.\n", strings.Join(summary.Dropped, ", "))
	}
	fmt.Fprint(stdout, `A claim that AWS no longer matches is not acted on until it is ensured again.
Tokens revoked since the backup work again, and ones made since do not: check 'lbaas token list'.
`)
	return nil
}

func (s *storage) fillFile(ctx context.Context, records []*storev1.Record) (backup.Summary, error) {
	lock, err := s.lock()
	if err != nil {
		return backup.Summary{}, err
	}
	defer lock.Close()
	db, err := bolt.Open(s.storeFile())
	if err != nil {
		return backup.Summary{}, err
	}
	defer db.Close()
	return backup.Restore(ctx, db, records)
}

func (s *storage) fillEtcd(ctx context.Context, records []*storev1.Record) (backup.Summary, error) {
	deployment := backup.Deployment(records)
	client, err := s.etcd.dial(ctx, deployment)
	if err != nil {
		return backup.Summary{}, err
	}
	defer client.Close()
	db, err := etcd.Open(ctx, client, s.etcd.prefix(deployment))
	if err != nil {
		return backup.Summary{}, err
	}
	return backup.Restore(ctx, db, records)
}
