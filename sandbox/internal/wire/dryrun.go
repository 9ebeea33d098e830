package wire

import "net/http"

// dryRun returns EC2's answer to a request that only asks whether it is allowed.
// Everything is, unless a fault has answered first.
func (r *Request) dryRun() error {
	if r.Service.Protocol != EC2 || r.Params.Get("DryRun") != "true" {
		return nil
	}
	return &Error{Code: "DryRunOperation", Status: http.StatusPreconditionFailed, Message: "Request would have succeeded, but DryRun flag is set."}
}
