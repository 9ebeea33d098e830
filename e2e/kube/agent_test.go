package kube

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"slices"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/lbaas-project/lbaas/e2e/internal/rig"
)

// agent is one run of lbaas-agent.
type agent struct {
	*rig.Process

	cluster                 *cluster
	log                     *os.File
	healthAddr, metricsAddr string
}

// startAgent turns leader election off unless a flag says otherwise, so that an
// agent need not wait for the lease of one that was killed.
func (c *cluster) startAgent(flags ...string) *agent {
	c.t.Helper()
	a := &agent{cluster: c, log: newLog(c.t, c.name+"'s agent"), healthAddr: rig.FreeAddress(c.t), metricsAddr: rig.FreeAddress(c.t)}
	cmd := exec.Command(rig.Must(rig.Agent())(c.t), append([]string{
		"--cluster", c.name, "--server", c.server.Endpoints.GRPC, "--token-file", c.tokenFile, "--kubeconfig", c.agentConfig,
		"--health-addr", a.healthAddr, "--metrics-addr", a.metricsAddr,
	}, flags...)...)
	cmd.Env = []string{"LBAAS_LEADER_ELECT=false", "GORACE=atexit_sleep_ms=0 halt_on_error=1"}
	cmd.Stdout, cmd.Stderr = a.log, a.log
	a.Process = rig.Start(c.t, cmd)
	c.t.Cleanup(func() { kill(a) })
	return a
}

// probe returns a check that a health endpoint passes, or fails.
func (a *agent) probe(path string, passes bool) func() error {
	return func() error {
		response, err := http.Get("http://" + a.healthAddr + path)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		return rig.Same(path+" passes", response.StatusCode == http.StatusOK, passes)
	}
}

// metric returns the sum of a counter's or gauge's series that have all the label values.
func (a *agent) metric(name string, labelValues ...string) (sum float64) {
	t := a.cluster.t
	t.Helper()
	response, err := http.Get("http://" + a.metricsAddr + "/metrics")
	rig.Check(t, err)
	defer response.Body.Close()
	parser := expfmt.NewTextParser(model.UTF8Validation)
	for _, series := range rig.Must(parser.TextToMetricFamilies(response.Body))(t)[name].GetMetric() {
		matches := 0
		for _, label := range series.GetLabel() {
			if slices.Contains(labelValues, label.GetValue()) {
				matches++
			}
		}
		if matches == len(labelValues) {
			sum += series.GetCounter().GetValue() + series.GetGauge().GetValue()
		}
	}
	return sum
}

func (a *agent) calls() int { return int(a.metric("lbaas_agent_calls_total")) }

// awaitIdle returns once the agent has made at least so many visits to Services and has no work left.
func (a *agent) awaitIdle(visits int) {
	a.cluster.t.Helper()
	a.cluster.eventually(a.probe("/readyz", true))
	a.cluster.eventually(func() error {
		before := a.visits()
		if busy := a.metric("workqueue_depth") + a.metric("controller_runtime_active_workers"); busy > 0 || before < visits || a.visits() != before {
			return fmt.Errorf("the agent has made %d of %d visits, and has %g to do", before, visits, busy)
		}
		return nil
	})
}

func (a *agent) visits() int { return int(a.metric("controller_runtime_reconcile_total", "services")) }
