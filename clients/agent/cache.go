package agent

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
)

// pageSize is small because a Node, with its list of images, takes tens of kilobytes.
const pageSize = 50

// cacheOptions keep the cache small, and its filling too.
func cacheOptions() cache.Options {
	return cache.Options{
		DefaultTransform: func(object any) (any, error) { return object, trim(object.(runtime.Object)) },
		NewInformer: func(source toolscache.ListerWatcher, kind runtime.Object, resync time.Duration, indexers toolscache.Indexers) toolscache.SharedIndexInformer {
			return toolscache.NewSharedIndexInformer(inPages(toolscache.ToListerWatcherWithContext(source)), kind, resync, indexers)
		},
	}
}

// inPages is for an API server that cannot stream a list. An informer would then
// hold all objects in full before it trims the first.
func inPages(source toolscache.ListerWatcherWithContext) toolscache.ListerWatcher {
	return &toolscache.ListWatch{
		WatchFuncWithContext: source.WatchWithContext,
		ListWithContextFunc: func(ctx context.Context, opts metav1.ListOptions) (runtime.Object, error) {
			// At the informer's resourceVersion of 0, the limit would be ignored.
			opts.Limit, opts.ResourceVersion, opts.ResourceVersionMatch = pageSize, "", ""
			page, err := source.ListWithContext(ctx, opts)
			if err != nil {
				return nil, err
			}
			return page, meta.EachListItem(page, trim)
		},
	}
}

func trim(object runtime.Object) error {
	switch object := object.(type) {
	case *corev1.Service:
		trimService(object)
	case *corev1.Node:
		trimNode(object)
	}
	return nil
}
