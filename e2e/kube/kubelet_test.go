package kube

import (
	"crypto/tls"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lbaas-project/lbaas/e2e/internal/rig"
)

// pod is a chart's container, run as a plain process. A folder stands for its
// file system, and loopback for its ports and its name in the cluster's DNS.
type pod struct {
	*rig.Process
	corev1.Container

	cluster   *cluster
	addresses map[string]string // by the name of the port
}

var binaries = map[string]func() (string, error){"lbaas": rig.Lbaas, "lbaas-agent": rig.Agent}

// run has the API server admit a pod, and then does a kubelet's part. Its volumes
// go under root, and env is what the platform would add.
func (c *cluster) run(name string, template corev1.PodTemplateSpec, root string, env ...string) *pod {
	c.t.Helper()
	object := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: agentNamespace, Name: name}, Spec: *template.Spec.DeepCopy()}
	rig.Check(c.t, c.kube.Create(c.ctx, object.DeepCopy(), client.DryRunAll))
	p := &pod{Container: object.Spec.Containers[0], cluster: c, addresses: map[string]string{}}
	rig.Check(c.t, rig.Same("read-only root", p.SecurityContext.ReadOnlyRootFilesystem, new(true)))

	replacements := []string{"=$(POD_NAME)." + object.Spec.Subdomain + "." + agentNamespace + ".svc", "=127.0.0.1"}
	for _, variable := range p.Env {
		if variable.ValueFrom != nil {
			rig.Check(c.t, rig.Same("a variable from a field", variable.Name+" "+variable.ValueFrom.FieldRef.FieldPath, "POD_NAME metadata.name"))
			variable.Value = name
		}
		env = append(env, variable.Name+"="+variable.Value)
	}
	for _, port := range p.Ports {
		p.addresses[port.Name] = rig.FreeAddress(c.t)
		replacements = append(replacements, fmt.Sprint("=:", port.ContainerPort), "="+p.addresses[port.Name])
	}
	for _, mount := range p.VolumeMounts {
		c.mount(object.Spec.Volumes, mount, root)
		replacements = append(replacements, "="+mount.MountPath, "="+root+mount.MountPath)
	}
	args := slices.Concat(p.Command[1:], p.Args)
	for i := range args {
		args[i] = strings.NewReplacer(replacements...).Replace(args[i])
		if _, value, _ := strings.Cut(args[i], "="); strings.HasPrefix(value, ":") || strings.Contains(value, "$(") {
			c.t.Fatalf("%s has a port or a name that the pod does not", args[i])
		}
	}

	cmd, log := exec.Command(rig.Must(binaries[p.Command[0]]())(c.t), args...), newLog(c.t, name)
	cmd.Env, cmd.Stdout, cmd.Stderr = env, log, log
	p.Process = rig.Start(c.t, cmd)
	c.t.Cleanup(func() { kill(p) })
	return p
}

func (c *cluster) mount(volumes []corev1.Volume, mount corev1.VolumeMount, root string) {
	c.t.Helper()
	volume := volumes[slices.IndexFunc(volumes, func(v corev1.Volume) bool { return v.Name == mount.Name })]
	target, files := root+mount.MountPath, c.project(volume.Projected)
	if mount.SubPath != "" {
		rig.Check(c.t, os.WriteFile(target, files[mount.SubPath], 0o600))
		return
	}
	rig.Check(c.t, os.MkdirAll(target, 0o700))
	for name, content := range files {
		rig.Check(c.t, os.WriteFile(filepath.Join(target, name), content, 0o600))
	}
}

// project returns a volume's files, by name.
func (c *cluster) project(volume *corev1.ProjectedVolumeSource) map[string][]byte {
	if volume == nil {
		return nil
	}
	files := map[string][]byte{}
	for _, source := range volume.Sources {
		if token := source.ServiceAccountToken; token != nil {
			files[token.Path] = []byte(c.accountToken(token.Audience))
			continue
		}
		secret := installed[corev1.Secret](c, source.Secret.Name)
		for _, item := range source.Secret.Items {
			if files[item.Path] = secret.Data[item.Key]; files[item.Path] == nil {
				c.t.Fatalf("Secret %s has no key %s", secret.Name, item.Key)
			}
		}
	}
	return files
}

// installed returns an object of the charts' namespace.
func installed[T any, P interface {
	*T
	client.Object
}](c *cluster, name string) P {
	c.t.Helper()
	object := P(new(T))
	rig.Check(c.t, c.kube.Get(c.ctx, client.ObjectKey{Namespace: agentNamespace, Name: name}, object))
	return object
}

// prober checks no certificate, as a kubelet does not.
var prober = &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}

// awaitReady returns once all the pod's probes have passed.
func (p *pod) awaitReady() *pod {
	p.cluster.t.Helper()
	probes := []*corev1.Probe{p.LivenessProbe, p.ReadinessProbe}
	if p.StartupProbe != nil {
		probes = append(probes, p.StartupProbe)
	}
	for _, probe := range probes {
		get := probe.HTTPGet
		url := strings.ToLower(string(get.Scheme)) + "://" + p.address(get.Port.StrVal) + get.Path
		p.cluster.eventually(func() error {
			reply, err := (&http.Client{Transport: prober}).Get(url)
			if err != nil {
				return err
			}
			defer reply.Body.Close()
			return rig.Same(url, reply.StatusCode, http.StatusOK)
		})
	}
	return p
}

func (p *pod) address(port string) string {
	p.cluster.t.Helper()
	if p.addresses[port] == "" {
		p.cluster.t.Fatalf("the pod has no port %q", port)
	}
	return p.addresses[port]
}
