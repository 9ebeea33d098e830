package clients

import (
	"context"
	"iter"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
)

// LBs yields the load balancer of each of a cluster's claims, or of every
// cluster's if the name is empty, fetching pages as it goes. An error ends it.
func (c *Client) LBs(ctx context.Context, cluster string) iter.Seq2[*lbaasv1.LB, error] {
	return func(yield func(*lbaasv1.LB, error) bool) {
		for token := ""; ; {
			page, err := c.ListLBs(ctx, &lbaasv1.ListLBsRequest{Cluster: cluster, PageToken: token})
			if err != nil {
				yield(nil, err)
				return
			}
			for _, lb := range page.GetLbs() {
				if !yield(lb, nil) {
					return
				}
			}
			if token = page.GetNextPageToken(); token == "" {
				return
			}
		}
	}
}

// Watch yields the current state of the claims, and then each change. Unless the
// caller leaves the loop, it ends with an error: io.EOF if the server closed the
// stream. It does not reconnect, since only the caller can tell what was deleted
// meanwhile.
func (c *Client) Watch(ctx context.Context, req *lbaasv1.WatchLBsRequest) iter.Seq2[*lbaasv1.WatchLBsResponse, error] {
	return func(yield func(*lbaasv1.WatchLBsResponse, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		stream, err := c.WatchLBs(ctx, req)
		if err != nil {
			yield(nil, err)
			return
		}
		for {
			if event, err := stream.Recv(); !yield(event, err) || err != nil {
				return
			}
		}
	}
}
