package scale

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/lbaas-project/lbaas/bench/rig"
	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
)

// cliAPI starts a process for each call.
type cliAPI struct{ *rig.Server }

func (c cliAPI) run(ctx context.Context, stdin []byte, args ...string) ([]byte, error) {
	var stderr bytes.Buffer
	cmd := c.Command(ctx, append(args, "-o", "json")...)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(stdin), &stderr
	out, err := cmd.Output()
	if err != nil {
		return out, fmt.Errorf("lbaas %s: %w: %s", args[0], err, &stderr)
	}
	return out, nil
}

// call is for the commands that print the API's reply.
func (c cliAPI) call(ctx context.Context, reply proto.Message, args ...string) error {
	out, err := c.run(ctx, nil, args...)
	if err != nil {
		return err
	}
	return protojson.Unmarshal(out, reply)
}

// callForOne is for those that print a result for each Service.
func (c cliAPI) callForOne(ctx context.Context, reply proto.Message, stdin []byte, args ...string) error {
	out, err := c.run(ctx, stdin, args...)
	if err != nil {
		return err
	}
	var printed struct{ Results [1]json.RawMessage }
	if err := json.Unmarshal(out, &printed); err != nil {
		return err
	}
	return protojson.UnmarshalOptions{DiscardUnknown: true}.Unmarshal(printed.Results[0], reply)
}

func (c cliAPI) ensure(ctx context.Context, s rig.Service) (*lbaasv1.EnsureLBResponse, error) {
	manifest, err := json.Marshal(s.Object())
	if err != nil {
		return nil, err
	}
	reply := &lbaasv1.EnsureLBResponse{}
	return reply, c.callForOne(ctx, reply, manifest, "apply", "-f", "-", "--cluster", s.Cluster)
}

func (c cliAPI) describe(ctx context.Context, s rig.Service) (*lbaasv1.DescribeLBResponse, error) {
	reply := &lbaasv1.DescribeLBResponse{}
	return reply, c.call(ctx, reply, "describe", s.Key())
}

func (c cliAPI) remove(ctx context.Context, s rig.Service) (*lbaasv1.DeleteLBResponse, error) {
	reply := &lbaasv1.DeleteLBResponse{}
	return reply, c.callForOne(ctx, reply, nil, "delete", s.Key())
}

func get(cluster string) []string {
	if cluster == "" {
		return []string{"get"}
	}
	return []string{"get", "--cluster", cluster}
}

func (c cliAPI) list(ctx context.Context, cluster string) (int, error) {
	reply := &lbaasv1.ListLBsResponse{}
	err := c.call(ctx, reply, get(cluster)...)
	return len(reply.GetLbs()), err
}

func (c cliAPI) watch(ctx context.Context, cluster string) events {
	return func(yield func(*lbaasv1.WatchLBsResponse, error) bool) {
		ctx, interrupt := context.WithCancel(ctx)
		defer interrupt()
		cmd := c.Command(ctx, append(get(cluster), "--watch", "-o", "json")...)
		stdout, err := cmd.StdoutPipe()
		if err == nil {
			err = cmd.Start()
		}
		if err != nil {
			yield(nil, err)
			return
		}
		stream := json.NewDecoder(stdout)
		decodeEvents(func() (line json.RawMessage, err error) {
			err = stream.Decode(&line)
			return line, err
		})(yield)
		interrupt()
		_ = cmd.Wait() // a watch has no other end
	}
}

func (c cliAPI) setNodes(ctx context.Context, cluster string, instances []string) (*lbaasv1.SetNodesResponse, error) {
	reply := &lbaasv1.SetNodesResponse{}
	return reply, c.call(ctx, reply, append([]string{"cluster", "set-nodes", cluster}, instances...)...)
}

func (c cliAPI) drain(ctx context.Context, cluster string) (*lbaasv1.DrainClusterResponse, error) {
	// It exits with this because the cluster's unshared claims are skipped.
	const unfinished = 4
	out, err := c.run(ctx, nil, "cluster", "drain", cluster)
	if exit, ok := errors.AsType[*exec.ExitError](err); err != nil && (!ok || exit.ExitCode() != unfinished) {
		return nil, err
	}
	reply := &lbaasv1.DrainClusterResponse{}
	return reply, protojson.Unmarshal(out, reply)
}
