package agent

import (
	"bytes"
	"cmp"
	"context"
	"strings"
	"time"
	"unicode/utf8"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	lbaasv1 "github.com/lbaas-project/lbaas/gen/lbaas/v1"
	"github.com/lbaas-project/lbaas/internal/credential"
)

const (
	defaultSecretKey = "secret"
	// Secrets are polled, since a watch would need the right to list them all.
	secretPoll = time.Minute
)

// request returns the Service's claim. With an error, it lacks only the secret.
func (v *visit) request(ctx context.Context) (*lbaasv1.EnsureLBRequest, error) {
	req := claimOf(v.svc, v.cluster)
	req.ClusterUid, req.OmitInstanceIds = v.clusterUID, true
	name, named := v.svc.Annotations[secretNameKey]
	key, keyed := v.svc.Annotations[secretKeyKey]
	if !named && !keyed {
		return req, nil
	}
	v.revisit(secretPoll)
	secret, err := v.readSecret(ctx, strings.TrimSpace(name), cmp.Or(strings.TrimSpace(key), defaultSecretKey))
	if err == nil {
		req.Settings = &lbaasv1.Settings{Secret: secret}
	}
	return req, err
}

func (v *visit) readSecret(ctx context.Context, name, key string) (string, error) {
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		return "", refusef("%s is missing or is not a name; give the name of a Secret in namespace %s", secretNameKey, v.key.Namespace)
	}
	var secret corev1.Secret
	ref := client.ObjectKey{Namespace: v.key.Namespace, Name: name}
	switch err := v.live.Get(ctx, ref, &secret); {
	case apierrors.IsNotFound(err):
		return "", refusef("%s: there is no Secret %s; create it", secretNameKey, ref)
	case apierrors.IsForbidden(err):
		return "", refusef("%s: the agent may not read Secret %s; add it to readableSecrets in the agent's Helm chart", secretNameKey, ref)
	case err != nil:
		return "", err
	}
	data, found := secret.Data[key]
	if !found {
		return "", refusef("%s: Secret %s has no key %q; add it, or name another in %s", secretNameKey, ref, key, secretKeyKey)
	}
	text, err := credential.Read(bytes.NewReader(data))
	switch {
	case err != nil:
		return "", refusef("%s: key %q of Secret %s: %v", secretNameKey, key, ref, err)
	case !utf8.ValidString(text):
		return "", refusef("%s: key %q of Secret %s is not text; make a secret with `lbaas secret`", secretNameKey, key, ref)
	}
	return text, nil
}
