package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/lbaas-project/lbaas/clients/manifest"
)

// nodePortFlags supply the ports that Kubernetes would allocate, and that a
// manifest therefore seldom has.
type nodePortFlags struct {
	ports       []string // [SERVICE:]PORT[/PROTOCOL]=NODEPORT
	healthPorts []string // [SERVICE:]NODEPORT
}

// fill puts the flags' ports into the Services, and reports those still
// missing. The server would skip such a port, so a forgotten flag would remove
// a live listener.
func (f nodePortFlags) fill(services []manifest.Entry) error {
	var errs []error
	given := givenPorts{}
	for _, arg := range f.ports {
		if err := given.setNodePort(services, arg); err != nil {
			errs = append(errs, fmt.Errorf("--node-port %s: %w", arg, err))
		}
	}
	for _, arg := range f.healthPorts {
		if err := given.setHealthPort(services, arg); err != nil {
			errs = append(errs, fmt.Errorf("--health-check-node-port %s: %w", arg, err))
		}
	}
	for i := range services {
		errs = append(errs, given.missing(&services[i], len(services) > 1))
	}
	if err := errors.Join(errs...); err != nil {
		return exitError{exitUsage, err}
	}
	return nil
}

// givenPorts holds the fields that a flag has set.
type givenPorts map[*int32]bool

// candidates are the fields that a flag could mean, and their Services' names.
type candidates struct {
	fields   []*int32
	services []string
}

func (c *candidates) add(svc *manifest.Entry, field *int32) {
	c.fields = append(c.fields, field)
	c.services = slices.Compact(append(c.services, svc.Key()))
}

// pick splits a flag's value into the Services it names, all by default, and the rest.
func pick(services []manifest.Entry, arg string) (picked []*manifest.Entry, rest string) {
	name, rest, named := strings.Cut(arg, ":")
	if name = strings.TrimSpace(name); !named {
		rest = arg
	}
	for i := range services {
		if svc := &services[i]; !named || name == svc.Key() || name == svc.Name {
			picked = append(picked, svc)
		}
	}
	return picked, rest
}

func (g givenPorts) setNodePort(services []manifest.Entry, arg string) error {
	picked, rest := pick(services, arg)
	port, nodePort, ok := strings.Cut(rest, "=")
	if port = strings.TrimSpace(port); !ok || port == "" {
		return errors.New("write PORT=NODEPORT, such as 80=30080 or shop/web:80=30080")
	}
	var c candidates
	for _, svc := range picked {
		for i, p := range svc.Ports {
			if port == p.Name || port == fmt.Sprint(p.Port) || strings.EqualFold(port, fmt.Sprint(p.Port, "/", cmp.Or(p.Protocol, "TCP"))) {
				c.add(svc, &svc.Ports[i].NodePort)
			}
		}
	}
	if len(c.fields) == 0 {
		return errors.New("matches no port of a LoadBalancer Service in the manifests")
	}
	return g.set(c, nodePort)
}

func (g givenPorts) setHealthPort(services []manifest.Entry, arg string) error {
	picked, nodePort := pick(services, arg)
	var c candidates
	for _, svc := range picked {
		if svc.Local {
			c.add(svc, &svc.HealthCheckNodePort)
		}
	}
	if len(c.fields) == 0 {
		return errors.New("matches no Service with externalTrafficPolicy: Local")
	}
	return g.set(c, nodePort)
}

func (g givenPorts) set(c candidates, nodePort string) error {
	// A nodePort belongs to one Service: sharing it would cross their traffic.
	if len(c.services) > 1 {
		return fmt.Errorf("matches %s; start it with %q or another of them", strings.Join(c.services, " and "), c.services[0]+":")
	}
	var n uint64
	if nodePort = strings.TrimSpace(nodePort); !strings.EqualFold(nodePort, "none") {
		var err error
		if n, err = strconv.ParseUint(nodePort, 10, 16); err != nil || n == 0 {
			return errors.New("a node port is a number from 1 to 65535, or none")
		}
	}
	for _, field := range c.fields {
		if g[field] && *field != int32(n) {
			return errors.New("another flag gives that port a different value")
		}
		*field, g[field] = int32(n), true
	}
	return nil
}

// missing names the flags that a Service still needs.
func (g givenPorts) missing(svc *manifest.Entry, qualify bool) error {
	prefix := ""
	if qualify {
		prefix = svc.Key() + ":"
	}
	var lacks, flags []string
	for i, p := range svc.Ports {
		flag := fmt.Sprintf("--node-port %s%d=NODEPORT", prefix, p.Port) // one serves a port's TCP and UDP
		if p.NodePort == 0 && !svc.NoNodePorts && !g[&svc.Ports[i].NodePort] && !slices.Contains(flags, flag) {
			lacks, flags = append(lacks, fmt.Sprintf("no nodePort for port %d", p.Port)), append(flags, flag)
		}
	}
	if svc.LacksHealthCheckPort() && !g[&svc.HealthCheckNodePort] {
		lacks = append(lacks, "externalTrafficPolicy: Local but no healthCheckNodePort")
		flags = append(flags, "--health-check-node-port "+prefix+"NODEPORT")
	}
	if len(lacks) == 0 {
		return nil
	}
	namespace, name, _ := strings.Cut(svc.Key(), "/")
	return fmt.Errorf("%s: %s has %s\n  Kubernetes allocates these; 'kubectl get service -n %s %s -o yaml' shows them\n  add %s",
		svc.Position, svc.Key(), strings.Join(lacks, ", "), namespace, name, strings.Join(flags, " "))
}
