package versus

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"sync"

	"github.com/go-logr/logr"
	cloudprovider "k8s.io/cloud-provider"
	awsprovider "k8s.io/cloud-provider-aws/pkg/providers/v1"
	"k8s.io/klog/v2"

	"github.com/lbaas-project/lbaas/bench/rig"
	"github.com/lbaas-project/lbaas/sandbox"
)

// Constructing a provider reads the environment and writes global variables.
var (
	constructing sync.Mutex
	silence      = sync.OnceFunc(func() { klog.SetLogger(logr.Discard()) })
)

// newProvider returns cloud-provider-aws for a cluster. Its configuration and its
// environment each name the sandbox as the endpoint of every service.
func newProvider(url, cluster string) (cloudprovider.Interface, error) {
	// With a VPC, a subnet and a cluster it does not look for its own instance.
	var config bytes.Buffer
	fmt.Fprintf(&config, "[Global]\nRegion=%s\nZone=%[1]sa\nVPC=%s\nSubnetID=%s\nKubernetesClusterID=%s\n",
		sandbox.Region, sandbox.VPC, sandbox.PrivateSubnets()[0], cluster)
	for id, signingName := range map[string]string{
		"EC2": "ec2", "Elastic Load Balancing": "elasticloadbalancing", "Elastic Load Balancing v2": "elasticloadbalancing", "KMS": "kms",
	} {
		fmt.Fprintf(&config, "[ServiceOverride %q]\nService=%[1]s\nRegion=%s\nSigningRegion=%[2]s\nSigningName=%s\nURL=%s\n", id, sandbox.Region, signingName, url)
	}

	silence()
	constructing.Lock()
	defer constructing.Unlock()
	if err := replaceAWSEnv(rig.Env(url)); err != nil {
		return nil, err
	}
	return cloudprovider.GetCloudProvider(awsprovider.ProviderName, &config)
}

func replaceAWSEnv(settings []string) error {
	for _, setting := range os.Environ() {
		if name, _, _ := strings.Cut(setting, "="); strings.HasPrefix(name, "AWS_") {
			if err := os.Unsetenv(name); err != nil {
				return err
			}
		}
	}
	for _, setting := range settings {
		name, value, _ := strings.Cut(setting, "=")
		if err := os.Setenv(name, value); err != nil {
			return err
		}
	}
	return nil
}
